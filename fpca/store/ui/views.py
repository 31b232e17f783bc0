"""A study's saved views in the MLflow UI, and the links that open them.

Their format is private to MLflow. A UI that may not understand it gets plain links.
On a tracking server MLflow itself colours the means and cuts their legends, and a typed filter
shows the replaced runs as one more line.
"""

import json
from collections.abc import Iterable, Iterator
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from fpca.schema import series
from fpca.store.location import Location
from fpca.store.records import Experiment, Run
from fpca.store.store import Store
from fpca.store.table import natural
from fpca.store.ui import presentation

EXPERIMENT_TAGS = {"mlflow.experimentKind": "custom_model_development"}
"""Without these an experiment opens on the pages for language models."""
VIEW_TAG = "mlflow.sharedViewState."
_TESTED = (3, 19)  # the release of MLflow on which the tests in a browser have passed
_FIRST_PAGE = 100  # the runs that a tracking server's UI loads at first. Ours loads 500.
_MOST_COLUMNS = 6
_MOST_FOLDED = 10_000  # characters that the groups may take of a view
_WIDEST = 250  # pixels for the method, which leave room for the loss in a window of 1,280
_CURRENT = "tags.current = 'yes'"
_CURVES = ("test_loss", "overlap", "eigengap/round_0", "subspace_error", "test_error")
_TRAINING = "During training, at each run's largest n"
_SEED, _N_STAR = "params.`seed`", "metrics.`n_star`"
_RESULTS = {"tags.`result`": 105, "metrics.`final_log10_loss`": 140, "tags.`success`": 125}
_RESULTS |= {"metrics.`final_overlap`": 120, _N_STAR: 95, "metrics.`final_n`": 90}

Sections = dict[str, list[list[str]]]
"""Charts under their headings. A chart is the list of the metrics that it draws."""


def save(store: Store, experiment: Experiment, runs: list[Run]) -> None:
    """Save in `experiment` the views that suit `runs`, unless it has them or cannot use them."""
    for name, view in _views(runs).items() if are_understood(store.location) else ():
        state = json.dumps(view, separators=(",", ":"))
        text = json.dumps({"name": name.capitalize(), "createdAt": 0, "state": state})
        tag(store, experiment, f"{VIEW_TAG}fpca-{name}", text)


def tag(store: Store, experiment: Experiment, key: str, text: str) -> None:
    """Give `experiment` the tag `key` with this `text`, unless it has it."""
    if experiment.tags.get(key, "") != text:
        store.client.set_experiment_tag(experiment.id, key, text)


def pages(location: Location, experiment: Experiment) -> Iterator[tuple[str, str]]:
    """Yield the name of each view of `experiment`, and its path after the address of the UI."""
    plain = {"searchFilter": _CURRENT, "orderByKey": _N_STAR, "orderByAsc": "true"}
    for name in ["curves", "table", *["traces"] * (f"{VIEW_TAG}fpca-traces" in experiment.tags)]:
        query = {"viewStateShareKey": f"fpca-{name}"} if are_understood(location) else plain
        mode = {} if name == "table" else {"compareRunsMode": "CHART"}
        yield name, runs_page(location, experiment, **query, **mode)


def runs_page(location: Location, experiment: Experiment, **query: str) -> str:
    """Return the path, after the address of the UI, to the runs of `experiment` under a `query`."""
    query = {"workflowType": "machine_learning"} | query
    tab = "/runs" if _release(location) >= (3, 2) else ""
    return f"/#/experiments/{experiment.id}{tab}?{urlencode(query, quote_via=quote)}"


@cache
def are_understood(location: Location) -> bool:
    """Return whether the UI that shows the store at `location` can open the saved views."""
    release = _release(location)
    if location.is_server or release <= _TESTED:
        return release >= _TESTED
    return not unknown_words()


def unknown_words() -> list[str]:
    """Return the words of a saved view that the installed UI's scripts do not hold."""
    folder = Path(str(metadata.distribution("mlflow").locate_file("mlflow/server/js")))
    code = b"".join(path.read_bytes() for path in folder.rglob("*.js"))
    state = _view({}, {"": [[""]]}) | _grouped({})
    words = {*state, *state["compareRunCharts"][0], *state["compareRunSections"][0]} - {"colours"}
    words |= {*state["groupBy"], VIEW_TAG, "viewStateShareKey", "ReactComponentState"}
    return sorted(word for word in words if word.encode() not in code)


@cache
def _release(location: Location) -> tuple[int, ...]:
    """Return the major and minor version of the MLflow that shows a store, or () if unknown."""
    try:
        version = metadata.version("mlflow")
        if location.is_server:
            from mlflow.utils import credentials, rest_utils

            server = credentials.get_default_host_creds(location.uri)
            version = rest_utils.http_request(server, "/version", "GET", timeout=5).text
        return tuple(map(int, version.split(".")[:2]))
    except Exception:  # whatever hides a server's version, plain links work on it
        return ()


def _views(runs: list[Run]) -> dict[str, dict[str, Any]]:
    cells = presentation.cells_by_age(runs)
    colours = {one["method"]: one[presentation.COLOUR] for one in presentation.listings(cells)}
    swept = {key for keys in series.swept([cell.settings for cell in cells]) for key in keys}
    notes = {key for run in runs for point in run.points.values() for key in point.notes}
    chosen = [presentation.tag_name(key) for key in notes if key.startswith("chosen.")]
    width = min(40 + 7 * max(map(len, colours), default=0), _WIDEST)
    columns = {"tags.`method`": max(width, 110), _SEED: 70} | _RESULTS
    columns |= _columns("params", swept) | _columns("tags", chosen)
    curves = [[presentation.chart_key(name)] for name in _CURVES]
    each = _view(columns, {"Each run": curves})
    views = {"curves": each, "table": each | {"orderByKey": _N_STAR, "runListHidden": False}}
    if traces := _traces(runs):  # seed by seed, since a mean would hide when each one escapes
        views["traces"] = _view(columns, {_TRAINING: traces, "Each run": curves})
    # The seeds of a search share too few values of n to have a mean, so they are not grouped.
    if not any(run.plan.search or any(map(run.plan.is_searched, run.points)) for run in runs):
        groups = colours if len(json.dumps(colours)) + 30 * len(colours) <= _MOST_FOLDED else {}
        views["curves"] = _view(columns, {"Mean and range over seeds": curves}) | _grouped(groups)
    if len(runs) <= _FIRST_PAGE:  # then a legend may begin with the best
        views["curves"]["orderByKey"] = _N_STAR
    return views


def _view(columns: dict[str, int], sections: Sections) -> dict[str, Any]:
    """Return a view as the UI describes it, given the width in pixels of each of its `columns`."""
    widths = {"attributes.`Run Name`": 190} | columns
    section = {"columns": 3, "cardHeight": 440, "display": True, "isReordered": True}
    return {
        "searchFilter": _CURRENT,
        "orderByKey": _SEED,  # the UI may load only the first runs: by n*, the lucky ones
        "orderByAsc": True,
        "selectedColumns": list(columns),
        "columnOrder": list(widths),
        "columnWidths": widths,
        "runsHiddenMode": "SHOW_ALL",
        "runListHidden": True,  # it cuts the names short, and each chart has a legend
        "isAccordionReordered": True,
        "compareRunSections": [{**section, "uuid": one, "name": one} for one in sections],
        "compareRunCharts": [_card(name, chart) for name in sections for chart in sections[name]],
    }


def _grouped(colours: dict[str, str]) -> dict[str, Any]:
    """Return what makes a view chart the mean of each method, and not that of the replaced runs."""
    keys = [{"mode": "tag", "groupByData": "method"}]
    return {
        "groupBy": {"aggregateFunction": "average", "groupByKeys": keys},
        "groupsExpanded": {f"tag.method.{one}": False for one in colours},
        "runsVisibilityMap": {f"tag.method.{presentation.REPLACED['method']}": False},
        "colours": list(colours.values()),  # which only `entrance.html` reads
    }


def _card(section: str, metrics: list[str]) -> dict[str, Any]:
    card = {"uuid": f"{section} {metrics[0]}", "metricSectionId": section, "type": "LINE"}
    lines = {"metricKey": metrics[0], "selectedMetricKeys": metrics, "lineSmoothness": 0}
    is_error = metrics[0].endswith(("floored", "test_loss"))  # a gap may be negative
    # Against a logarithmic step, MLflow's band loses its first point. Against a metric it does not.
    of_n = {"xAxisKey": "metric", "selectedXAxisMetricKey": "n"}
    x = {"xAxisKey": "step", "displayPoints": False} if section == _TRAINING else of_n
    scales = {"xAxisScaleType": "log", "scaleType": "log" if is_error else "linear"}
    return {**card, **lines, **x, **scales, "deleted": False, "isGenerated": False}


def _columns(kind: str, keys: Iterable[str]) -> dict[str, int]:
    usable = (key for key in keys if not series.is_version(key) and "`" not in key)
    shown = sorted(usable, key=lambda key: ("." in key, natural(key)))[:_MOST_COLUMNS]
    return {f"{kind}.`{key}`": max(90, 50 + 8 * len(key)) for key in shown}


def _traces(runs: list[Run]) -> list[list[str]]:
    """Return the charts of the traces that `runs` have or will have, beside their predictions."""
    held = {name for run in runs for point in run.points.values() for name in point.trace}
    is_open = any(run.plan.trace and run.has_pending for run in runs)
    pairs = ((metric, f"predicted_{metric}") for metric in presentation.TRACED)
    prefix = presentation.trace_prefix(runs)
    charts = ([prefix + name for name in pair if is_open or name in held] for pair in pairs)
    return list(filter(None, charts))
