"""A run's spectra as a picture for the UI: each round's eigenvalues against n."""

import io
import math
from functools import lru_cache

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, MaxNLocator
from PIL import Image

from fpca.numerics.types import Array
from fpca.store import natural

_COLUMNS, _TICKS = 3, 5


def spectra(arrays: dict[int, dict[str, Array]]) -> bytes | None:
    """Return a PNG with a panel for each round, or None if there is no spectrum to draw.

    `arrays` holds the arrays of one run at each of its sample sizes.
    """
    held = {name for at_n in arrays.values() for name in at_n}
    names = sorted((name for name in held if name.startswith("spectrum/round_")), key=natural)
    names = names or list(held & {"eigenvalues"})
    if not names:
        return None
    canvas, sizes = _canvas(len(names)), sorted(arrays)
    for axes, name in zip(canvas.figure.axes, names, strict=True):
        values = [np.ravel(arrays[n].get(name, [])) for n in sizes]
        bulk = name.replace("spectrum", "bulk") if name != "eigenvalues" else ""
        edges = [(i, edge) for i, n in enumerate(sizes) for edge in arrays[n].get(bulk, [])]
        dots, marks = axes.lines
        dots.set_data(np.repeat(range(len(sizes)), list(map(len, values))), np.concatenate(values))
        marks.set_data([i for i, _ in edges], [edge for _, edge in edges])
        ticks = range(len(sizes) - 1, -1, -(len(sizes) // _TICKS + 1))
        axes.set_xticks(ticks, [f"{sizes[i]:.6g}" for i in ticks])
        axes.set_xlim(-0.6, len(sizes) - 0.4)
        axes.relim()
        axes.autoscale_view(scalex=False)
        axes.set_ylabel("eigenvalue" + " (bars: noise edges)" * bool(edges))
        axes.set_title(name.removeprefix("spectrum/").replace("_", " "), y=1, fontsize=10)
    canvas.draw()
    png = io.BytesIO()
    Image.fromarray(np.asarray(canvas.buffer_rgba())).save(png, "png", compress_level=1)
    return png.getvalue()


@lru_cache(maxsize=8)
def _canvas(panels: int) -> FigureCanvasAgg:
    """Return empty axes, which are kept between runs because building costs more than drawing."""
    columns = 2 if panels == 4 else min(panels, _COLUMNS)
    rows = math.ceil(panels / columns)
    figure = Figure((4 * columns, 3 * rows), dpi=100)
    for index in range(panels):
        row, column = divmod(index, columns)
        corner = (column + 0.21) / columns, (rows - row - 0.84) / rows
        axes = figure.add_axes((*corner, 0.75 / columns, 0.74 / rows))
        axes.plot([], [], ".", color="#0072B2", markersize=4)
        axes.plot([], [], "_", color="#D55E00", markersize=14)
        axes.yaxis.set_major_locator(MaxNLocator(4))
        axes.yaxis.set_major_formatter(FormatStrFormatter("%.4g"))  # which has no offset
        axes.set_xlabel("samples n")
        # Placed by hand: Matplotlib would measure every tick to place them.
        axes.xaxis.set_label_coords(0.5, -0.12)
        axes.yaxis.set_label_coords(-0.21, 0.5)
    return FigureCanvasAgg(figure)
