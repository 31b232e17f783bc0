"""What a command asks of a cell, and which sample sizes that leaves to compute."""

from dataclasses import dataclass, field, replace

from fpca.schema import metrics
from fpca.schema.search import next_size

Scalar = str | int | float | bool | None


@dataclass(frozen=True)
class Point:
    """The outcome of one fit.

    Attributes
    ----------
    n
        The number of samples.
    metrics
        The scores, by name. A fit that failed has none.
    stop_reason
        Why the estimator stopped, if it says.
    error
        The first line of the error, if the fit failed.
    notes
        Values of the fit that need not be numbers, such as `chosen.KEY`.
    trace
        The scores during training, as columns of equal length: `step`, `samples_seen` where it is
        known, and metrics. It is empty if the fit was not traced.
    traced
        The `trace` that was asked for, even if the estimator could give none.
    """

    n: int
    metrics: dict[str, float] = field(default_factory=dict)
    stop_reason: str | None = None
    error: str | None = None
    notes: dict[str, Scalar] = field(default_factory=dict)
    trace: dict[str, list[float]] = field(default_factory=dict)
    traced: bool | int = False


@dataclass(frozen=True)
class Plan:
    """What the latest command asked of a cell.

    Attributes
    ----------
    samples
        The ladder of sample sizes. It is empty for a search.
    stop_when
        The level of each metric that counts as success.
    command
        The command line.
    time
        When the command was given, in seconds since 1970.
    search
        For `samples=search`, the least and the largest n (`low`, `high`) and the `tolerance`.
    earlier
        The commands that planned this run before, the oldest first.
    rungs
        The sizes that the ladders of those commands asked for.
    trace
        Whether each fit is to be scored while it trains, or at how many steps of each decade.
    """

    samples: list[int]
    stop_when: dict[str, float] = field(default_factory=dict)
    command: str = ""
    time: float = 0.0
    search: dict[str, float] | None = None
    earlier: list[str] = field(default_factory=list)
    rungs: list[int] = field(default_factory=list)
    trace: bool | int = False

    def joined(self, other: "Plan") -> "Plan":
        """Return this plan with a memory of `other`, which is another plan of the same cell."""
        commands = dict.fromkeys([*self.earlier, *other.earlier, other.command])
        earlier = [command for command in commands if command != self.command]
        rungs = {*self.rungs, *other.rungs, *other.samples} - set(self.samples)
        return replace(self, earlier=earlier, rungs=sorted(rungs))

    def is_searched(self, n: int) -> bool:
        """Return whether only a search asked for `n`, so that other seeds need not share it."""
        return n not in self.samples and n not in self.rungs

    def is_success(self, point: Point) -> bool:
        """Return whether `point` meets the levels of `stop_when`."""
        return metrics.is_success(point.metrics, self.stop_when)

    def statuses(self, points: dict[int, Point]) -> dict[int, str]:
        """Return finished, failed, skipped or pending for each n that is planned or finished.

        A search plans only one n beyond the `points` so far.
        """
        statuses = (
            self._of_search(points, **self.search) if self.search else self._of_ladder(points)
        )
        return dict(sorted(statuses.items()))

    def left(self, points: dict[int, Point]) -> list[int]:
        """Return the sizes that have failed, are untried or lack that trace, given `points`."""
        asked = (points if self.search else self.samples) if self.trace else ()
        return [
            n
            for n, status in self.statuses(points).items()
            if status in ("failed", "pending")
            or (status == "finished" and n in asked and str(points[n].traced) != str(self.trace))
        ]

    def _of_ladder(self, points: dict[int, Point]) -> dict[int, str]:
        finished = {n for n, point in points.items() if not point.error}
        statuses, stopped = {}, False
        for n in sorted(finished | set(self.samples)):
            if n in finished:
                statuses[n] = "finished"
                stopped = stopped or self.is_success(points[n])
            else:
                statuses[n] = "skipped" if stopped else "failed" if n in points else "pending"
        return statuses

    def _of_search(
        self, points: dict[int, Point], low: float, high: float, tolerance: float
    ) -> dict[int, str]:
        statuses = {
            n: "failed" if point.error else "finished"
            for n, point in points.items()
            if not point.error or low <= n <= high
        }
        outcomes = {n: self.is_success(point) for n, point in points.items()}
        shortfalls = {n: metrics.shortfall(points[n].metrics, self.stop_when) for n in points}
        following = next_size(outcomes, int(low), int(high), tolerance, shortfalls)
        return statuses if following is None else statuses | {following: "pending"}
