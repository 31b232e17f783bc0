"""Each series' name, colour, marker and place, which are the same in all figures of a report.

A method has the look that `fpca.schema.series` gives it. It takes a spare one only if another
method of the study would look alike. The series of one method differ in shade and in dashes.
"""

import colorsys
import math
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd
from matplotlib import colormaps, colors

from fpca.reporting import text
from fpca.reporting.figures import markup
from fpca.reporting.summaries.groups import rank
from fpca.reporting.summaries.tidy import present
from fpca.schema import series
from fpca.schema.series import Look, Series
from fpca.store import natural

DASHES = ("-", (0, (4, 1.2)), (0, (1, 1)), (0, (4, 1, 1, 1)), (0, (7, 1.5)), (0, (2, 2)))
_OF_VARIANTS = (0, 1, 4, 5)  # dots are for theory, and dashes with dots for what is told the link
_OF_THE_TOLD = 3
_SIZE = 3.6  # of a marker, in points
_NEAR = 0.3  # the distance in RGB below which a reader could confuse two colours


class Looks:
    """The looks of the methods in the tidy `table`, and of any that are met later."""

    def __init__(self, table: pd.DataFrame) -> None:
        self.styles: list[tuple[str, str | None, dict[str, Any]]] = []
        """The series that a script chose, each with its name and its colour, marker and order."""
        self._looks: dict[tuple[Any, ...], Look] = {}
        self._runs = present(table.drop_duplicates("run_id"))
        self._variants: dict[tuple[Any, ...], set[tuple[Any, ...]]] = {}
        methods = [(series.method_of(run, run), run) for run in self._runs]
        for method, run in sorted(methods, key=lambda pair: (not pair[0].look, rank(*pair))):
            self._look(run["method"], method)
        typed = table.filter(regex=r"^teacher\.link$|\.activation$").to_numpy().ravel()
        known = sorted({text.literal(one) for one in typed if isinstance(one, str)}, key=len)
        choices = "|".join([*map(re.escape, known[::-1]), r"z\d+"])
        self._formulas = re.compile(rf"(?<!\S)(?:{choices})(?![^\s,])")

    def typeset(self, words: object) -> str:
        """Return plain `words` for a figure, with its links and activations as mathematics."""
        return self._formulas.sub(lambda found: markup.formula(found[0]), text.literal(words))

    def styled(self, data: pd.DataFrame) -> pd.DataFrame:
        """Return the summary `data` with the script's names, colours and markers, in its order."""
        for row in data.drop_duplicates("series").to_dict("records"):
            self._rivals(row).add(_variant(row["record"]))
        if not self.styles or data.empty:
            return data
        chosen = pd.DataFrame(map(self._chosen, data.to_dict("records")), data.index)
        columns = {column: chosen[column] for column in ("series", "record", "color", "marker")}
        return data.assign(**columns).iloc[chosen["order"].argsort(kind="stable")]

    def line(self, row: Mapping[str, Any]) -> dict[str, Any]:
        """Return Matplotlib's keywords for a summary's `row`.

        The marker of a CSQ method is hollow. Variants of a method run from light and large to dark
        and small, so that equal ones all show. The link's coordinates run along a map of colours.
        """
        colour, marker = self._look(row["method"], row["record"])
        dashes, size = _OF_THE_TOLD if row["class"] == series.TOLD else 0, _SIZE
        own = _variant(row["record"])
        variants = sorted(self._rivals(row) | {own}, key=lambda one: [natural(v) for _, v in one])
        if "coordinate" in dict(own):
            share = (own[-1][1] - 1) / max(max(one[-1][1] for one in variants) - 1, 1)
            colour = colors.to_hex(colormaps["viridis"](0.15 + 0.7 * share))
        elif len(variants) > 1:
            share = (before := variants.index(own)) / (len(variants) - 1)
            hue, _, saturation = colorsys.rgb_to_hls(*colors.to_rgb(colour))
            shade = colorsys.hls_to_rgb(hue, 0.68 - 0.46 * share, min(saturation, 0.6))
            colour, size = colors.to_hex(shade), size * (1.3 - 0.55 * share)
            dashes = _OF_VARIANTS[(len(variants) - 1 - before) % len(_OF_VARIANTS)] or dashes
        colour = row["color"] if isinstance(row.get("color"), str) else colour
        marker = row["marker"] if isinstance(row.get("marker"), str) else marker
        style = {"color": colour, "linestyle": DASHES[dashes], "marker": marker, "markersize": size}
        return style | {"markerfacecolor": "white" if row["class"] == series.CSQ else colour}

    def unlike(self, row: Mapping[str, Any], taken: list[dict[str, Any]]) -> dict[str, Any]:
        """Return `line(row)`, with other dashes if a line that is `taken` has the same colour."""
        style = self.line(row)
        used = [one["linestyle"] for one in taken if one["color"] == style["color"]]
        dashes = [style["linestyle"], *(DASHES[one] for one in _OF_VARIANTS)]
        return style | {"linestyle": next((one for one in dashes if one not in used), dashes[0])}

    def _rivals(self, row: Mapping[str, Any]) -> set[tuple[Any, ...]]:
        """Return the known variants of the method of `row` that differ in the same settings."""
        keys = tuple(key for key, _ in _variant(row["record"]))
        if (place := (row["method"], keys)) not in self._variants:
            runs = (run for run in self._runs if run["method"] == row["method"])
            held = (run for run in runs if all(key in run for key in keys) and "n" not in keys)
            self._variants[place] = {tuple((key, run[key]) for key in keys) for run in held}
        return self._variants[place]

    def _chosen(self, row: dict[str, Any]) -> dict[str, Any]:
        own: Series = row["record"]
        chosen: Any = {"series": row["series"], "record": own, "order": math.inf}
        chosen |= {"color": None, "marker": None}
        for which, name, given in self.styles:
            is_series = which in (row["series"], ", ".join(own.phrases))
            if is_series or which in (row["method"], own.names[0], row["estimator"], row["filter"]):
                chosen |= {key: value for key, value in given.items() if value is not None}
                if name is not None:  # the class stays, so that no figure hides it
                    named = replace(own, names=(name,), settings=() if is_series else own.settings)
                    chosen |= {"record": named, "series": str(named)}
        colour = chosen["color"]
        return dict(chosen, color=None if colour is None else colors.to_hex(colour))

    def _look(self, name: str, method: Series) -> Look:
        if (key := (name, method.look)) not in self._looks:
            taken = self._looks.values()
            self._looks[key] = min(method.looks, key=lambda a: any(_are_alike(a, b) for b in taken))
        return self._looks[key]


def _variant(one: Series) -> tuple[tuple[str, Any], ...]:
    """Return the settings of a series that the look of its method does not already show."""
    return tuple(pair for pair in one.settings if pair[0] not in one.defining)


def _are_alike(one: Look, other: Look) -> bool:
    return one[1] == other[1] and math.dist(*map(colors.to_rgb, (one[0], other[0]))) < _NEAR
