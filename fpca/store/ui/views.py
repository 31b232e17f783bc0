"""A study's saved views in the MLflow UI, and the links that open them.

Their format is private to MLflow. A UI that may not understand it gets plain links.
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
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
_FIRST_PAGE = 100  # the runs that a tracking server's UI loads before anyone asks for more
_MOST_COLUMNS, _MOST_SIZES = 6, 8
_MOST_FOLDED = 10_000  # characters that the groups may take of a view
_WIDEST = 400  # pixels
_CURRENT = "tags.current = 'yes'"
_CURVES = ("test_loss", "overlap", "eigengap/round_0", "subspace_error", "test_error")
_TRACED = ("alignment", "overlap", "test_loss")

Sections = dict[str, list[list[str]]]
"""Charts under their headings. A chart is the list of the metrics that it draws."""


@dataclass(frozen=True)
class Column:
    """A column of the UI's table.

    Attributes
    ----------
    kind
        One of `attributes`, `params`, `metrics` and `tags`.
    name
        The key of the parameter, metric or tag.
    width
        Its width in pixels.
    """

    kind: str
    name: str
    width: int = 110

    def __str__(self) -> str:
        return f"{self.kind}.`{self.name}`"


_SEED, _N_STAR = Column("params", "seed", 70), Column("metrics", "n_star", 95)
_RESULTS = [
    Column("tags", "result", 105),
    Column("tags", "success", 125),
    _N_STAR,
    Column("metrics", "final_log10_loss", 140),
    Column("metrics", "final_overlap", 120),
    Column("metrics", "final_n", 90),
]


@dataclass(frozen=True)
class View:
    """A saved view of an experiment's runs.

    Attributes
    ----------
    columns
        The columns of its table, in their order, after the runs' names.
    order
        The column by which runs are sorted, the least first.
    sections
        Its charts.
    groups
        The colour of each method, if runs are grouped by it. A chart then shows the means.
    """

    columns: list[Column]
    order: Column
    sections: Sections
    groups: dict[str, str] | None = None

    def state(self) -> dict[str, Any]:
        """Return the view as the UI describes it."""
        columns = [Column("attributes", "Run Name", 190), *self.columns]
        section = {"columns": 3, "cardHeight": 440, "display": True, "isReordered": True}
        state: dict[str, Any] = {
            "searchFilter": _CURRENT,
            "orderByKey": str(self.order),
            "orderByAsc": True,
            "selectedColumns": list(map(str, self.columns)),
            "columnOrder": list(map(str, columns)),
            "columnWidths": {str(one): one.width for one in columns},
            "runsHiddenMode": "SHOW_ALL",
            "isAccordionReordered": True,
            "compareRunSections": [{**section, "uuid": one, "name": one} for one in self.sections],
            "compareRunCharts": [
                _card(name, chart) for name, charts in self.sections.items() for chart in charts
            ],
        }
        if self.groups is not None:
            keys = [{"mode": "tag", "groupByData": "method"}]
            state["runListHidden"] = True  # it cuts the names short, and each chart has a legend
            state["groupBy"] = {"aggregateFunction": "average", "groupByKeys": keys}
            state["groupsExpanded"] = {f"tag.method.{one}": False for one in self.groups}
            state["colours"] = list(self.groups.values())  # which only `entrance.html` reads
        return state


def save(store: Store, experiment: Experiment, runs: list[Run]) -> None:
    """Save in `experiment` the views that suit `runs`, unless it has them or cannot use them."""
    for name, view in _views(runs).items() if are_understood(store.location) else ():
        state = json.dumps(view.state(), separators=(",", ":"))
        text = json.dumps({"name": name.capitalize(), "createdAt": 0, "state": state})
        if experiment.tags.get(key := f"{VIEW_TAG}fpca-{name}") != text:
            store.client.set_experiment_tag(experiment.id, key, text)


def pages(location: Location, experiment: Experiment) -> dict[str, str]:
    """Return the path to each view of `experiment`, which follows the address of the UI."""
    names = ["curves", "table", *["traces"] * (f"{VIEW_TAG}fpca-traces" in experiment.tags)]
    plain = {"searchFilter": _CURRENT, "orderByKey": str(_N_STAR), "orderByAsc": "true"}
    paths = {}
    for name in names:
        query = {"viewStateShareKey": f"fpca-{name}"} if are_understood(location) else plain
        mode = {} if name == "table" else {"compareRunsMode": "CHART"}
        paths[name] = runs_page(location, experiment, **query, **mode)
    return paths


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
    state = View([], _SEED, {"": [[""]]}, {}).state()
    words = {*state, *state["compareRunCharts"][0], *state["compareRunSections"][0]} - {"colours"}
    words |= {*state["groupBy"], VIEW_TAG, "viewStateShareKey", "ReactComponentState"}
    return sorted(word for word in words if word.encode() not in code)


@cache
def _release(location: Location) -> tuple[int, ...]:
    """Return the major and minor version of the MLflow that shows a store, or () if unknown."""
    try:
        version = _server_version(location) if location.is_server else metadata.version("mlflow")
        return tuple(map(int, version.split(".")[:2]))
    except Exception:  # whatever hides a server's version, plain links work on it
        return ()


def _server_version(location: Location) -> str:
    from mlflow.utils.credentials import get_default_host_creds
    from mlflow.utils.rest_utils import http_request

    server = get_default_host_creds(location.uri)
    return str(http_request(server, "/version", "GET", timeout=5).text)


def _views(runs: list[Run]) -> dict[str, View]:
    cells = presentation.cells_by_age(runs)
    colours = {one["method"]: one[presentation.COLOUR] for one in presentation.listings(cells)}
    swept = {key for keys in series.swept([cell.settings for cell in cells]) for key in keys}
    notes = {key for run in runs for point in run.points.values() for key in point.notes}
    chosen = [presentation.tag_name(key) for key in notes if key.startswith("chosen.")]
    width = min(40 + 7 * max(map(len, colours), default=0), _WIDEST)
    columns = [Column("tags", "method", max(width, 110)), _SEED, *_RESULTS]
    columns += _columns("params", swept) + _columns("tags", chosen)
    curves, traces = [[name] for name in _CURVES], _traces(runs)
    table = View(columns, _N_STAR, {"Each run (the step is n)": curves} | traces)
    # The UI may load only the first runs. If they were sorted by n*, they would be the lucky ones.
    charts = replace(table, order=_N_STAR if len(runs) <= _FIRST_PAGE else _SEED)
    views = {"curves": charts, "table": table}
    if traces:  # seed by seed, since a mean would hide the step at which each one escapes
        views["traces"] = replace(charts, sections=traces | table.sections)
    # The seeds of a search share too few values of n to have a mean, so they are not grouped.
    if not any(run.plan.search or any(map(run.plan.is_searched, run.points)) for run in runs):
        groups = colours if len(json.dumps(colours)) + 30 * len(colours) <= _MOST_FOLDED else {}
        sections = {"Mean and range over seeds (the step is n)": curves} | traces
        views["curves"] = replace(charts, sections=sections, groups=groups)
    return views


def _card(section: str, metrics: list[str]) -> dict[str, Any]:
    card = {"uuid": f"{section} {metrics[0]}", "metricSectionId": section, "type": "LINE"}
    lines = {"metricKey": metrics[0], "selectedMetricKeys": metrics, "lineSmoothness": 0}
    is_share = "overlap" in metrics[0] or "alignment" in metrics[0]
    axes = {
        "xAxisKey": "step",
        "xAxisScaleType": "log",
        "scaleType": "linear" if is_share else "log",
    }
    return {**card, **lines, **axes, "deleted": False, "isGenerated": False}


def _columns(kind: str, keys: Iterable[str]) -> list[Column]:
    usable = (key for key in keys if not series.is_version(key) and "`" not in key)
    shown = sorted(usable, key=lambda key: ("." in key, natural(key)))[:_MOST_COLUMNS]
    return [Column(kind, key, max(90, 50 + 8 * len(key))) for key in shown]


def _traces(runs: list[Run]) -> Sections:
    """Return the section that charts each run's longest trace, beside its limit, if any has one."""
    traced = ([point for point in run.points.values() if point.trace.get("step")] for run in runs)
    last = [max(points, key=lambda point: point.n) for points in traced if points]
    sizes = sorted({point.n for point in last})[-_MOST_SIZES:]
    held = {(name, point.n) for point in last for name in point.trace}
    charts = []
    for metric in _TRACED:
        pairs = [(name, n) for name in (metric, f"predicted_{metric}") for n in sizes]
        if keys := [presentation.trace_key(*pair) for pair in pairs if pair in held]:
            charts.append(keys)
    return {"During training": charts} if charts else {}
