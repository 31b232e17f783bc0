"""The span of one command or call, which begins afresh and leaves the process as it found it."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from fpca.harness.identity import reads, sources
from fpca.harness.running import lifeline


@contextmanager
def session() -> Iterator[None]:
    """Take the user's files as they are now, and undo what the block changes in this process.

    A signal that stops the block is passed on, once all is safe, to the handler that the process
    had before. So an interrupt ends as a `KeyboardInterrupt`. Sessions may nest.
    """
    if lifeline.is_a_guest:
        return (yield)
    reads.opened.clear()
    reads.written.clear()
    try:
        with lifeline.as_a_guest(), sources.afresh():
            return (yield)
    except lifeline.Stop as stop:
        number = stop.exit_code - 128
    finally:
        if live := sys.modules.get("fpca.harness.identity.live"):  # it is slow to import
            live.forget()
    signal.raise_signal(number)
    raise KeyboardInterrupt
