"""A criterion of success, applied to the rows of a study."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fpca.numerics import checks
from fpca.reporting.summaries.outcomes import Outcomes
from fpca.schema import metrics


@dataclass(frozen=True)
class Success(metrics.Criterion):
    """What a method must reach to count as having learned.

    A fit succeeds if its `metric`, such as "overlap" or "test_loss", is at `level` or better.
    `share` is the share of the seeds that must succeed at n*.
    """

    share: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        checks.positive("share", self.share, below=1)

    @property
    def seeds(self) -> str:
        """The seeds that must succeed, in words."""
        return "half the seeds" if self.share == 0.5 else f"{self.share:.0%} of the seeds"

    @property
    def sign(self) -> int:
        """The factor that makes its metric better where it is smaller."""
        return -1 if metrics.METRICS[self.metric].higher_is_better else 1

    def met(self, rows: pd.DataFrame) -> pd.Series:
        """Return whether each of the `rows` is a success. A fit that failed is not."""
        scores = {self.metric: rows[self.metric].astype(float)}
        return pd.Series(self.is_met(scores) & (rows["status"] == "finished"))

    def stopped_short(self, rows: pd.DataFrame) -> bool:
        """Return whether a `stop_when` ended some run of `rows` before it met this level."""
        ended = rows["status"] == "skipped"
        for name in (one for one in metrics.JUDGED if {one, f"stop_when.{one}"} <= set(rows)):
            scores, levels = (rows[column].astype(float) for column in (name, f"stop_when.{name}"))
            ended |= rows["searched"] & metrics.METRICS[name].meets(scores, levels)
        return bool(set(rows["run_id"][ended]) - set(rows["run_id"][self.met(rows)]))

    def outcomes(
        self, rows: pd.DataFrame, of: str = "n", units: Mapping[int, float] | None = None
    ) -> Outcomes:
        """Return the outcomes of the `rows` of one configuration, along the column `of`.

        If `units` is given, each seed's n is divided by its entry there.
        """
        tried: dict[int, dict[float, bool]] = {}
        rows = self._telling(rows) if of == "n" and not units else rows
        # A fit that failed has no step, and so counts as a failure up to the last one.
        columns = rows["seed"], rows[of].fillna(rows[of].max()), rows["status"], self.met(rows)
        for seed, n, status, good in zip(*columns, strict=True):
            if status != "skipped" and n > 0:
                tried.setdefault(seed, {})[n / units[seed] if units else n] = good
        return Outcomes.of(tried, self.share)

    def _telling(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Leave out each seed that ended before any seed succeeded, or began after all had."""
        n, met = rows["n"].mask(rows["status"] == "skipped"), self.met(rows)
        first, last = np.fmin(n[met].min(), n.max()), np.fmax(n[~met].max(), n.min())
        # To leave out a seed whose own scores chose where it ended would bias the rest.
        chose = (rows["searched"] & ~rows["unfinished"]) | n.isna()
        seeds = set(rows["seed"][chose | (n >= first)]) & set(rows["seed"][chose | (n <= last)])
        return rows[rows["seed"].isin(seeds)] if seeds else rows


def stop_levels(runs: pd.DataFrame) -> dict[str, float]:
    """Return the loosest level at which any of the `runs` stops, for each metric that has one."""
    held = {name: runs.get(f"stop_when.{name}", pd.Series()).dropna() for name in metrics.JUDGED}
    loosest = {name: min if metrics.METRICS[name].higher_is_better else max for name in held}
    return {name: float(loosest[name](levels)) for name, levels in held.items() if len(levels)}


def aims(runs: pd.DataFrame, levels: Mapping[str, float] | None = None) -> list[Success]:
    """Return the criteria at which the `runs` aim, with those of `levels` as a user chose them.

    The one that can judge the most methods comes first, unless the user chose another.
    """
    chosen = dict(levels or {})
    judged = {m: runs["method"][runs[m].notna()].nunique() for m in metrics.JUDGED if m in runs}
    measured = [name for name in judged if judged[name]]
    found = metrics.criteria(stop_levels(runs) | chosen, measured)
    found.sort(key=lambda one: (one.metric not in chosen, -judged[one.metric]))
    return [Success(one.metric, one.level) for one in found]
