"""What each test's command would do first, done once in the process that they are forked from."""

import gc
import os
import tempfile
from contextlib import chdir

from fpca.harness.running import lifeline

with lifeline.importing():
    import mlflow.store.tracking.sqlalchemy_workspace_store  # noqa: F401
    import pytest  # noqa: F401
    import sqlalchemy.dialects.sqlite
    import sympy  # noqa: F401

    import fpca.harness.running.sweep
    import fpca.reporting.making
    import fpca.reporting.overview
    import fpca.store.client  # noqa: F401
    from fpca.harness.config import request
    from fpca.harness.running import cells
    from fpca.harness.trial import scoring

with tempfile.TemporaryDirectory() as folder, chdir(os.path.realpath(folder)):
    asked = request.read(None, ["teacher=fan,abs", "estimator=filtered_pca,sir"], [], sweep=True)
    for planned in cells.distinct(asked):
        scoring.limits(cells.components(planned.spec, planned.cell).task, 1, None)
sqlalchemy.orm.configure_mappers()
gc.freeze()
