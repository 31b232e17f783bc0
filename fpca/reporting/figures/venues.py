"""Widths and type sizes of the venues, as Matplotlib settings that need no LaTeX."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import matplotlib.style
from tueplots import figsizes, fontsizes

_LEAST_EMS = 13  # the width of a panel with its labels
_ROW = 1.6  # the height of a row of panels, in inches
_IN_FORCE: ContextVar["Venue | None"] = ContextVar("venue", default=None)


@dataclass(frozen=True)
class Venue:
    """The page of one venue, as far as a figure must fit it."""

    width: float
    """The width of the text, in inches."""
    sizes: dict[str, float]
    height: float = 7.0
    """The height that a figure may have, in inches, with room left for its caption."""
    column: float | None = None
    """The width of one column, where there are two."""
    is_paper: bool = True
    """Whether it is a paper, and not a slide."""

    @property
    def lines(self) -> int:
        """The lines of a table that fit on a page."""
        return int(self.height * 72 / (13 if self.is_paper else 20))

    def grid(self, panels: int) -> tuple[int, int]:
        """Return how many of some `panels` stand side by side, and how many on each page."""
        across = min(int(self.width * 72 / (_LEAST_EMS * self.sizes["axes.labelsize"])), 4)
        on_a_page = _evenly(max(panels, 1), across * max(int(self.height / _ROW), 1))
        return _evenly(on_a_page, across), on_a_page

    @contextmanager
    def styled(self) -> Iterator[None]:
        """Apply its style over Matplotlib's defaults, unless it is in force already."""
        is_new, token = _IN_FORCE.get() != self, _IN_FORCE.set(self)
        try:
            with matplotlib.style.context(self.style() if is_new else {}, after_reset=is_new):
                yield
        finally:
            _IN_FORCE.reset(token)

    def style(self) -> dict[str, Any]:
        """Return Matplotlib's settings for this venue."""
        # Both families ship with Matplotlib, so every machine embeds the same glyphs.
        return {
            **self.sizes,
            "legend.title_fontsize": self.sizes["legend.fontsize"],
            "font.family": ["STIXGeneral", "DejaVu Serif"] if self.is_paper else ["DejaVu Sans"],
            "mathtext.fontset": "stix" if self.is_paper else "dejavusans",
            "pdf.fonttype": 42,
            "axes.formatter.useoffset": False,
            "axes.linewidth": 0.5,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.titlepad": 3,
            "axes.labelpad": 2,
            **{f"figure.constrained_layout.{x}space": 0 for x in "hw"},
            **{f"figure.constrained_layout.{x}_pad": 0.05 for x in "hw"},
            "text.hinting": "none",  # so that text is as wide in the PDF as it was measured
            "lines.linewidth": 1.0,
            "lines.markersize": 3.6,
            "lines.markeredgewidth": 0.7,
            "legend.frameon": False,
            "legend.handlelength": 2.6,
            "legend.columnspacing": 1.2,
            "legend.labelspacing": 0.3,
            **{f"{x}tick.major.{k}": 2.5 for x in "xy" for k in ("size", "pad")},
            **{f"{x}tick.minor.size": 1.3 for x in "xy"},
            **{f"{x}tick.{k}.width": 0.4 for x in "xy" for k in ("major", "minor")},
        }


def _evenly(count: int, most: int) -> int:
    """Return the size of the fewest, even parts of `count` that each hold `most` at most."""
    return math.ceil(count / math.ceil(count / most))


def _venue(name: str, **page: Any) -> Venue:
    """Return the venue that tueplots calls `name`. One of two columns has two widths there."""
    sizes = (getattr(figsizes, name + part, None) for part in ("", "_full", "_half"))
    width, *column = (size()["figure.figsize"][0] for size in sizes if size)
    return Venue(width, getattr(fontsizes, name)(), column=min(column, default=None), **page)


_PAPERS = "icml2024 neurips2024 iclr2024 jmlr2001 aistats2025 aaai2024 colm2026 cvpr2024 tmlr2023"
_SLIDE = figsizes.beamer_169(rel_width=1)["figure.figsize"][0]
VENUES = {name[:-4]: _venue(name) for name in [*_PAPERS.split(), "probnum2025", "uai2023"]} | {
    "eccv": _venue("eccv2024", height=6.0),
    "slides": Venue(_SLIDE, fontsizes.beamer(), height=2.35, is_paper=False),
}


def find(name: str) -> Venue:
    """Return the venue of this `name`, or raise `ValueError` with the names that there are."""
    if name not in VENUES:
        raise ValueError(f"Unknown venue {name!r}: choose one of {', '.join(VENUES)}.")
    return VENUES[name]
