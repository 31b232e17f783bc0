"""What each `fpca` command does. Each imports what it needs, so that help and typos are quick.

A command takes the parsed arguments and returns the exit code. Its docstring is its entry in
`fpca --help`.
"""

from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from fpca.harness.running import lifeline
from fpca.store import open_store, table, version_note


def demo(args: Namespace) -> int:
    """Run a small sweep and write its report."""
    args.study = "demo"
    return sweep(args) or _report("demo", None, None, [])


def run(args: Namespace) -> int:
    """Run one configuration or, with -m, a grid of them."""
    with lifeline.importing():
        from fpca.harness.config import request

    asked = request.read(args.study, args.overrides, args.config_dir, sweep=args.multirun)
    if args.cfg:
        print("---\n".join(spec.yaml() for spec in asked.specs), end="")
        return 0
    with lifeline.importing():
        from fpca.harness.running import display, sweep

    ending = sweep.run(asked, args.command_line, args.force, args.multirun, _digest)
    display.closing(asked.study, ending)
    return 1 if ending.failures else 0


def sweep(args: Namespace) -> int:
    """Run a built-in study or your own YAML file. It resumes where it stopped."""
    return run(args)


def plan(args: Namespace) -> int:
    """List a study's cells that are done and left, with their memory. Nothing is stored."""
    from fpca.harness.config import request

    asked = request.read(args.study, args.overrides, args.config_dir, sweep=True)
    with lifeline.importing():
        from fpca.harness.running import display, sweep

    display.plan(asked.study, sweep.survey(asked)[0])
    return 0


def limit(args: Namespace) -> int:
    """Print the n/d from which theory says that a teacher can be learned."""
    with lifeline.importing():
        from fpca.harness.limit import limits

    for index, found in enumerate(limits(args.overrides, args.config_dir, args.level)):
        print("\n" * bool(index) + str(found), flush=True)
    return 0


def status(args: Namespace) -> int:
    """Count the finished, failed, interrupted and running cells."""
    from fpca.harness.running import display

    store = open_store()
    studies = [args.study] if args.study else store.studies()
    display.status({study: store.latest(study) for study in studies}, detailed=bool(args.study))
    return 0


def export(args: Namespace) -> int:
    """Write a CSV file with one row for each finished fit."""
    name = args.study.replace("/", "_") + "-traces" * args.traces
    path, runs = args.out or Path(f"{name}.csv"), open_store().runs(args.study)
    rows = table.export(runs, path, traces=args.traces, stages=args.stages)
    print(f"Wrote {rows:,} rows to {path}.")
    if left := sum(len(run.plan.left(run.points)) for run in runs):
        print(f"{left:,} more are planned and not finished: see `fpca status`.")
    if note := version_note(runs):
        print(note)
    return 0


def report(args: Namespace) -> int:
    """Write figures, tables and index.html, from the store alone."""
    return _report(args.name, args.venue, args.out, args.overrides)


def ui(args: Namespace) -> int:
    """Serve the MLflow UI, and print the links to each study's table and curves."""
    if args.port is not None and not 0 < args.port < 2**16:
        raise ValueError(f"--port must be from 1 to 65535, not {args.port}.")
    from fpca.store.ui.serving import serve

    try:
        serve(open_store(), args.port, lambda text: print(text, flush=True), _digest)
    except lifeline.Stop:
        print("Stopped.")
    return 0


def merge(args: Namespace) -> int:
    """Copy the runs of another store into this one."""
    with lifeline.importing():
        from fpca.harness.running import display
        from fpca.store.merge import merge

    bar = partial(display.Bar, unit="runs", transient=True)
    print(merge(args.source, args.studies, bar, digest=_digest))
    return 0


def rerun(args: Namespace) -> int:
    """Compute a stored run again, and say whether the numbers agree."""
    with lifeline.importing():
        from fpca.harness.rerun import rerun

    return 0 if rerun(args.run_id, args.config_dir) else 1


COMMANDS: dict[str, Callable[[Namespace], int]] = {
    command.__name__: command
    for command in (demo, run, sweep, plan, limit, status, export, report, ui, merge, rerun)
}


def _report(name: str, venue: str | None, out: Path | None, options: list[str]) -> int:
    with lifeline.importing():
        from fpca.harness.running import display
        from fpca.reporting import make_report

    given: dict[str, Any] = {key: one for key, one in {"venue": venue, "out": out}.items() if one}
    made = make_report(name, options=options, **given)
    if made.answer:
        print(f"{made.answer}\n")
    if not made.summary.empty:
        display.table(list(made.summary), made.summary.itertuples(index=False))
    for note in made.notes:
        print(note)
    print(f"Report: {made.index}")
    for figure in made.figures[:1]:
        print(f"Figure: {figure}")
    return 0


def _digest(*arguments: Any, **keywords: Any) -> Any:
    """Call `reporting.digest`, which is imported only if the store has something new to sum up."""
    with lifeline.importing():
        from fpca.reporting import digest

    return digest(*arguments, **keywords)
