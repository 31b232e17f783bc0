"""What a run records about its method: its printed name, its class, and what it was told."""

from numbers import Real
from typing import Any

from fpca.harness.spec import STATEMENTS, TOLD_MARK, Spec, scalars
from fpca.harness.trial.build import Components
from fpca.schema.keys import show


def of(spec: Spec, components: Components) -> dict[str, Any]:
    """Return the facts of the cell `spec`, whose parts `components` builds.

    A YAML file's `label` and `csq` win over the attributes of its class. The fact `csq` is None
    where nobody has stated the method's class.
    """
    estimator = components.estimator()
    found = {"csq": None} | _attributes(estimator, "")
    if "filter" in spec.config:
        found |= _attributes(components.component("filter"), "filter.")
    found |= stated(spec)
    # An estimator whose `csq` is None has the class of its filter.
    if found["csq"] is None and hasattr(estimator, "csq"):
        found["csq"] = found.get("filter.csq")
    return found | _whitened(estimator, components) | _told(spec, components) | components.facts()


def stated(spec: Spec) -> dict[str, Any]:
    """Return the facts that the YAML files of `spec` state."""
    return {
        key if group == "estimator" else f"{group}.{key}": value
        for group, statements in spec.stated.items()
        for key, value in statements.items()
    }


def _attributes(component: Any, prefix: str) -> dict[str, Any]:
    component = getattr(component, "func", component)  # the function behind `_partial_: true`
    label, csq = (getattr(component, key, None) for key in STATEMENTS)
    found: dict[str, Any] = {"label": label} if isinstance(label, str) else {}
    found |= {} if csq is None else {"csq": bool(csq)}
    return {prefix + key: value for key, value in found.items()}


def _whitened(estimator: Any, components: Components) -> dict[str, Any]:
    """Return how the method undoes the covariance that a synthetic task was given, if it does."""
    if components.task.teacher is None or components.task.is_isotropic:
        return {}
    parameters = estimator.get_params() if hasattr(estimator, "get_params") else vars(estimator)
    ways = [value for key, value in parameters.items() if key.rpartition("__")[2] == "whiten"]
    return {"whitened": True} if True in ways else {"whitened": "scale"} if "scale" in ways else {}


def _told(spec: Spec, components: Components) -> dict[str, Any]:
    told: dict[str, Any] = {}
    marks = (str(one) for _, one in scalars("", spec.config) if str(one).startswith(TOLD_MARK))
    for name in (mark.removeprefix(TOLD_MARK) for mark in marks):
        if (value := components.told(name)) is None:
            continue
        is_number = isinstance(value, Real)
        told[f"told.{name}"] = (
            show(value) if isinstance(value, tuple) else value if is_number else True
        )
    return told
