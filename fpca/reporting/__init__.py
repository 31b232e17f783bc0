"""From a study's table to statistics, figures and tables. Nothing here runs an estimator."""

import importlib
from typing import TYPE_CHECKING, Any

from fpca.reporting import text
from fpca.reporting.digest import Digest, digest
from fpca.reporting.summaries.answer import answer, has_ladders
from fpca.reporting.summaries.curves import curves, shares, slopes
from fpca.reporting.summaries.groups import departures, measuring
from fpca.reporting.summaries.success import Success
from fpca.reporting.summaries.tasks import swept
from fpca.reporting.summaries.thresholds import (
    exponents,
    first_successes,
    multiples,
    per_dimension,
    ratios,
    thresholds,
)
from fpca.reporting.summaries.tidy import by_round, tidy
from fpca.schema.series import phrase

if TYPE_CHECKING:
    from fpca.reporting import overview
    from fpca.reporting.making import make_report, script
    from fpca.reporting.report import Report

__all__ = [
    "Digest", "Report", "Success", "answer", "by_round", "curves", "departures", "digest",
    "exponents", "first_successes", "has_ladders", "make_report", "measuring", "multiples",
    "overview", "per_dimension", "phrase", "ratios", "script", "shares", "slopes", "swept", "text",
    "thresholds", "tidy",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    """Give the names that need Matplotlib only on demand, since it is slow to import."""
    if name not in ("Report", "make_report", "script"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.making"), name)
