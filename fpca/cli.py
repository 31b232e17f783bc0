"""The `fpca` command: its arguments, its help and its exit codes."""

import argparse
import os
import shlex
import signal
import sys
import textwrap
from pathlib import Path
from typing import Any, NoReturn

from fpca.commands import COMMANDS
from fpca.harness.config.catalog import Catalog, built_in
from fpca.harness.running import lifeline
from fpca.schema.keys import GROUPS, KEYS
from fpca.schema.names import unknown
from fpca.store import redact

EXAMPLES = """\
examples:
  fpca demo
  fpca run teacher=fan teacher.order=8 d=30 'samples=[300,6e3]'
  fpca run -m estimator=filtered_pca,kernel 'seed=range(5)' hydra/launcher=joblib
  fpca limit 'link=max(z1,z2)*z3'
  fpca sweep csq_separation d=8,12 seed=0,1,2
  fpca report csq_separation --venue icml --out figures

The store is ./fpca-store, unless MLFLOW_TRACKING_URI names another."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise ValueError(f"{message[0].upper()}{message[1:]}. See `{self.prog} --help`.")


def parse(arguments: list[str]) -> argparse.Namespace:
    """Return the parsed `arguments`, whose `command` is the function that carries them out."""
    name, *rest = arguments
    if name not in COMMANDS and ("=" in name or name in ("-m", "--multirun")):
        raise ValueError(f"A command comes first, as in: {shlex.join(['fpca', 'run', *arguments])}")
    if name not in COMMANDS:
        raise ValueError(unknown("command", name, COMMANDS))
    parser = _Parser(f"fpca {name}", description=COMMANDS[name].__doc__, allow_abbrev=False)
    parser.set_defaults(study=None, multirun=name != "run", cfg=None, config_dir=[])
    options = ["--help"]

    def add(*names: str, **settings: Any) -> None:
        options.extend(parser.add_argument(*names, **settings).option_strings)

    if name in ("sweep", "plan"):
        add("study", metavar="NAME_OR_YAML")
    if name in ("status", "export"):
        add("study", metavar="STUDY", nargs="?" if name == "status" else None)
    if name == "report":
        add("name", metavar="NAME_OR_SCRIPT")
        add("--venue", help="such as icml, neurips, aistats or slides")
    if name in ("demo", "run", "sweep", "plan", "report", "limit"):
        add("overrides", nargs="*", default=[], metavar="KEY=VALUE")
    if name == "run":
        add("-m", "--multirun", action="store_true", help="sweep over values given as A,B,C")
        add("-cn", "--config-name", dest="study", help="a study to start from")
    if name in ("demo", "run", "sweep"):
        add("--force", action="store_true", help="compute finished cells again")
    if name in ("run", "sweep"):
        add("-c", "--cfg", choices=["job"], help="print each cell's config and run nothing")
        add("--resolve", action="store_true", help=argparse.SUPPRESS)  # Hydra's; --cfg always does
    if name in ("run", "sweep", "plan", "limit", "rerun"):
        add("-cd", "--config-dir", type=Path, action="append", help="a folder of your own configs")
    if name in ("export", "report"):
        add("--out", type=Path, help="the file" if name == "export" else "the folder")
    if name == "export":
        add("--traces", action="store_true", help="write one row for each step of each trace")
        add("--stages", action="store_true", help="add the loss after each stage of refinement")
    if name == "ui":
        add("--port", type=int, help="by default, a free one")
    if name == "limit":
        add("--level", type=float, default=1e-3, help="the test loss that counts as learned")
    if name == "merge":
        add("source", metavar="STORE", help="a folder, an SQLite file or a server's address")
        add("studies", nargs="*", default=[], metavar="STUDY", help="by default, all")
    if name == "rerun":
        add("run_id", metavar="RUN_ID")
    args, extra = parser.parse_known_args(rest)
    for word in extra:  # overrides may also come after an option
        if word.startswith("-") or "overrides" not in args:
            raise ValueError(unknown(f"argument of fpca {name}", word, options))
        args.overrides = [*args.overrides, word]
    args.command, args.command_line = COMMANDS[name], shlex.join(["fpca", *arguments])
    return args


def overview() -> str:
    """Return the text of `fpca --help`."""
    catalog = Catalog.of()
    names = {group: list(catalog.options(group)) for group in GROUPS}
    reports = [path.stem for path in built_in("reports").glob("[!_]*.py")]
    studies = [path.stem for path in built_in("experiments").glob("*.yaml")]

    def listing(label: str, items: list[str]) -> str:
        text = ", ".join(sorted(items))
        return textwrap.fill(text, 96, initial_indent=f"  {label:<11}", subsequent_indent=" " * 13)

    return "\n".join(
        [
            "usage: fpca COMMAND [ARGUMENTS]    (fpca COMMAND --help says more)\n\ncommands:",
            *(f"  {name:<11}{command.__doc__}" for name, command in COMMANDS.items()),
            "\ngroups, chosen as in teacher=fan:",
            *(listing(group, options) for group, options in names.items()),
            listing("other keys", ["link", *(key for key in KEYS if key not in GROUPS)]),
            "\nbuilt in:",
            listing("studies", studies),
            listing("reports", reports),
            f"\n{EXAMPLES}",
        ]
    )


def main(arguments: list[str] | None = None) -> int:
    """Run the command that `arguments` give, by default the process's, and return its exit code."""
    if sys.platform == "win32":
        print("fpca: On Windows, run fpca inside WSL: `wsl --install` sets it up.", file=sys.stderr)
        return 2
    if arguments is None:
        lifeline.stop_on_signals()
        return _guarded(sys.argv[1:])
    from fpca.harness.running.session import session

    with session():
        return _guarded(arguments)


def _guarded(arguments: list[str]) -> int:
    try:
        code = _dispatch(arguments)
        sys.stdout.flush()
        return code
    except BrokenPipeError:  # a reader such as `head` has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except (ValueError, OSError) as error:
        if os.environ.get("HYDRA_FULL_ERROR") == "1":
            raise
        print(f"fpca: {redact(' '.join(str(error).split()))}", file=sys.stderr)
        return 2
    except lifeline.Stop as stop:
        print("\nfpca: Interrupted. The same command resumes.", file=sys.stderr)
        return stop.exit_code


def _dispatch(arguments: list[str]) -> int:
    if not arguments or arguments[0] in ("-h", "--help", "help"):
        print(overview())
        return 0
    if arguments[0] == "--version":
        from importlib.metadata import version

        print(version("filtered-pca"))
        return 0
    args = parse(arguments)
    return int(args.command(args))
