import contextlib
import itertools

import matplotlib.style
import numpy as np
import pandas as pd
import pytest

from fpca.reporting import Report
from fpca.reporting.figures.venues import VENUES
from fpca.reporting.summaries.limits import LimitCurve
from fpca.reporting.summaries.tidy import LEAPS, labelled
from fpca.schema.search import next_size

SETTINGS = {"teacher": "fan", "estimator": "save", "filter": None, "net": None, "d": 10, "noise": 0}
FACTS = {"code": "abc", "csq": False, "label": None, "filter.label": None}


@pytest.fixture
def study():
    """Makes a tidy table from grids of settings.

    A run succeeds from n = `needs` · d, which may be a function of the seed. Its limit does so
    from `best` · d, and its statistical limit from `ideal` · d.
    """

    def make(*grids, seeds=5, samples=(50, 100, 200, 400, 800)):
        rows = []
        for grid in grids:
            grid = (
                SETTINGS
                | FACTS
                | {"needs": 10, "best": None, "ideal": None, "source": "rows"}
                | grid
            )
            axes = [value if isinstance(value, list) else [value] for value in grid.values()]
            for *values, seed in itertools.product(*axes, range(seeds)):
                run = {"seed": seed} | dict(zip(grid, values, strict=True))
                run |= {"run_id": f"run{len(rows)}", "searched": samples == "search"}
                run["label"] = run["label"] or run["estimator"].upper()
                needs, best = (_of(run.pop(key), seed) for key in ("needs", "best"))
                run["limit_curve"] = best and _jump(best)
                run["statistical_curve"] = (ideal := run.pop("ideal")) and _jump(ideal)
                for n in _sizes(samples, needs * run["d"]):
                    good = n >= needs * run["d"]
                    scores = {"overlap": 0.9 if good else 0.1, "test_loss": 0.01 if good else 1}
                    rows.append(run | scores | {"n": n, "status": "finished"})
        table = pd.DataFrame(rows)
        others = (*FACTS, "run_id", "overlap", "test_loss", "n", "status", "searched")
        others += (*LEAPS, "whitened", "loss_scale", "statistical_curve", "teacher.k", "no_ode")
        settings = [c for c in table if c not in (*others, "limit_curve") and "stop_" not in c]
        table.attrs = {"settings": settings, "metrics": ["overlap", "test_loss"]}
        table.attrs |= {"commands": ["fpca sweep mine"], "description": ""}
        return labelled(table)

    return make


@pytest.fixture
def report_on():
    """Makes a report on a tidy table, and keeps its venue's style until the test ends."""
    with contextlib.ExitStack() as styles:

        def make(table, venue="icml", traces=None, **options):
            styles.enter_context(matplotlib.style.context(VENUES[venue].style(), after_reset=True))
            return Report(table, lambda run, n: {}, VENUES[venue], options, lambda: traces)

        yield make


def _of(value, seed):
    return value(seed) if callable(value) else value


def _jump(at):
    return LimitCurve(lambda: np.array([[0, 0, 1], [at, 0, 1], [at, 1, 0], [2 * at, 1, 0]]))


def _sizes(samples, needed):
    if samples != "search":
        return samples
    outcomes = {}
    while n := next_size(outcomes, 10, 5120, 0.05):
        outcomes[n] = n >= needed
    return sorted(outcomes)
