"""The user's own measurements of a fit, each under a name that no other value has."""

import posixpath
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError

from fpca.harness.trial.build import Components
from fpca.schema.metrics import METRICS

_MAX_NAME = 250  # MLflow's limit
_COLUMNS = ("run_id", "n", "status", "error", "stop_reason", "code", "csq", "label")
_OF_SAVEZ = ("file", "allow_pickle")  # NumPy cannot save an array under its own keywords


def measure(
    components: Components, model: Any, taken: Iterable[str], is_training: bool = False
) -> dict[str, Any]:
    """Return the numbers and arrays that the cell's probes give, by name.

    A name that is `taken`, is a setting's or a metric's, or comes from several probes gets the
    probe's key in front, as in `first/overlap`. While the model `is_training`, a probe that reads
    an attribute which it does not yet have gives nothing. A sign that MLflow refuses in a name is
    spelled out, so `gap+` becomes `gap_plus_sign`.
    """
    results, teacher = {}, components.task.teacher
    for key, probe in components.component("probes").items():
        try:
            results[key] = _checked(key, probe(teacher, model, components.rng("probes")))
        except Exception as error:
            if not is_training:
                raise
            if not _is_too_early(error, model):  # it must not pass for a fault of the estimator's
                cause = f"{type(error).__name__}: {error}"
                raise RuntimeError(f"The probe {key} failed during training: {cause}") from error
    reserved = {*taken, *METRICS, *_COLUMNS, *_OF_SAVEZ, *components.config}
    uses = Counter(name for result in results.values() for name in result)
    values: dict[str, Any] = {}
    for key, result in results.items():
        for name, value in result.items():
            is_setting = str(name).partition(".")[0] in ("told", *components.config)
            is_shared = uses[name] > 1 or storable(str(name)) in reserved or is_setting
            stored = storable(f"{key}/{name}" if is_shared else str(name))
            if stored in values or stored in reserved or not 0 < len(stored) <= _MAX_NAME:
                raise ValueError(
                    f"The probe {key} must rename {name!r}: a name must be unlike any other, and "
                    f"have 1 to {_MAX_NAME} characters."
                )
            values[stored] = value
    return values


def storable(name: str) -> str:
    """Return a name that MLflow takes. Each sign that it refuses is spelled out in words."""
    is_path = posixpath.normpath(name) == name and not name.startswith((".", "/"))
    return re.sub(r"[^\w\-./ ]" if is_path else r"[^\w\- ]", _spelled, name)


def _is_too_early(error: Exception, model: Any) -> bool:
    """Return whether `error` is the lack of an attribute of `model`, or of a fitted part of it."""
    return isinstance(error, AttributeError) and (
        error.obj is model or str(error.name).endswith("_") or isinstance(error, NotFittedError)
    )


def _spelled(sign: re.Match[str]) -> str:
    words = unicodedata.name(sign[0], f"u{ord(sign[0]):04x}")
    return "_" + words.lower().replace(" ", "_")


def _checked(key: str, result: object) -> Mapping[Any, Any]:
    if not isinstance(result, Mapping):
        raise TypeError(f"The probe {key} must return a dict, not {type(result).__name__}.")
    for name, value in result.items():
        if not (value is None or np.ndim(value) or np.asarray(value).dtype.kind in "biuf"):
            raise TypeError(f"The probe {key} gave {name}={value!r}: give a number or an array.")
    return result
