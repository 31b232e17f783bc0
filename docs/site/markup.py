"""Pieces of reStructuredText, in which the generated pages are written."""

import re
from textwrap import indent


def plain(text: str) -> str:
    """Return `text` with only its backticks left as markup, so that n*, |r| and link_ are text."""
    pieces = re.split(r"(`+[^`]*`+)", text)
    pieces[::2] = (re.sub(r"[*|]|-(?=-\w)|(?<=\w)_(?!\w)", r"\\\g<0>", one) for one in pieces[::2])
    # An escaped space is not printed, and lets code touch any sign, as in `rho`^2.
    pieces[1::2] = (rf"\ {code}\ " for code in pieces[1::2])
    return re.sub(r"(?<!\S)\\ |\\ (?!\S)", "", "".join(pieces))


def heading(title: str, *labels: str, rule: str = "=") -> str:
    """Return a heading, to which a link to any of the `labels` leads."""
    marks = "".join(f".. _`{label}`:\n" for label in labels)
    return f"{marks}\n{plain(title)}\n{rule * len(plain(title))}\n"


def directive(opening: str, body: str = "", **options: str) -> str:
    """Return a directive such as `code-block:: yaml`, with its `options` and its `body`."""
    settings = "".join(f"   :{name}: {value}\n" for name, value in options.items())
    return f".. {opening}\n{settings}\n{indent(body, '   ')}\n"


def table(rows: list[tuple[str, str]]) -> str:
    """Return a table of names and what they are."""
    cells = "\n".join(f"* - {name}\n  - {plain(' '.join(text.split()))}" for name, text in rows)
    return directive("list-table::", cells, **{"class": "autosummary"})


def summary(docstring: str | None) -> str:
    """Return the first paragraph of a `docstring`."""
    return (docstring or "").strip().partition("\n\n")[0]
