"""Slopes, shown as short guides where a logarithmic panel is emptiest."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.lines import Line2D


def draw(ax: Any, slopes: Mapping[str, tuple[float, dict[str, Any]]]) -> list[Any]:
    """Draw the `slopes`, each a power and a style under its label, from one point. Return them.

    The panel must have its final size and limits.
    """
    labels, corner = sorted(slopes, key=lambda label: slopes[label][0]), ax.viewLim.p0
    wide, high = ax.transData.transform(2 * corner) - ax.bbox.p0
    rises = np.array([slopes[label][0] for label in labels]) * high / wide
    run = min(0.17 * ax.bbox.width, 0.22 * ax.bbox.height / max(abs(rises).max(), 1e-9))
    texts = [
        ax.text(*corner, f" {label}", color=slopes[label][1]["color"], size="small", va="center")
        for label in labels
    ]
    width, height = np.max([one.get_window_extent().size for one in texts], axis=0)
    stack = height * np.arange(len(labels))
    heights = np.maximum.accumulate(run * rises - stack) + stack
    low, top = min(0, heights[0] - height / 2), max(0, heights[-1] + height / 2)
    start = _emptiest(ax, np.array([run + width, top - low])) - (0, low)
    to_data, lines = ax.transData.inverted().transform, []
    for label, words, rise, at in zip(labels, texts, run * rises, heights, strict=True):
        words.set(position=to_data(np.add(start, (run, at))), in_layout=False)
        xs, ys = to_data([start, np.add(start, (run, rise))]).T
        lines.append(ax.add_artist(Line2D(xs, ys, label=label, **slopes[label][1])))
    return [*texts, *lines]


def _emptiest(ax: Any, size: Any) -> Any:
    """Return the lower left corner of the box of this `size` that is furthest from all marks."""
    paths = [(line, line.get_path()) for line in ax.lines]
    paths += [(one, path) for one in ax.collections for path in one.get_paths()]
    drawn = (one.get_transform().transform_path(path).interpolated(16) for one, path in paths)
    marks = np.concatenate([[ax.bbox.p1], *(path.vertices for path in drawn)])
    room = ax.bbox.shrunk(0.92, 0.92).anchored("C", ax.bbox)
    grid = np.meshgrid(*np.linspace(room.p0, room.p1 - size, 7).T)
    corners = np.reshape(grid, (2, -1)).T
    gaps = (abs(marks - (corners + size / 2)[:, None]) - size / 2).max(axis=2)
    return corners[np.nanmin(gaps, axis=1).argmax()]
