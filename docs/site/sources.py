"""Pages that show the repository's files and folders, so that links to them work offline."""

import ast
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from docutils import nodes
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import TextLexer, find_lexer_class_for_filename
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective

from docs.site import ROOT
from docs.site.markup import directive, heading, summary, table

_ELSEWHERE = {"docs", "conf", "experiments", "README.md", "CHANGELOG.md"}
"""What has pages of its own."""
_SITE = ROOT / "docs/site"
_TEXTS = {".py", ".yaml", ".toml", ".tex", ".html", ".cff", ".lock", ".csv", ".json", ""}


def page_of(name: str) -> str:
    """Return the name of the page that shows a file or folder of the repository."""
    return f"source/{name}" + "/index" * (ROOT / name).is_dir()


def pages(paths: Iterable[Path]) -> dict[str, str]:
    """Return a page for each of `paths`, and for everything in those that are folders."""
    inside = {path for path in paths if ROOT in path.parents and _is_shown(path)}
    names = {one.relative_to(ROOT).as_posix() for path in inside for one in _tree(path)}
    return {f"{page_of(name)}.rst": _page(name) for name in sorted(names)}


def _is_shown(path: Path) -> bool:
    if path.relative_to(ROOT).parts[0] in _ELSEWHERE and not path.is_relative_to(_SITE):
        return False
    if path.is_dir():
        return path.name != "__pycache__" and bool(_children(path))
    return path.is_file() and path.suffix in _TEXTS


def _children(folder: Path) -> list[Path]:
    return sorted(filter(_is_shown, folder.glob("[!.]*")))


def _tree(path: Path) -> Iterator[Path]:
    yield path
    for child in _children(path) if path.is_dir() else []:
        yield from _tree(child)


def _page(name: str) -> str:
    opening = heading("Source") if name == "fpca" else f":orphan:\n{heading(name)}"
    if not (ROOT / name).is_dir():
        return f"{opening}\n{directive(f'source-file:: {name}')}"
    rows = [
        (f":doc:`{path.name} </{page_of(f'{name}/{path.name}')}>`", _purpose(path))
        for path in _children(ROOT / name)
    ]
    return f"{opening}\n{table(rows)}"


def _purpose(path: Path) -> str:
    """Return the summary of a module or a package, without importing it."""
    path = path / "__init__.py" if path.is_dir() else path
    if path.suffix != ".py" or not path.exists():
        return ""
    return summary(ast.get_docstring(ast.parse(path.read_text())))


class SourceFile(SphinxDirective):
    """A file, highlighted, with an anchor `line-N` on each line. `literalinclude` has none."""

    required_arguments = 1

    def run(self) -> list[nodes.Node]:
        """Return the file as HTML, which the search reads too."""
        path = ROOT / self.arguments[0]
        lexer = find_lexer_class_for_filename(path.name) or TextLexer
        text = highlight(path.read_text(), lexer(stripnl=False), HtmlFormatter(linespans="line"))
        return [nodes.raw("", f'<div class="source highlight-default">{text}</div>', format="html")]


def _share_sidebar(
    drawn: dict[str, str], _app: Sphinx, page: str, _: str, context: dict, *__: Any
) -> None:
    """Draw the sidebar once for the pages of a folder, which halves the time of the build."""
    folder = page.rpartition("/")[0]
    if page.startswith("source/") and page != page_of("fpca"):  # which the sidebar marks
        draw = context["toctree"]
        context["toctree"] = lambda **how: (
            drawn.get(folder) or drawn.setdefault(folder, draw(**how))
        )


def setup(app: Sphinx) -> dict[str, bool]:
    """Register this extension."""
    app.add_directive("source-file", SourceFile)
    app.connect("html-page-context", partial(_share_sidebar, {}), priority=400)  # before the theme
    return {"parallel_read_safe": True}
