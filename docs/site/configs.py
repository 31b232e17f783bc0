"""The reference of the commands, keys, options, studies and metrics, from what defines them."""

import inspect
import io
import os
import re
from collections.abc import Iterator
from contextlib import chdir, redirect_stdout, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import yaml
from sphinx.application import Sphinx
from sphinx.util import logging

from docs.site import ROOT
from docs.site.api import resolve
from docs.site.markup import directive, heading, plain, summary, table
from fpca import cli
from fpca.commands import COMMANDS
from fpca.schema import keys, metrics

PAGES = ("commands", "keys", "options", "studies", "metrics")
_LOG = logging.getLogger(__name__)


def pages() -> dict[str, str]:
    """Return the text of each page, by file name."""
    parts = dict(
        zip(PAGES, (_commands(), _keys(), _options(), _studies(), _metrics()), strict=True)
    )
    parts |= {f"options/{group}": _group(group) for group in keys.GROUPS}
    return {f"reference/{name}.rst": "\n".join(part) for name, part in parts.items()}


def _commands() -> Iterator[str]:
    yield heading("Commands", "fpca/cli.py", "fpca/commands.py")
    with TemporaryDirectory() as empty, chdir(empty):  # the help lists a folder's own options too
        yield directive("code-block:: text", cli.overview())
    for name in COMMANDS:
        printed = io.StringIO()
        with patch.dict(os.environ, COLUMNS="84"), redirect_stdout(printed), suppress(SystemExit):
            cli.parse([name, "--help"])
        yield heading(f"fpca {name}", f"fpca {name}", rule="-")
        yield directive("code-block:: text", printed.getvalue())


def _keys() -> Iterator[str]:
    yield heading("Keys", "fpca/schema/keys.py")
    for name, key in keys.KEYS.items():
        text = [plain(key.meaning)]
        if (default := keys.show(key.default)) not in ("", "{}"):
            text.append(f"The default is `{f'{name}=' * (name in keys.GROUPS)}{default}`.")
        if name in keys.GROUPS:
            text.append(f"See :doc:`its options <options/{name}>`.")
        yield directive(f"key:: {name}", " ".join(text))
    yield _rest(keys.__doc__)


def _metrics() -> Iterator[str]:
    yield heading("Table of metrics", "fpca/schema/metrics.py")
    for name, metric in metrics.METRICS.items():
        text = [plain(metric.meaning)]
        if metric.level is not None:
            text.append(f"The usual level of success is {metric.sign} {metric.level:g}.")
        yield directive(f"metric:: {name}", " ".join(text))
    yield _rest(metrics.__doc__)


def _rest(docstring: str | None) -> str:
    """Return what a module's docstring says after its summary."""
    return plain(inspect.cleandoc(docstring or "").partition("\n\n")[2])


def _options() -> Iterator[str]:
    yield heading("Options", "conf")
    yield "Each of these keys chooses one YAML file from its folder of `conf/`.\n"
    rows = []
    for group in keys.GROUPS:
        links = (_option(group, path) for path in _files(f"conf/{group}"))
        rows.append((f":doc:`options/{group}`", ", ".join(links)))
    yield table(rows)
    yield directive("toctree::", "\n".join(f"options/{name}" for name in keys.GROUPS), hidden="")
    yield heading("The primary config", "conf/config.yaml", rule="-")
    yield directive("code-block:: yaml", (ROOT / "conf/config.yaml").read_text())


def _group(group: str) -> Iterator[str]:
    yield heading(group, f"conf/{group}")
    yield f"Choose one as in `{group}={keys.KEYS[group].default}`, which is the default. "
    yield f"Set a line of its file with `{group}.NAME=VALUE`.\n"
    files = {path: described(path) for path in _files(f"conf/{group}")}
    yield table([(_option(group, path), _sentence(files[path][0])) for path in files])
    for path, (comment, body) in files.items():
        yield heading(f"{group}={path.stem}", f"{group}={path.stem}", _name(path), rule="-")
        yield plain(comment) + "\n"
        yield directive("code-block:: yaml", body)
        for target in re.findall(r"_target_: (fpca[\w.]+)", body):
            yield f"`{target}`: {plain(summary(inspect.getdoc(resolve(target))))}\n"


def _option(group: str, path: Path) -> str:
    return f":ref:`{path.stem} <{group}={path.stem}>`"


def _sentence(text: str) -> str:
    """Return the first sentence of `text`."""
    return re.split(r"(?<=[^A-Z]\.)\s+(?=[A-Z`])", text)[0]


def described(path: Path) -> tuple[str, str]:
    """Return the leading comment of a YAML file as prose, and the rest of the file."""
    match = re.match(r"(# @package.*\n)?((?:#.*\n)*)((?s:.*))", path.read_text())
    assert match
    return re.sub(r"(?m)^# ?", "", match[2]), (match[1] or "") + match[3]


def _studies() -> Iterator[str]:
    yield heading("Built-in studies", "experiments")
    yield "`fpca sweep NAME` runs a study, and `fpca report NAME` draws it. "
    yield ":doc:`/docs/results` gives what they found.\n"
    for path in _files("experiments"):
        yield heading(path.stem, _name(path), rule="-")
        yield plain(yaml.safe_load(path.read_text()).get("description", "")) + "\n"
        yield directive("code-block:: yaml", path.read_text())
        if (ROOT / (script := f"reports/{path.stem}.py")).exists():
            yield f"Its report is written by :doc:`/source/{script}`.\n"


def _files(folder: str) -> list[Path]:
    return sorted((ROOT / folder).glob("*.yaml"))


def _name(path: Path) -> str:
    return path.relative_to(ROOT).as_posix()


def _check(_app: Sphinx) -> None:
    for path in ROOT.glob("conf/*/*.yaml"):
        if not described(path)[0]:
            _LOG.warning("%s does not begin with a comment that says what it is.", _name(path))


def setup(app: Sphinx) -> dict[str, bool]:
    """Register this extension."""
    for kind in ("key", "metric"):
        app.add_object_type(kind, kind, indextemplate=f"%s ({kind})")
    app.connect("builder-inited", _check)
    return {"parallel_read_safe": True}
