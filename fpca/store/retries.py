"""Waiting out a locked database, or a server that is away."""

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

import tenacity

from fpca.store.location import Location, redact

T = TypeVar("T")
MOMENT = 3.0
"""The short wait, in seconds: for a fault such as HTTP 500, and as a command starts or ends."""
_WARN_AFTER, _LONGEST_PAUSE = 5.0, 5.0
# MLflow words every failed request alike, so the server's answer is looked for first.
_ANSWER = re.compile(r"too many (\d{3}) error|error code (\d{3})|(\d{3}) Server Error")
_BUSY_ANSWERS = {"408", "429", "502", "503", "504"}
_SILENCE = re.compile(
    r"Max retries exceeded|API request to .* failed with (timeout )?exception"
    r"|Connection (aborted|refused|broken)",
    re.DOTALL,
)
_BUSY_DATABASE = re.compile(
    r"database is locked|psycopg2?\.(errors\.)?(OperationalError|AdminShutdown)"
)
log = logging.getLogger(__name__)


class StoreError(OSError):
    """The store could not be read or written."""


@dataclass
class Retries:
    """The policy for trying a call to a store again.

    A store that is locked or away is waited for so many `seconds`, so that no result is lost.
    """

    location: Location
    seconds: float = 1800.0

    def attempt(self, call: Callable[[], T], faults: tuple[type[Exception], ...]) -> T:
        """Return what `call` returns, calling it again after a fault that may pass.

        One of the `faults` that does not pass becomes a `StoreError`.
        """
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(faults),
            stop=self._has_run_out,
            wait=tenacity.wait_exponential(multiplier=0.1, max=_LONGEST_PAUSE),
            before_sleep=self._warn,
            reraise=True,
        )
        try:
            return retrying(call)
        except faults as error:
            # Not chained: a traceback would quote the URI.
            cause = self._judge(error)[1]
            raise StoreError(f"The store at {self.location} failed: {cause}") from None

    @contextmanager
    def short(self) -> Iterator[None]:
        """Wait only a moment within this block, as at first contact or when a command ends."""
        usual, self.seconds = self.seconds, MOMENT
        try:
            yield
        finally:
            self.seconds = usual

    def _judge(self, error: BaseException | None) -> tuple[float, str]:
        """Return how many seconds the fault is worth waiting for, and its cause in words."""
        text = redact(str(error).strip())
        if answer := _ANSWER.search(text):
            code = next(filter(None, answer.groups()))
            if code in _BUSY_ANSWERS or code.startswith("5"):
                seconds = self.seconds if code in _BUSY_ANSWERS else MOMENT
                return seconds, f"it answers with HTTP {code}. See the server's log and its disk."
        elif self.location.is_server and _SILENCE.search(text):
            return self.seconds, "it does not answer. Is the server running?"
        lines = text.split("\n")
        # A line that ends in a colon only heads a list of causes.
        cause = lines[-1 if lines[0].endswith(":") else 0][:300]
        if "UniqueViolation" in text:  # two machines have set the same new tag at once
            return MOMENT, cause
        may_pass = _BUSY_DATABASE.search(text) or _SILENCE.search(text)
        return self.seconds if may_pass else 0.0, cause

    def _has_run_out(self, state: tenacity.RetryCallState) -> bool:
        assert state.outcome
        return (state.seconds_since_start or 0) >= self._judge(state.outcome.exception())[0]

    def _warn(self, state: tenacity.RetryCallState) -> None:
        assert state.outcome
        if state.idle_for - state.upcoming_sleep <= _WARN_AFTER < state.idle_for:
            cause = self._judge(state.outcome.exception())[1]
            log.warning("Waiting for the store at %s: %s", self.location, cause)
