"""The settings of Sphinx. Nothing here may need a network, in the build or in the browser."""

import tomllib

from docutils import nodes
from sphinx.application import Sphinx

from docs.site import ROOT
from docs.site.api import source_address

project = "fpca"
release = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
root_doc = "README"
exclude_patterns = ["docs/*/*"]  # the results' own files, which pages offer as downloads
extensions = [
    "myst_nb",
    "sphinx.ext.autodoc",
    "sphinx.ext.linkcode",
    "sphinx_copybutton",
    "docs.site.api",
    "docs.site.configs",
    "docs.site.formulas",
    "docs.site.links",
    "docs.site.sources",
]

myst_enable_extensions = ["dollarmath", "html_image"]
myst_heading_anchors = 4
myst_update_mathjax = False
nb_execution_mode = "force"
nb_execution_in_temp = True
nb_execution_raise_on_error = True
nb_execution_timeout = 600
nb_merge_streams = True
smartquotes_action = "D"  # dashes only

default_role = "literal"
add_module_names = False
autodoc_preserve_defaults = True
autodoc_typehints = "none"  # which would spell out each alias, as ndarray[tuple[Any, ...], ...]
toc_object_entries_show_parents = "hide"
linkcode_resolve = source_address

html_theme = "furo"
html_title = f"fpca {release}"
html_math_renderer = "mathml"
html_static_path = ["static"]
html_css_files = ["site.css"]
html_search_scorer = str(ROOT / "docs/site/scorer.js")
html_show_search_summary = False  # a page opened from a file may not fetch another
html_copy_source = False
html_domain_indices = False
html_show_copyright = False
html_show_sphinx = False


def _drop_empty_outputs(_app: Sphinx, page: nodes.document) -> None:
    """Remove the empty box that a cleared progress bar leaves in the notebook."""
    for block in list(page.findall(nodes.literal_block)):
        if not block.astext().strip():
            block.parent.remove(block)


def setup(app: Sphinx) -> None:
    """Register what no extension owns."""
    app.connect("doctree-read", _drop_empty_outputs)
