"""One worker process on this machine, and the loop that it runs.

The command talks to it through a single socket and needs no thread, lock or semaphore for that.
So an interrupt cannot leave the command hanging, and each worker takes only one open file. The
pools of libraries do not serve: Pebble's breaks when an idle worker is killed, and loky misses a
death for as long as a child of the dead worker lives.
"""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any

import psutil

from fpca.harness.running import lifeline


class WorkerProcess:
    """A new Python process that calls the functions that are sent to it, one at a time.

    It has the variables of `environment` from its start, beside those of this process.
    """

    def __init__(self, environment: dict[str, str]) -> None:
        self._connection, theirs = Pipe()
        # -P keeps the working directory, which may hold a `random.py`, off the path.
        command = [sys.executable, "-P", "-m", __name__, str(theirs.fileno()), str(os.getpid())]
        # Ctrl-C is for the command, which then ends its workers. They inherit this mask.
        usual = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            self._process = subprocess.Popen(
                command,
                env=os.environ | environment,
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
            )
        finally:
            theirs.close()
            signal.pthread_sigmask(signal.SIG_SETMASK, usual)

    def fileno(self) -> int:
        """Return the descriptor that can be read once the result is there or the worker is dead."""
        return self._connection.fileno()

    @property
    def is_alive(self) -> bool:
        """Whether the process has not ended."""
        return self._process.poll() is None

    def submit(self, *call: Any) -> None:
        """Begin a `call`, which is a function followed by its arguments."""
        with suppress(ConnectionError):  # `result` reports the death
            self._connection.send(call)

    def result(self) -> Any:
        """Return the result of the call, or raise `ChildProcessError` if the worker died."""
        with suppress(EOFError, ConnectionError):
            if self.is_alive or self._connection.poll():
                return self._connection.recv()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(1)
        self.end()
        code = self._process.returncode
        how = f"of signal {-code} ({signal.strsignal(-code)})" if code < 0 else f"with code {code}"
        raise ChildProcessError(
            f"Its worker died {how}: it was killed, crashed or ran out of memory."
        )

    def end(self) -> None:
        """Kill the worker and every process that it has started."""
        if self.is_alive:
            _kill(self._process.pid)
        self._process.wait()
        self._connection.close()


def _kill(pid: int) -> None:
    """Kill the children of the process `pid`, and theirs, and then that process."""
    with suppress(psutil.Error):
        for process in [*psutil.Process(pid).children(recursive=True), psutil.Process(pid)]:
            with suppress(psutil.Error):
                process.kill()


def _serve(descriptor: int, parent: int) -> None:
    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        _kill(os.getpid())

    os.set_inheritable(descriptor, False)
    threading.Thread(target=end_with_parent, daemon=True).start()
    connection = Connection(descriptor)
    with lifeline.importing():
        import fpca.harness.running.job  # noqa: F401
    with suppress(EOFError, ConnectionError):
        while True:
            function, *arguments = connection.recv()
            result = function(*arguments)
            sys.stdout.flush()
            connection.send(result)


if __name__ == "__main__":
    _serve(*map(int, sys.argv[1:]))
