"""A Matplotlib figure that carries its venue's style, and leaves the process as it found it."""

import base64
import inspect
import io
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, TypeVar

import matplotlib.figure
from matplotlib.backends.backend_pdf import PdfPages

from fpca.reporting.figures.venues import Venue

DPI = 250
Drawing = TypeVar("Drawing")


class Canvas(matplotlib.figure.Figure):
    """A figure that is drawn and saved in the style of its `venue`. Pyplot does not know it."""

    def __init__(self, venue: Venue) -> None:
        super().__init__(dpi=DPI)
        self.venue, self.lacks_letters = venue, False

    @contextmanager
    def styled(self) -> Iterator[None]:
        """Apply the style, and keep Matplotlib's warnings from the terminal."""
        logged: Any = []
        logger = logging.getLogger("matplotlib.mathtext")
        logger.addFilter(logged.append)
        try:
            with self.venue.styled(), warnings.catch_warnings(record=True) as caught:
                warnings.filterwarnings("always", "Glyph")
                yield
        finally:
            logger.removeFilter(logged.append)
        self.lacks_letters |= any("glyph" in str(one).lower() for one in [*caught, *logged])

    def draw(self, renderer: Any) -> None:
        """Draw it. Its fonts are of the type that the file, which may hold others, will embed."""
        fonts: Any = {"pdf.fonttype": matplotlib.rcParams["pdf.fonttype"]}
        with self.styled(), matplotlib.rc_context(fonts):
            super().draw(renderer)

    def savefig(self, fname: Any, **options: Any) -> None:
        """Save it, as any Matplotlib figure is saved."""
        save = super().savefig
        (save if isinstance(fname, PdfPages) else self.styled()(save))(fname, **options)

    def png(self, dpi: float = 130) -> bytes:
        """Return its picture."""
        self.savefig(file := io.BytesIO(), format="png", dpi=dpi)
        return file.getvalue()

    def address(self) -> str:
        """Return its picture as an address that a page can hold."""
        return "data:image/png;base64," + base64.b64encode(self.png(230)).decode()

    _repr_png_ = png


def styled(cls: type[Drawing]) -> type[Drawing]:
    """Make the public methods of a class whose objects have a `canvas` draw in its style."""

    def wrapped(method: Any) -> Any:
        return wraps(method)(lambda self, *a, **k: self.canvas.styled()(method)(self, *a, **k))

    for name, method in inspect.getmembers(cls, inspect.isfunction):
        if not name.startswith("_"):
            setattr(cls, name, wrapped(method))
    return cls
