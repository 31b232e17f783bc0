"""The marks that stand for estimates: markers, intervals, and the arrows of bounds."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection

_MOST_DARK_BARS = 5  # more of them would hide the line
_MOST_MARKERS = 12
_ENDS = ["at", "value", "low", "high", "below", "above"]


def line(ax: Any, rows: pd.DataFrame, style: dict[str, Any], bars: bool) -> list[str]:
    """Join the summary's `rows` of one series, and mark them as `points` does.

    Their intervals are a band, unless they are `bars`. The line breaks before each row that is a
    `jump`, since a straight line would claim to know where that happens.
    """
    pieces, plain = rows["jump"].cumsum(), style | {"marker": ""}
    known = rows["value"].where((rows["bound"] == "") & np.isfinite(rows["value"]))
    is_banded = np.isfinite(known + rows["high"]) & (not (bars or pieces.any()) and len(rows) > 1)
    for _, piece in rows.groupby(pieces):
        # Dashes lie over solid lines, so that both show where they are equal.
        ax.plot(piece["at"], known[piece.index], zorder=3 + (style["linestyle"] != "-"), **plain)
    if is_banded.any():
        band = {"color": style["color"], "alpha": 0.13, "linewidth": 0}
        ax.fill_between(rows["at"], rows["low"], rows["high"], is_banded, **band)
    for end in np.flatnonzero(rows["jump"]):
        step = rows["at"].iloc[end - 1 : end + 1], known.iloc[end - 1 : end + 1]
        ax.plot(*step, color=style["color"], drawstyle="steps-post", alpha=0.3, linewidth=0.6)
    shown = (np.arange(len(rows)) % max(1, len(rows) // _MOST_MARKERS) == 0) | known.isna()
    said = points(ax, rows.assign(low=rows["low"].mask(is_banded))[shown], style)
    said += ["Bands are 95% intervals."] * bool(is_banded.any())
    return said + ["A faint step marks a jump."] * bool(rows["jump"].any())


def points(ax: Any, rows: pd.DataFrame, style: dict[str, Any], upright: bool = True) -> list[str]:
    """Mark the summary's `rows` at their places `at`, and return sentences that explain the marks.

    Their values run up the panel if it is `upright`, and else across it.
    """
    rows, colour, said = rows[rows["bound"] != "?"], style["color"], []
    if rows.empty:
        return []
    at, value, low, high, below, above = rows.reindex(columns=_ENDS).to_numpy(float).T
    turn, bounds = (1 if upright else -1), rows["bound"].to_numpy()
    # The first series lies on top, and every outline over every face, so that equal ones show.
    marker = style | {"linestyle": "", "zorder": 6 - len(ax.lines) / 1e4}
    ax.plot(*(at, value)[::turn], **marker)
    if upright:
        ax.plot(at, value, **marker | {"zorder": 6, "markerfacecolor": "none"})
    ax.update_datalim(np.c_[at, at], upright, not upright)  # even if every run failed

    is_capped = below > 0
    low, high = np.where(is_capped, below, low), np.where(is_capped, above, high)
    barred = (bounds == "") & np.isfinite(value) & ~np.isnan(low)
    ends = np.stack([np.c_[at, low], np.c_[at, high]], axis=1)[barred]
    ax.update_datalim(ends.reshape(-1, 2)[:, ::turn])
    # A bar without an end runs out of the panel.
    is_log = (ax.get_yscale() if upright else ax.get_xscale()) == "log"
    ends = np.nan_to_num(ends, posinf=1e30, neginf=-1e30)
    ends[..., 1] = ends[..., 1].clip(1e-30 if is_log else -np.inf)
    alpha = 0.4 if upright and barred.sum() > _MOST_DARK_BARS else 1
    stems = LineCollection(list(ends[..., ::turn]), colors=[colour], lw=0.6, alpha=alpha)
    ax.add_collection(stems, autolim=False).set_in_layout(False)
    said += ["Bars are 95% intervals."] * bool((barred & ~is_capped).any())
    if is_capped.any():
        caps = np.r_[at, at], np.r_[below, above]
        ax.plot(*caps[::turn], "_" if upright else "|", color=colour, markersize=2.5, alpha=alpha)
        said.append("Caps mark the tested sizes on either side.")

    for i in np.flatnonzero((bounds != "") | np.isinf(value)):
        if np.isinf(value[i]):
            edge = ax.get_xaxis_transform() if upright else ax.get_yaxis_transform()
            ax.plot(*(at[i], 1)[::turn], "x", color=colour, transform=edge)
            said.append("A cross on the edge means that most runs failed.")
            continue
        arrow = {"arrowstyle": "<-", "color": colour, "lw": 0.6, "shrinkA": 0, "mutation_scale": 5}
        start, offset = (at[i], value[i])[::turn], (0, 9 if bounds[i] == ">" else -9)[::turn]
        ax.annotate("", start, offset, "data", "offset points", arrow, in_layout=False)
        (ax.set_ymargin if upright else ax.set_xmargin)(0.15)
        said.append("An arrow marks a bound.")
    return said
