"""Running `fpca` in real processes. They are forked from one that has done the slow imports."""

import multiprocessing
import os
import shlex
import shutil
import signal
import sys
import tempfile
import time
from contextlib import chdir, suppress
from multiprocessing import forkserver
from pathlib import Path

import pandas as pd

from fpca.cli import main
from fpca.store import open_store

ROOT = Path(__file__).parents[2]
FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["tests.support.warm"])
PATIENCE = 240
STUDIES = sorted(path.stem for path in ROOT.glob("experiments/*.yaml"))
SMALL = ["seed=0", "d=8", "samples=[200]", "hydra/launcher=basic"]
"""Overrides that make any study quick."""
_SMALLER = {
    "ablation": ["teacher=abs"],
    "all_methods": ["teacher=fan", "estimator=filtered_pca,hermite,online_sgd"],
    "anti_concentration": ["teacher=abs"],
    "architectures": ["teacher=shallow", "teacher.width=2"],
    "csq_separation": ["teacher=fan", "teacher.order=4,6", "estimator=filtered_pca,hermite"],
    "eigengaps": ["teacher=fan"],
    "fixed_parameter": ["teacher=fan", "teacher.order=2,4"],
    "label_noise": ["noise=0.1"],
    "limits": ["teacher=abs"],
    "links": ["teacher=door", "estimator=save,kernel"],
    "net_resolution": ["net.resolution=0.8,0.4"],
    "robustness": ["estimator=save", "inputs=student"],
    "sample_efficiency": ["teacher=abs", "estimator=filtered_pca,lbfgs"],
    "structure": ["inputs.strength=4"],
    "threshold_stability": ["teacher=shallow", "teacher.width=1"],
    "tables": ["teacher.path=sklearn:diabetes", "estimator=ridge,kernel"],
    "zoo": ["teacher.link=100", "estimator=lbfgs"],
}
"""More of them, for studies of many teachers or methods."""


def small(study):
    """The overrides that make a built-in `study` quick. A table has its own d."""
    shared = [key for key in SMALL if study != "tables" or not key.startswith("d=")]
    return shared + _SMALLER.get(study, [])


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.02)


class Command:
    """One command, in a process group of its own."""

    def __init__(self, line, folder, environment, logs):
        self._logs = Path(tempfile.mkdtemp(dir=logs))
        for name in ("out", "err"):
            (self._logs / name).touch()
        arguments = shlex.split(line), folder, dict(os.environ) | environment, self._logs
        with chdir(ROOT):  # from elsewhere, the server finds no preload and says nothing
            forkserver.ensure_running()
        self.process = FORKS.Process(target=_main, args=arguments)
        self.process.start()

    @property
    def out(self):
        return (self._logs / "out").read_text()

    @property
    def err(self):
        return (self._logs / "err").read_text()

    def signal(self, number, *, group=False):
        with suppress(ProcessLookupError):
            (os.killpg if group else os.kill)(self.process.pid, number)

    def wait_for(self, condition):
        """Wait until `condition` holds, which it must before the command ends."""
        wait_until(lambda: not self.process.is_alive() or condition())
        assert self.process.is_alive() or condition(), self.out + self.err

    def wait(self, code=0):
        """Wait for the end, and check the exit code unless `code` is None."""
        self.process.join(PATIENCE)
        assert self.process.exitcode is not None, "It hangs."
        assert code in (None, self.process.exitcode), self.out + self.err
        return self


class Lab:
    """A user's folder."""

    def __init__(self, folder):
        folder.mkdir(parents=True)
        self.folder, self.environment, self._commands = folder, {}, []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for command in self._commands:
            if command.process.is_alive():
                command.signal(signal.SIGTERM)
                command.process.join(10)
                command.signal(signal.SIGKILL, group=True)

    def start(self, line, **environment):
        command = Command(line, self.folder, self.environment | environment, self.folder.parent)
        self._commands.append(command)
        return command

    def run(self, line, code=0, **environment):
        return self.start(line, **environment).wait(code)

    def refusal(self, line, **environment):
        """The message for a mistake, which must be short and hold no traceback."""
        message = self.run(line, code=2, **environment).err
        assert len(message.splitlines()) <= 2
        assert "Traceback" not in message
        return message

    def write(self, name, content=""):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def with_spy(self):
        shutil.copy(Path(__file__).with_name("spy.py"), self.folder)
        self.write("estimator/spy.yaml", f"_target_: spy.Spy\nhome: '{self.folder}'\nrate: 1.0\n")
        return self

    def fits(self):
        """The (random state, n) of each fit that the spy has begun."""
        log = self.folder / "fits.log"
        lines = log.read_text().splitlines() if log.exists() else []
        return [tuple(map(int, line.split()[:2])) for line in lines]

    def sizes(self):
        return sorted(n for _, n in self.fits())

    @property
    def store(self):
        return open_store(self.folder / "fpca-store")

    def states(self, study="scratch"):
        return sorted(run.state for run in self.store.runs(study))

    def export(self, study="scratch"):
        self.run(f"export {shlex.quote(study)} --out export.csv")
        return pd.read_csv(self.folder / "export.csv")


def assert_same_numbers(one, other):
    varying = ["run_id", "fit_seconds"]
    one, other = one.drop(columns=varying), other.drop(columns=varying)
    pd.testing.assert_frame_equal(one, other, rtol=1e-9, atol=1e-9)


def files_that_hold(secret, folder):
    return [path for path in folder.rglob("*") if path.is_file() and secret in path.read_bytes()]


def _main(arguments, folder, environment, logs):
    os.setsid()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.path += filter(None, environment.get("PYTHONPATH", "").split(os.pathsep))
    tempfile.tempdir = None
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number, name in enumerate(("out", "err"), 1):
        os.dup2(os.open(logs / name, os.O_WRONLY | os.O_APPEND), number)
    sys.argv = ["fpca", *arguments]
    sys.exit(main())
