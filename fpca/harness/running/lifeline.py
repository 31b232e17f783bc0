"""How a process starts and stops. It is light, so it is in force before the slow imports begin."""

import gc
import math
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_QUIET, _AGAIN = 2.0, 0.05  # seconds


class Stop(BaseException):
    """The process was told to stop by the signal `number`.

    It is not a `KeyboardInterrupt`, which scikit-learn's MLP would catch, to return a model
    that is half trained.
    """

    def __init__(self, number: int) -> None:
        self.exit_code = 128 + number


_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_received: list[int] = []
is_a_guest = False
"""Whether fpca runs within another's program, such as a notebook, that goes on afterwards."""


@contextmanager
def as_a_guest() -> Iterator[None]:
    """Stop on signals within the block, and then give the process its own handlers back."""
    global is_a_guest
    is_main = threading.current_thread() is threading.main_thread()  # only that may set handlers
    handlers = {number: signal.getsignal(number) for number in _SIGNALS if is_main}
    hook, is_a_guest = sys.unraisablehook, True
    try:
        if is_main:
            stop_on_signals()
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler or signal.SIG_DFL)
        sys.unraisablehook, is_a_guest = hook, False
        _received.clear()


def stop_on_signals(is_meant: Callable[[int], bool] = lambda number: True) -> None:
    """Raise `Stop` on Ctrl-C, SIGTERM and SIGHUP, if `is_meant` says so of the signal's number."""
    last = -math.inf

    def stop(number: int, _frame: object) -> None:
        nonlocal last
        # A second Ctrl-C right after the first must not break off the cleaning up.
        if time.monotonic() > last + _QUIET and is_meant(number):
            last = time.monotonic()
            note(number)
            check()

    def unraisable(lost: "sys.UnraisableHookArgs") -> None:
        """Python drops an exception that is raised in a finaliser, so send its signal again."""
        nonlocal last
        if not isinstance(lost.exc_value, Stop):
            return sys.__unraisablehook__(lost)
        last = -math.inf
        again = threading.Timer(_AGAIN, signal.pthread_kill, (threading.get_ident(), _received[0]))
        again.daemon = True
        return again.start()

    sys.unraisablehook = unraisable
    _received.clear()
    for number in _SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, stop)


def note(number: int) -> None:
    """Count the signal `number` as an interrupt, whichever handler received it."""
    _received.append(number)


def check() -> None:
    """Raise `Stop` if a signal has come, since other code may have swallowed the first one."""
    if _received:
        raise Stop(_received[0])


@contextmanager
def importing() -> Iterator[None]:
    """Keep the garbage collector from searching the objects that large imports make.

    Modules last as long as the process, so each search among them, during the imports, during the
    fits and at exit, would find nothing.
    """
    if is_a_guest:  # its host's garbage would be kept for ever
        return (yield)
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
