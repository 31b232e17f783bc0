"""Results that depend on the link alone, computed once and shared between processes."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from fpca.numerics import digests
from fpca.teachers import Teacher

_PROBES = 1024
_PATIENCE = 60  # seconds to wait for another process
_known: dict[str, Any] = {}


def remembered(
    question: str, teacher: Teacher, compute: Callable[[], Any], folder: Path | None
) -> Any:
    """Return the result of `compute`, which is called once for each question and link.

    The `question` names the result and all that it depends on besides the link and its `draw`,
    which are known by their values at any d. Processes share their results in the `folder` as JSON.
    """
    rng = np.random.default_rng(0)
    probes = rng.standard_normal((_PROBES, teacher.k))
    probes[::2] *= 2
    values = np.r_[teacher.label(probes), teacher.sample(probes, rng)]
    stated = f"{digests.of_fpca()} {question} {teacher.k}".encode()
    key = hashlib.sha256(stated + values.tobytes()).hexdigest()[:32]
    if key not in _known:
        _known[key] = compute() if folder is None else _shared(folder / f"{key}.json", compute)
    return _known[key]


def _shared(path: Path, compute: Callable[[], Any]) -> Any:
    """Return the result in `path`. If there is none, one process writes it while others wait."""
    with suppress(OSError):  # a folder that cannot be written to only costs time
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock"), timeout=_PATIENCE):
            with suppress(OSError, ValueError):
                return json.loads(path.read_text())
            path.write_text(json.dumps(found := compute()))
            return found
    return compute()
