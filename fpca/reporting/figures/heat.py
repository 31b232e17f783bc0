"""A heat map of the share of seeds that succeed."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.colors import ListedColormap

from fpca.numerics.types import Array
from fpca.reporting import text
from fpca.reporting.figures import axes
from fpca.reporting.summaries.groups import scaled
from fpca.schema import keys

UNKNOWN: dict[str, Any] = {"facecolor": "0.8", "hatch": "//////", "hatchcolor": "white"}
"""How a place without a value looks, since white would read as failure."""
# Without the darkest blues, on which no line would show.
_BLUES = ListedColormap(colormaps["Blues"](np.linspace(0.03, 0.8, 11)))


def draw(ax: Axes, data: pd.DataFrame, x: str, y: str) -> tuple[QuadMesh, bool]:
    """Draw the summary `data` over its columns `x` and `y`. Return a mesh, and whether it has gaps.

    It is drawn in strips along n, since each search has its own sizes. A strip in which all seeds
    have succeeded goes on to the edge, as a seed keeps its success.
    """
    is_upright = scaled(y)[0] == "n"
    across, up = _scale(ax.xaxis, data[x]), _scale(ax.yaxis, data[y])
    (along, is_log), (strips, are_log) = (up, across) if is_upright else (across, up)
    levels, values = np.unique(strips), data["value"].to_numpy(float)
    rims = _edges(levels, are_log)
    members = [np.flatnonzero(strips == level) for level in levels]
    members = [at[np.argsort(along[at])] for at in members]
    edges = [_edges(along[at], is_log) for at in members]
    first, last = min(one[0] for one in edges), max(one[-1] for one in edges)
    for index, (at, own) in enumerate(zip(members, edges, strict=True)):
        own[0] = first if along[at[0]] == along.min() else own[0]
        goes_on = values[at[-1]] == 1 and "n" in (scaled(x)[0], scaled(y)[0])
        own[-1] = last if goes_on or along[at[-1]] == along.max() else own[-1]
        sides, colours = (own, rims[index : index + 2]), values[None, at]
        cells = (*sides[::-1], colours.T) if is_upright else (*sides, colours)
        mesh = ax.pcolormesh(*cells, cmap=_BLUES, vmin=0, vmax=1, edgecolors="face", lw=0.1)
    ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim())
    if has_gaps := any(own[0] > first or own[-1] < last for own in edges):
        ax.patch.set(**UNKNOWN)
    return mesh, has_gaps


def _scale(axis: Any, values: pd.Series) -> tuple[Array, bool]:
    """Scale an `axis` to `values`. Return their places, and whether the scale is logarithmic."""
    if values.dtype.kind not in "if":
        places, names = pd.factorize(values.map(keys.show))
        axis.set_ticks(range(len(names)), [text.literal(name) for name in names])
        return places.astype(float), False
    is_log = scaled(str(values.name))[0] == "n" or axes.suits_log(values)
    axis.axes.set(**{f"{axis.axis_name}scale": "log" if is_log else "linear"})
    axes.Ticks.of(axis).values |= set(values.astype(float))
    return values.to_numpy(float), is_log


def _edges(centres: Array, is_log: bool) -> Array:
    """Return the edges of the cells that have these `centres`."""
    at = np.log(centres) if is_log else centres
    half = np.diff(at) / 2 if len(at) > 1 else np.array([0.2])
    found = np.r_[at[0] - half[0], at[:-1] + half[: len(at) - 1], at[-1] + half[-1]]
    return np.exp(found) if is_log else found
