"""A figure: a grid of panels at a venue's width, with one legend.

It is laid out by measuring. Words wrap to the room that they have, and the height follows.
"""

import math
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.text import Text

from fpca.reporting.figures import axes
from fpca.reporting.figures.canvas import DPI, Canvas, styled
from fpca.reporting.figures.exhibit import Exhibit
from fpca.reporting.figures.looks import Looks
from fpca.reporting.figures.panel import Panel
from fpca.reporting.figures.venues import Venue
from fpca.reporting.summaries.tidy import stacked
from fpca.schema import series

_PHONE = 3.3  # inches, at which type is legible on a screen of 390 px
_LEAST_HEIGHT = 0.75  # of a panel, in inches
_LEAST_ROWS = 0.35  # and of a panel that holds rows of dots
_NAMES = 2.2  # the inches that the names of rows may take
_ENDS = 0.3  # the share of the width that names at the ends of lines may take
_ALONE = 0.7  # the share of a page's width that a single panel takes


@styled
class Figure(Exhibit):
    """A figure of `panels` panels in `columns` columns, each `aspect` times as high as wide.

    Where the `venue` has two columns, a figure that is not `wide` fills one of them.
    """

    kind = "figure"

    def __init__(
        self,
        name: str,
        heading: str,
        venue: Venue,
        looks: Looks,
        panels: int,
        columns: int,
        aspect: float,
        wide: bool = False,
    ) -> None:
        super().__init__(name, heading)
        self.wide = wide or columns > 1 or venue.column is None
        self._venue, self._looks, self._columns, self._aspect = venue, looks, columns, aspect
        self._filled = _ALONE if self.wide and not wide and columns == 1 else 1.0
        rows, styles = math.ceil(panels / columns), dict[str, Any]()
        with venue.styled():
            self.canvas = Canvas(venue)
            all_axes = [self.canvas.add_subplot(rows, columns, i + 1) for i in range(panels)]
            self.panels = [Panel(ax, looks, styles) for ax in all_axes]
        self._words: dict[Text, tuple[str, Any]] = {}

    @cached_property
    def data(self) -> pd.DataFrame:  # type: ignore[override]
        """The numbers of all panels. They are read again only when it is finished."""
        numbered = enumerate(self.panels, 1)
        parts = [one.assign(panel=number) for number, panel in numbered for one in panel.drawn]
        return stacked(parts, parts[0]) if parts else pd.DataFrame()

    @property
    def is_used(self) -> bool:
        """Whether it shows any value, or anything that the script drew through `panel.ax`."""
        return super().is_used or any(panel.is_used for panel in self.panels)

    @property
    def explained(self) -> list[str]:  # type: ignore[override]
        """Sentences that explain the marks of its panels."""
        return [sentence for panel in self.panels for sentence in panel.explained]

    def save(self, folder: Path) -> None:
        """Write it into `folder` as PDF and PNG, and its numbers as CSV."""
        super().save(folder)
        # Without dates, the same store gives the same bytes.
        self.finish().savefig(folder / f"{self.name}.pdf", metadata={"CreationDate": None})
        self.canvas.savefig(folder / f"{self.name}.png")

    def finish(self) -> Canvas:
        """Add the legend, lay the panels out, and return the whole as a Matplotlib figure.

        That keeps the venue's style wherever it is shown or saved. After more has been drawn, the
        figure may be finished again.
        """
        vars(self).pop("data", None)
        all_axes, venue = [panel.ax for panel in self.panels], self._venue
        for panel in self.panels:
            panel.finish()
            if panel.mesh and len(self.canvas.axes) == len(all_axes):
                bar = {"pad": 0.02, "aspect": 25, "label": "share that succeeds"}
                self.canvas.colorbar(panel.mesh, None, all_axes, use_gridspec=False, **bar)
        width = venue.width if self.wide or venue.column is None else venue.column
        return self._arrange(self._columns, width, venue.height, self._filled)

    def for_a_phone(self) -> Canvas:
        """Lay a finished figure out again for a narrow screen, with one panel below another."""
        return self._arrange(1, _PHONE, math.inf, 1.0)

    def _repr_png_(self) -> bytes:
        return self.finish().png()

    def _arrange(self, columns: int, width: float, most: float, filled: float) -> Canvas:
        """Set the panels in `columns`, over the share `filled` of `width` inches.

        The figure is higher than `most` inches only if its panels could otherwise not be read.
        """
        canvas, rows = self.canvas, math.ceil(len(self.panels) / columns)
        canvas.set_layout_engine("constrained", rect=((1 - filled) / 2, 0, filled, 1))
        layout: Any = canvas.get_layout_engine()
        grid = canvas.add_gridspec(rows, columns)
        for ax in canvas.axes:
            if cell := ax.get_subplotspec():
                ax.set_subplotspec(grid[cell.num1])
        canvas.set_size_inches(width, 1)
        least = max(self._name_rows(width), _LEAST_HEIGHT * (not self.panels[0].rows))
        wanted = least if self.panels[0].rows else 0.82 * self._aspect * filled * width / columns
        self._hide_repeats(columns)
        height = self._add_legend(width) + rows * (max(least, wanted) + 1.5)
        for _ in range(4):
            canvas.set_size_inches(width, height)
            layout.execute(canvas)
            own = self.panels[0].ax.bbox.height / DPI
            goal = max(least, min(wanted, own + (most - height) / rows))
            is_fixed = not self._wrap_labels(columns, goal)
            if is_fixed and abs(goal - own) < 0.01:
                break
            height += rows * (goal - own)
        for panel in (panel for panel in self.panels if panel.end_labels):
            axes.spread(panel.ax, panel.end_labels)
            layout.execute(canvas)
        canvas.set_layout_engine(None)  # even under "none", each file would be drawn twice
        for panel in self.panels:
            panel.place_guides()
        return canvas

    def _name_rows(self, width: float) -> float:
        """Wrap the names beside the panels. Return the inches that a panel's rows or key need."""
        pixels, point = [_LEAST_ROWS * DPI], DPI / 72
        for panel in self.panels:
            for label in panel.end_labels:
                self._wrap(label, _ENDS * width * DPI)
            pixels.append(1.2 * sum(one.get_window_extent().height for one in panel.end_labels))
            if key := panel.ax.get_legend():
                pixels.append(key.get_window_extent().height)
            if panel.rows:
                probe = Text(fontsize=self._venue.sizes["ytick.labelsize"], figure=self.canvas)
                names, heights = [], [3.6 * point * panel.dots_in_a_row]
                for name in panel.rows:
                    axes.wrap(probe, name, min(0.5 * width, _NAMES) * DPI)
                    names.append(probe.get_text())
                    heights.append(probe.get_window_extent().height + 3 * point)
                panel.ax.set_yticks(range(len(names)), names, size=probe.get_fontsize())
                pixels.append(len(names) * max(heights))
        return max(pixels) / DPI

    def _hide_repeats(self, columns: int) -> None:
        """Label a vertical axis only once in a row of panels that share it."""
        for index, panel in enumerate(self.panels):
            ax, left = panel.ax, self.panels[index - 1].ax
            is_shared = index % columns and left.axison and ax.get_shared_y_axes().joined(ax, left)
            ax.tick_params(axis="y", labelleft=not is_shared)
            is_same = ax.get_ylabel().split() == left.get_ylabel().split()
            ax.yaxis.label.set_visible(not (is_shared and is_same))

    def _wrap_labels(self, columns: int, height: float) -> bool:
        """Wrap each title and label to its panel of this `height`. Return whether any changed."""
        boxes, changed = [panel.ax.bbox for panel in self.panels], False
        pitch = min((b.x0 - a.x0 for a, b in pairwise(boxes[:columns])), default=math.inf)
        for panel, box in zip(self.panels, boxes, strict=True):
            middle = (box.x0 + box.x1) / 2
            room = min(0.95 * pitch, 2 * min(middle, self.canvas.bbox.width - middle) - 8)
            changed |= self._wrap(panel.ax.title, room) | self._wrap(panel.ax.xaxis.label, room)
        for ax in (ax for ax in self.canvas.axes if ax.yaxis.label.get_visible()):
            changed |= self._wrap(ax.yaxis.label, (height + 0.08) * DPI)
        return changed

    def _wrap(self, label: Text, room: float) -> bool:
        """Wrap `label` anew, from the words and the size that it had at first."""
        words, size = self._words.setdefault(label, (label.get_text(), label.get_fontsize()))
        label.set_fontsize(size)
        return axes.wrap(label, words, room)

    def _add_legend(self, width: float) -> float:
        """Put the legend below the panels, in as many columns as fit. Return its inches."""
        self.canvas.legends.clear()
        used = (panel for panel in self.panels if panel.is_used)
        entries = {label: line for panel in used for label, line in panel.legend.items()}
        if not entries:
            return 0.0
        title, names = self._series_words(list(entries))
        labels = sorted(entries, key=lambda label: label not in names)
        handles = [entries[label] for label in labels]
        counts = {math.ceil(len(labels) / rows) for rows in range(1, len(labels) + 1)}
        for columns in sorted((count for count in counts if count <= 6), reverse=True):
            self.canvas.legends.clear()
            place: Any = {"loc": "outside lower center", "ncols": columns, "title": title or None}
            legend = self.canvas.legend(handles, ["-"] * len(labels), **place)
            axes.wrap(legend.get_title(), title, (width - 0.2) * DPI)
            # Set afterwards, since Matplotlib hides a label that starts with an underscore.
            for drawn, label in zip(legend.get_texts(), labels, strict=True):
                axes.wrap(drawn, names.get(label, label), (width - 0.7) * DPI)
            if (box := legend.get_window_extent()).width <= (width - 0.05) * DPI:
                break
        return float(box.height / DPI)

    def _series_words(self, labels: list[str]) -> tuple[str, dict[str, str]]:
        """Return the legend's title, and its words for those of the `labels` that are series.

        The title says once what all the series begin with, if they have one class.
        """
        rows = self._measured[["series", "record"]].to_numpy()
        records = {name: one for name, one in rows if name in labels}
        title, words = series.factored(list(records.values()))
        if any(str(one) != name for name, one in records.items()):  # a script wrote its own names
            title, words = None, list(records)
        names = dict(zip(records, map(self._looks.typeset, words), strict=True))
        return self._looks.typeset(title or ""), names
