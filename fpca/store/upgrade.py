"""Reading the records of an older format as those of the present one. Nothing is rewritten.

- Format 1 is that of release 0.1. Its UI spells a noise of 0 as "0.0".
- Format 2, of release 0.2, adds searches, versions, models, and the laws of inputs and noise. It
  has no names for a table's columns, so its models of tables refuse data frames.
- Format 3, of releases 0.3 and 0.4, adds traces, chosen values, those names, and a loss over Var F.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any

from fpca.store.plan import Scalar

MODELS = ("model", "weights")
"""The arrays that may hold a fit's predictor, the best first. Format 1 has only the second."""
Pairs = frozenset[tuple[str, Scalar]]
_ADDED: dict[str, Scalar] = {
    "inputs": "gaussian",
    "noise_law": "gaussian",
    "outliers": 0.0,
    "subspace": "random",
}
"""The keys of a synthetic task that some older format lacks, with the values that its runs had."""
_OF_SGD: dict[str, Scalar] = {
    "activation": "relu",
    "bias": True,
    "cooling": 0.3,
    "frozen": False,
    "loss": "square",
    "ridge_share": 0,
    "standardise": True,
    "start_norms": "[3,3]",
    "start_overlap": None,
    "step_exponent": 0,
    "subspace": None,
    "unit_rows": False,
    "weight_decay": 0.0,
}
_ADDED_TO_OPTIONS: dict[tuple[str, str], dict[str, Scalar]] = {
    ("teacher", "shallow"): {"activation": "relu"},
    ("teacher", "deep"): {"activation": "relu"},
    ("teacher", "file"): {"activation": None, "rank": "full"},
    ("estimator", "leap"): {"order": 2},
    ("estimator", "spectral"): {"order": 2},
    ("estimator", "online_sgd"): _OF_SGD,
    ("estimator", "reused_sgd"): _OF_SGD,
}
"""The keys that an option has gained, with the values that its runs had before, in any format."""
_LABELS: dict[Scalar, str] = {
    "adamw": "AdamW",
    "filtered_pca": "Filtered PCA (Algorithm 1)",
    "hermite": "Hermite",
    "kernel": "Kernel ridge",
    "lbfgs": "L-BFGS",
    "leap": "Leap",
    "literal": "Literal Algorithm 1",
    "online_sgd": "Online SGD",
    "phd": "PHD",
    "save": "SAVE",
    "sir": "SIR",
    "spectral": "One moment",
}
_FILTER_LABELS: dict[Scalar, str] = {
    "lipschitz": "Lipschitz threshold",
    "quantile": "quantile threshold",
}


def upgraded(records: dict[str, Any], overrides: str) -> dict[str, Any]:
    """Return the `records` of one run, by name, with what its format lacks filled in.

    They are changed in place. `overrides` are those of the command that made the run.
    """
    cell, plan = records["cell"], records["plan"]
    if cell.pop("slot", None) is not None:  # format 1 has this field, and no number
        cell |= {"format": 1, "facts": _named(cell["settings"], cell["facts"])}
    for (group, option), added in _ADDED_TO_OPTIONS.items():
        for key, value in added.items() if cell["settings"].get(group) == option else ():
            cell["settings"].setdefault(f"{group}.{key}", value)
    if cell["format"] >= 3:
        return records
    cell["settings"] = _settings(cell["settings"])
    if not is_of_a_table(cell["settings"]):  # a table's loss was always over its variance
        cell["facts"]["loss_scale"] = "second moment"
    if "rungs" not in plan:
        # Only the commands tell how a size outside the last plan came to be fitted.
        commands = " ".join([overrides, *plan.get("earlier", [])])
        fitted = {record["n"] for name, record in records.items() if name.startswith("point.")}
        has_searched = plan.get("search") or "samples=search" in commands
        plan["rungs"] = [] if has_searched else sorted(fitted - set(plan["samples"]))
    return records


def comparable(settings: Sequence[Pairs], formats: Sequence[int]) -> list[Pairs]:
    """Return the `settings` of some cells of the given `formats`, equal wherever the cell is one.

    A release may add or drop a key, or turn the default of a switch from false to null. So a cell
    that differs in no other way from one of a later format takes the settings of that one.
    """
    if len(set(formats)) < 2:
        return list(settings)
    seen: dict[Hashable, list[tuple[int, Pairs]]] = defaultdict(list)
    found = list(settings)
    for index in sorted(range(len(found)), key=formats.__getitem__, reverse=True):
        own = dict(found[index])
        alike = seen[tuple(map(own.get, ("teacher", "estimator", "d", "seed")))]
        for number, pairs in alike:
            if number > formats[index] and all(
                own.get(key, one) == one or {own[key], one} == {False, None} for key, one in pairs
            ):
                found[index] = pairs
                break
        alike.append((formats[index], found[index]))
    return found


def unmarked(description: str) -> str:
    """Return a study's `description` without the summary that formats 2 and 3 put between marks."""
    marked = r"(?s)\s*<!-- fpca rewrites the text from here -->.*?<!-- to here -->"
    return re.sub(marked, "", description)


def is_of_a_table(settings: dict[str, Scalar]) -> bool:
    """Return whether the cell with these `settings` learns from a table, which no format states."""
    return "teacher.held_out" in settings


def _settings(given: dict[str, Scalar]) -> dict[str, Scalar]:
    settings = ({} if is_of_a_table(given) else _ADDED) | given
    # The default of the SGDs has a new name, and differs only on inputs that it used to whiten.
    is_sgd = settings["estimator"] in ("online_sgd", "reused_sgd")
    is_white = settings.get("inputs") not in ("correlated", "power_law")
    if is_sgd and is_white and settings.get("estimator.whiten") is None:
        settings["estimator.whiten"] = "tables"
    return settings


def _named(settings: dict[str, Scalar], facts: dict[str, Scalar]) -> dict[str, Scalar]:
    """Return the `facts` of format 1 with labels, and with a class that heeds the filter."""
    estimator, filter_ = settings["estimator"], settings.get("filter")
    is_refined, found = settings.get("estimator.refine"), dict(facts)
    if estimator in _LABELS and "estimator.code" not in settings:
        is_default = estimator == "filtered_pca" and is_refined
        found["label"] = "Filtered PCA + refinement" if is_default else _LABELS[estimator]
    if filter_ in _FILTER_LABELS:
        found["filter.label"] = _FILTER_LABELS[filter_]
    if filter_ and facts.get("csq") is not None and not is_refined:
        found["csq"] = None if "filter.code" in settings else filter_ == "identity" or facts["csq"]
    return found
