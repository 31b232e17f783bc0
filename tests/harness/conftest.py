"""Reading studies within the test's own process."""

import sys

import pytest

from fpca.harness.config import request
from fpca.harness.identity import sources
from fpca.harness.running import cells as planning
from fpca.numerics import digests


@pytest.fixture
def cells(tmp_path, monkeypatch):
    """Return the cells of a study's text, as a new process in `tmp_path` would find them."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def forget_own_code():
        for name, module in list(sys.modules.items()):
            own = getattr(module, "__dict__", {})
            if str(tmp_path) in str(own.get("__file__") or own.get("__path__")):
                del sys.modules[name]
        if any(tmp_path.rglob("*.py")):
            digests.source.cache_clear(), sources.imported.cache_clear()
            sys.path_importer_cache.clear()

    def read(content, *overrides, name="study.yaml"):
        forget_own_code()
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return planning.distinct(request.read(name, list(overrides), [], sweep=True))

    yield read
    forget_own_code()
