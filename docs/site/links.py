"""Links that plain Markdown cannot write, and the check that every link leads somewhere.

A page links to the repository's files, as it must on a code host. In the site such a link leads to
the part of the reference that the file defines, or else to its source. A name in backticks leads to
its entry.
"""

import posixpath
import re
from collections import defaultdict
from html import unescape
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from docutils import nodes
from pygments.lexers import TextLexer
from sphinx import addnodes
from sphinx.application import Sphinx
from sphinx.transforms.post_transforms import SphinxPostTransform
from sphinx.util import logging
from sphinx.util.osutil import relative_uri

from docs.site import sources
from docs.site.api import resolve, source_of

Place = tuple[str, str]
"""A page and an anchor in it."""

_LOG = logging.getLogger(__name__)
_UNLINKED = nodes.reference | nodes.title | addnodes.pending_xref | addnodes.desc_signature


class Links(SphinxPostTransform):
    """Resolve the links to files, and make links of names in backticks."""

    default_priority = 5  # before MyST reports a link to a file as broken

    def run(self, **_: Any) -> None:
        """Rewrite one page."""
        self.page = self.env.path2doc(self.document["source"]) or ""
        for node in list(self.document.findall(addnodes.pending_xref)):
            if node["reftype"] == "myst" and (place := self._file(node["reftarget"])):
                if isinstance(node[0][0], nodes.literal):  # as in [`Task`](task.py)
                    place = self._short(node.astext()) or place
                node.replace_self(self._link(place, *node.children))
        for node in list(self.document.findall(nodes.literal)):
            if not _is_within(node, _UNLINKED) and (place := self._name(node)):
                node.replace_self(self._link(place, node.deepcopy()))

    def _link(self, place: Place, *text: nodes.Node) -> nodes.reference:
        address = relative_uri(f"{self.page}.html", f"{place[0]}.html")
        return nodes.reference("", "", *text, internal=True, refuri=f"{address}#{place[1]}")

    def _label(self, name: str) -> Place | None:
        return self.env.domains.standard_domain.anonlabels.get(name)

    def _entry(self, dotted: str) -> Place | None:
        entry = self.env.domains.python_domain.objects.get(dotted)
        return entry and (entry.docname, entry.node_id)

    def _source(self, name: str, anchor: str = "") -> Place | None:
        page = sources.page_of(name)
        return (page, anchor) if page in self.env.found_docs else None

    def _file(self, target: str) -> Place | None:
        name = posixpath.normpath(posixpath.join(posixpath.dirname(self.page), target))
        module = name.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        return self._label(name) or self._entry(module) or self._source(name)

    def _name(self, node: nodes.literal) -> Place | None:
        text = node.astext()
        if match := re.fullmatch(r"(fpca(?:\.\w+)+)(\(.*\))?", text, re.DOTALL):
            return self._entry(match[1]) or self._private(match[1], node)
        if match := re.fullmatch(r"(fpca \w+)\b.*|(\w+=\w+)", text, re.DOTALL):
            return self._label(match[1] or match[2])
        if match := re.fullmatch(r"([A-Z]\w+(?:\.\w+)?)|(\w+(?:\.\w+)?)\(.*\)", text, re.DOTALL):
            return self._short(match[1] or match[2])
        if self.page.startswith("reference/fpca"):  # where a bare word is a parameter
            return None
        tables = self.env.domains.standard_domain.objects
        return tables.get(("key", text)) or tables.get(("metric", text))

    def _short(self, name: str) -> Place | None:
        """Return the entry of a class, a function or a member, if only one has this `name`."""
        if "." in name:  # such as `study.figure()`
            name = name[0].upper() + name[1:]
        found = {
            (entry.docname, entry.node_id)
            for dotted, entry in self.env.domains.python_domain.objects.items()
            if dotted.endswith(f".{name}")
            and ("." in name or entry.objtype in ("class", "function"))
        }
        return found.pop() if len(found) == 1 else None

    def _private(self, dotted: str, node: nodes.literal) -> Place | None:
        """Return the source of a name that has no entry, and warn if there is no such name."""
        try:
            found = source_of(resolve(dotted))
        except ImportError:
            if self.page != "CHANGELOG":  # which also names what is gone
                _LOG.warning("There is no %s.", dotted, location=node)
            return None
        return found and self._source(found[0], f"line-{found[1]}")


def _is_within(node: nodes.Node, kinds: Any) -> bool:
    return node.parent is not None and (
        isinstance(node.parent, kinds) or _is_within(node.parent, kinds)
    )


def faults(site: Path) -> list[str]:
    """Return each link of a built `site` that leads nowhere, and each load from another host."""
    pages = {path: path.read_text() for path in site.resolve().rglob("*.html")}
    linked: dict[tuple[Path, str], set[Path]] = defaultdict(set)
    for page, text in pages.items():
        for tag, address in re.findall(r'<(\w+)\b[^<>]*?\s(?:href|src)="([^"]*)"', text):
            if not (tag == "a" and urlsplit(address).scheme) and not address.startswith("data:"):
                own = address.startswith("#")
                linked[page.parent, page.name * own + unescape(address)].add(page)
    found = []
    for (folder, address), holders in linked.items():
        parts = urlsplit(address)
        target = Path(posixpath.normpath(folder / unquote(parts.path)))
        if parts.netloc:
            fault = "is loaded from another host"
        elif not target.is_file():
            fault = "is no file"
        elif parts.fragment and f'id="{unquote(parts.fragment)}"' not in pages.get(target, ""):
            fault = "is no anchor"
        else:
            continue
        found.append(f"{min(holders).relative_to(site.resolve())}: {address} {fault}.")
    return found


def _check(app: Sphinx, error: Exception | None) -> None:
    for fault in [] if error else faults(Path(app.outdir)):
        _LOG.warning("%s", fault)


def setup(app: Sphinx) -> dict[str, bool]:
    """Register this extension."""
    app.add_post_transform(Links)
    app.add_lexer("output", TextLexer)  # the language of a block that shows what a command prints
    app.connect("build-finished", _check)
    return {"parallel_read_safe": True}
