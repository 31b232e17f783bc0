"""Figures of a fitted model: why it kept its directions, and what it learned along them."""

from textwrap import fill
from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted, column_or_1d

from fpca.core.labels import Suspects
from fpca.core.rounds import Round
from fpca.numerics import checks
from fpca.numerics.types import Array

__all__ = ["link", "spectrum"]

_LEADING = 20  # eigenvalues shown for each round
_MOST_POINTS = 3000
_MARKERS = "osD^vP"


def spectrum(model: Any, round: int | None = None, ax: Axes | None = None) -> Axes:
    """Draw the eigenvalues of the filtered moments against their noise edges, and return the axes.

    Parameters
    ----------
    model
        A fitted `FilteredPCA`, `Literal` or `Spectral`.
    round
        The round, counted from 0, whose whole spectrum is drawn as a histogram. If it is None, the
        leading eigenvalues of every round are drawn, each divided by its round's edge, under a
        title that says why the rounds stopped.
    ax
        The axes to draw on. If it is None, a new figure is made.
    """
    check_is_fitted(model)
    records = {one.m: one for one in getattr(model, "rounds_", []) if one.noise_edge is not None}
    if not records:
        raise ValueError(f"This {type(model).__name__} formed no filtered moment to draw.")
    if round is None:
        ax = _leading(list(records.values()), _axes(ax))
        ax.set_title(fill(f"Stopped: {model.stop_reason_}.", 60), loc="left", fontsize="small")
        return ax
    if round not in records:
        raise ValueError(f"round must be one of {list(records)}, not {round!r}.")
    if not len(records[round].spectrum):
        raise ValueError("This fit kept only the leading eigenvalue. Fit with spectrum=True.")
    return _histogram(records[round], _axes(ax))


def link(
    model: Any, X: ArrayLike, y: ArrayLike, directions: int | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the labels against the leading directions with the learned link, and return the axes.

    Any further direction is held at its mean. Labels far from all others are counted, not drawn.

    Parameters
    ----------
    model
        A fitted estimator that has `components_`. Without a `link_`, only labels are drawn.
    X, y
        The rows and labels to show. At most 3,000, evenly spaced, are drawn.
    directions
        1 for a curve, or 2 for a map in colour. If it is None, the map is drawn when the model
        found two directions or more.
    ax
        The axes to draw on. If it is None, a new figure is made.
    """
    check_is_fitted(model)
    if not len(getattr(model, "components_", [])):
        raise ValueError(f"This {type(model).__name__} found no direction to draw the labels on.")
    z, labels = np.asarray(model.transform(X)), column_or_1d(y, dtype=float)
    if len(z) != len(labels):
        raise ValueError(f"X has {len(z)} rows, but y has {len(labels)} labels.")
    found = model.n_found_ if hasattr(model, "n_found_") else z.shape[1]
    if directions is None:
        directions = 2 if found > 1 else 1
    count = checks.whole("directions", directions, most=min(2, z.shape[1]))
    far = Suspects.among(labels).far(labels)
    shown = np.flatnonzero(~far)[:: -(-len(z) // _MOST_POINTS)]

    ticks = np.linspace(z.min(axis=0), z.max(axis=0), 400 if count == 1 else 120).T[:count]
    mesh = np.meshgrid(*ticks)
    grid = np.tile(z.mean(axis=0, dtype=float), (mesh[0].size, 1))
    grid[:, :count] = np.column_stack([part.ravel() for part in mesh])
    learned = model.link_(grid).reshape(mesh[0].shape) if hasattr(model, "link_") else None

    ax = _axes(ax)
    (_curve if count == 1 else _map)(ax, z[shown], labels[shown], mesh, learned)
    notes = [f"Outlying labels not drawn: {far.sum()}."] if far.any() else []
    if learned is not None and found > count:
        notes.append(f"The link is a slice through its {found} directions.")
    ax.set_title("\n".join(notes), loc="left", fontsize="small")
    ax.set_xlabel("Direction 1")
    return ax


def _axes(ax: Axes | None) -> Axes:
    return pyplot.subplots(layout="constrained")[1] if ax is None else ax


def _leading(records: list[Round], ax: Axes) -> Axes:
    for record in records:
        values = record.spectrum if len(record.spectrum) else np.array([record.top_eigenvalue])
        # Dividing by a lower edge turns the spectrum over, so the end that leads is always on top.
        ratios = np.sort(values / (record.noise_edge or 1.0))[::-1]
        ratios = ratios[: np.clip(np.sum(ratios > 0), 1, _LEADING)]
        style = {"marker": _MARKERS[record.m % len(_MARKERS)], "markersize": 4, "linewidth": 0.8}
        ax.plot(np.arange(len(ratios)) + 1, ratios, label=f"Round {record.m}", **style)  # type: ignore[arg-type]
    ax.axhline(1, color="black", linestyle="--", linewidth=1, label="Noise edge")
    longest = max(np.size(line.get_xdata()) for line in ax.lines[-1 - len(records) : -1])
    ax.set_xticks(range(1, longest + 1) if longest <= 10 else [1, *range(5, longest + 1, 5)])
    ax.set(xlabel="Rank of the eigenvalue", ylabel="Eigenvalue / noise edge")
    ax.legend(frameon=False)
    return ax


def _histogram(record: Round, ax: Axes) -> Axes:
    values, edge = record.spectrum, float(record.noise_edge or 0)
    ax.hist(values, bins=int(np.clip(len(values) // 3, 10, 60)), color="0.7", label="Eigenvalues")
    ax.margins(y=0.4)  # room for the legend
    ax.axvline(edge, ymax=0.74, color="black", linestyle="--", linewidth=1, label="Noise edge")
    if len(beyond := values[values > edge] if edge > 0 else values[values < edge]):
        ax.plot(beyond, np.ones(len(beyond)), "v", color="C3", label="Beyond the edge")
    ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel=f"Eigenvalue in round {record.m}", ylabel="Count")
    ax.legend(frameon=False)
    return ax


def _curve(ax: Axes, z: Array, y: Array, mesh: Any, learned: Array | None) -> None:
    ax.scatter(z[:, 0], y, s=8, color="0.55", alpha=0.6, linewidths=0, label="Labels")
    if learned is not None:
        ax.set_ylim(ax.get_ylim())  # a link may run far away where there are no labels
        ax.plot(mesh[0], learned, color="C3", label="Learned link")
    ax.set_ylabel("y")
    ax.legend(frameon=False)


def _map(ax: Axes, z: Array, y: Array, mesh: Any, learned: Array | None) -> None:
    colours = Normalize(*np.quantile(y, [0.005, 0.995]))
    if learned is not None:
        ax.pcolormesh(*mesh, learned, norm=colours, shading="gouraud", rasterized=True)
    points = ax.scatter(z[:, 0], z[:, 1], 12, y, norm=colours, edgecolors="white", linewidths=0.2)
    label = "y" if learned is None else "y (points) and the learned link (background)"
    ax.figure.colorbar(points, ax=ax, label=label, extend="both")
    ax.set_ylabel("Direction 2")
