"""Fixtures that run the `fpca` command in a folder of its own."""

import gc
import os
import shutil
import signal
import sys

# Before NumPy and MLflow are imported. Results agree to round-off only at equal thread counts.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
os.environ.pop("MLFLOW_TRACKING_URI", None)

import pytest

from fpca.store import open_store
from tests.support.commands import Lab

# Each full collection walks all the imported libraries, which takes a tenth of the tests' time.
gc.set_threshold(*gc.get_threshold()[:2], 500)
signal.signal(signal.SIGINT, signal.default_int_handler)  # a job in the background ignores it
LONGEST = ("test_notebook.py", "test_docs.py", "test_site.py", "test_server.py", "test_ui.py")


def pytest_collection_modifyitems(items):
    """Begin with the longest tests, so that no worker is left alone with one at the end."""
    items.sort(key=lambda item: item.path.name not in LONGEST)


def pytest_sessionfinish():
    gc.freeze()  # or pytest would search every imported library once more


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    return open_store(tmp_path_factory.mktemp("empty"), create=True).location.database


@pytest.fixture
def bare(tmp_path):
    """An empty folder to run commands in."""
    with Lab(tmp_path / "lab") as lab:
        yield lab


@pytest.fixture
def lab(bare, empty_store):
    """A folder with `estimator=spy` and an empty store, which takes seconds to make anew."""
    (bare.folder / "fpca-store").mkdir()
    shutil.copy(empty_store, bare.folder / "fpca-store")
    return bare.with_spy()


@pytest.fixture(autouse=True)
def own_import_path(monkeypatch):
    """Keep the plug-in folders that one test adds from reaching the commands of a later one."""
    monkeypatch.setattr(sys, "path", list(sys.path))
