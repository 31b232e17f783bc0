"""A folder with an empty store, and cells that are run as a notebook runs them."""

import itertools
import linecache

import pytest

_numbers = itertools.count()
IMPORTS = "import functools, os\nimport numpy as np\nfrom sklearn.base import BaseEstimator\n"


@pytest.fixture
def here(lab, monkeypatch):
    monkeypatch.chdir(lab.folder)
    return lab


@pytest.fixture
def kernel():
    """Return the names that a cell defines in a new kernel."""

    def run(text):
        name, text = f"<cell {next(_numbers)}>", IMPORTS + text
        linecache.cache[name] = len(text), None, text.splitlines(keepends=True), name
        exec(compile(text, name, "exec"), names := {"__name__": "__main__"})
        return names

    return run
