"""The Python objects that a config holds. In the config, a token stands for each of them.

A token holds the object's fingerprint, so it means the same in every process. Objects are pickled
only on their way to a worker. A run keeps their source text.
"""

import copy
import functools
import inspect
import io
import pickle
import re
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import cloudpickle

from fpca.harness.identity.fingerprint import Fingerprint
from fpca.harness.spec import OBJECT_MARK
from fpca.numerics import seeding

known: dict[str, "Live"] = {}
"""The objects of the present sweep, by token."""
_unedited: dict[str, str] = {}
"""For the digest that an object had after a sweep, the one that it had before."""


@dataclass
class Live:
    """One object, with its `name` in tables and legends, and what its `Fingerprint` found.

    It is `held` in a list, which is empty in a worker until the object is needed. `source` is empty
    if the object is only data.
    """

    name: str
    digest: str
    source: str
    modules: set[str]
    imports: set[str]
    held: list[Any] = field(repr=False)

    @property
    def token(self) -> str:
        """The text that stands for it in a config."""
        return f"{OBJECT_MARK}{re.split('[^A-Za-z0-9_]', self.name)[0]}:{self.digest}"

    def value(self) -> Any:
        """Return a copy of the object, so that no fit changes it for the next one."""
        self.held = self.held or [pickle.loads(self.packed)]
        with suppress(TypeError):  # it holds something like a lock, and has to be shared
            return copy.deepcopy(self.held[0], {id(one): one for one in seeding.generators()})
        return self.held[0]

    @functools.cached_property
    def packed(self) -> bytes:
        """The object with the user's code as it is loaded, which its files need not be."""
        own = self.modules - {"__main__"} - cloudpickle.list_registry_pickle_by_value()
        modules, buffer = [sys.modules[name] for name in own & sys.modules.keys()], io.BytesIO()
        try:
            list(map(cloudpickle.register_pickle_by_value, modules))
            _Pickler(buffer).dump(self.held[0])
        except Exception as error:
            raise ValueError(
                f"{self.name} cannot be sent to another process: {error}. Make that part within "
                "the function that needs it, or use the launcher basic."
            ) from error
        finally:
            list(map(cloudpickle.unregister_pickle_by_value, modules))
        return buffer.getvalue()

    def __getstate__(self) -> dict[str, Any]:
        return {"packed": self.packed, **vars(self), "held": []}


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        # A cached function would be sent as its name, which means nothing to a worker.
        if isinstance(value, functools._lru_cache_wrapper) and value.__module__ == "__main__":
            return functools.lru_cache, (value.__wrapped__,)
        for index in (i for i, one in enumerate(seeding.generators()) if value is one):
            return seeding.generator, (index,)  # the worker's own, which its fits seed
        return super().reducer_override(value)


def token(value: Any, name: str, defaults: bool = True) -> str:
    """Return the token of `value`, whose `defaults` count unless the config holds them."""
    found = Fingerprint(value, defaults)
    digest, source = _unedited.get(found.digest, found.digest), found.source * bool(found.modules)
    one = Live(name, digest, source, found.modules, found.imports, [value])
    return known.setdefault(one.token, one).token


def forget() -> None:
    """Let go of the objects. What their own fits changed in them, such as a cache, is no edit."""
    for one in known.values():
        if one.held and one.modules:
            for defaults in {True, not inspect.isfunction(one.held[0])}:
                _unedited.setdefault(Fingerprint(one.held[0], defaults).digest, one.digest)
    known.clear()
