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

# White would read as failure.
_UNKNOWN: dict[str, Any] = {"facecolor": "0.8", "hatch": "//////", "hatchcolor": "white"}
# Without the darkest blues, on which no line would show.
_BLUES = ListedColormap(colormaps["Blues"](np.linspace(0.03, 0.8, 11)))


def draw(ax: Axes, data: pd.DataFrame, x: str, y: str) -> QuadMesh:
    """Draw the summary `data` over its columns `x` and `y`. A place without a value is hatched.

    Each search has its own sizes, so a value holds up to the next size that was tried. Once all
    seeds have succeeded it holds up to the edge, as a seed keeps its success.
    """
    places = [_scale(ax.yaxis, data[y]), _scale(ax.xaxis, data[x])]
    grid = pd.Series(data["value"].to_numpy(float), places).unstack()
    along = "index" if scaled(y)[0] == "n" else "columns"
    held, is_tried = grid.ffill(axis=along), grid.bfill(axis=along).notna()
    grid = held.where(is_tried | (held == 1) & ("n" in (scaled(x)[0], scaled(y)[0])))
    edges = _edges(ax.xaxis, grid.columns), _edges(ax.yaxis, grid.index)
    mesh = ax.pcolormesh(*edges, grid, cmap=_BLUES, vmin=0, vmax=1, edgecolors="face", lw=0.1)
    ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim())
    ax.patch.set(**_UNKNOWN if grid.isna().any(axis=None) else {})
    return mesh


def _scale(axis: Any, values: pd.Series) -> Array:
    """Scale an `axis` to `values`, and return their places on it."""
    if values.dtype.kind not in "if":
        places, names = pd.factorize(values.map(keys.show))
        axis.set_ticks(range(len(names)), [text.literal(name) for name in names])
        return places.astype(float)
    is_log = scaled(str(values.name))[0] == "n" or axes.suits_log(values)
    axis.axes.set(**{f"{axis.axis_name}scale": "log" if is_log else "linear"})
    axes.Ticks.of(axis).values |= set(values.astype(float))
    return values.to_numpy(float)


def _edges(axis: Any, centres: pd.Index) -> Any:
    """Return the edges of the cells that have these `centres` on an `axis`."""
    at = axis.get_transform().transform(centres.to_numpy())
    half = np.diff(at) / 2 if len(at) > 1 else np.array([0.1])
    found = np.r_[at[0] - half[0], at[:-1] + half[: len(at) - 1], at[-1] + half[-1]]
    return axis.get_transform().inverted().transform(found)
