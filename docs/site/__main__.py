"""Build the site. Any warning of Sphinx fails the build."""

import argparse
import gc
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

from sphinx.cmd.build import build_main

from docs.site import ROOT, api, configs, sources

NOTEBOOK = "examples/notebook.ipynb"
CONTENTS = {
    "Start": [
        "docs/tutorial",
        "docs/notebooks",
        "Example notebook <examples/notebook>",
        "docs/results",
    ],
    "Guide": [
        f"docs/{name}"
        for name in (
            *("configuration", "tasks", "metrics", "limits", "dynamics", "algorithm"),
            *("estimator", "baselines", "extending", "store", "reports", "clusters", "glossary"),
        )
    ],
    "Reference": [f"reference/{name}" for name in ("api", *configs.PAGES)],
    "Project": ["docs/speed", "docs/architecture", "source/fpca/index", "CHANGELOG"],
}
"""The sidebar. A page of docs/ that is missing here fails the build."""


def lay_out(folder: Path) -> None:
    """Fill `folder` with the written pages, laid out as in the repository, and the generated."""
    shutil.copytree(ROOT / "docs", folder / "docs", ignore=shutil.ignore_patterns("site"))
    paths = [
        *ROOT.glob("docs/*.md"),
        *(ROOT / one for one in ("README.md", "CHANGELOG.md", NOTEBOOK)),
    ]
    # Without the comments that mark a generated region, since MyST misses an image beside one.
    pages = {
        path.relative_to(ROOT).as_posix(): re.sub(r"(?m)^<!--.*-->$", "", path.read_text())
        for path in paths
    }
    for caption, names in CONTENTS.items():
        tree = "\n".join(["```{toctree}", ":hidden:", f":caption: {caption}", *names, "```"])
        pages["README.md"] += f"\n{tree}\n"
    linked = {
        (ROOT / name).parent.joinpath(target).resolve()
        for name, text in pages.items()
        for target in re.findall(r"\]\(([^)#:\s]+)\)", text)
    }
    shown = {ROOT / name for name in ("fpca", "examples", "reports")} | linked
    for name, text in (pages | api.pages() | configs.pages() | sources.pages(shown)).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def build(folder: Path, out: Path, *options: str) -> int:
    """Turn the pages in `folder` into a site in `out`, and return the exit code."""
    settings = ["--conf-dir", Path(__file__).parent, "--doctree-dir", folder / ".doctrees"]
    return build_main([*map(str, [*settings, folder, out]), "-q", "--fail-on-warning", *options])


def main() -> int:
    """Build the whole site anew, since Sphinx warns only of the pages that it has just read."""
    parser = argparse.ArgumentParser("python -m docs.site", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="do not run the notebook")
    parser.add_argument("--out", type=Path, default=ROOT / "build", help="where to put site/")
    arguments = parser.parse_args()
    options = ["--define", "nb_execution_mode=off"] * arguments.quick
    out = arguments.out / "site"
    os.environ.pop("MLFLOW_TRACKING_URI", None)  # or the notebook would write to the user's store
    gc.set_threshold(*gc.get_threshold()[:2], 1000)  # full collections take a fifth of the time
    shutil.rmtree(out, ignore_errors=True)
    with tempfile.TemporaryDirectory() as folder:
        lay_out(Path(folder))
        if code := build(Path(folder), out, *options):
            return code
    print(f"Open {shutil.copy(out / 'README.html', out / 'index.html')}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
