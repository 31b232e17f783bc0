"""The numbers that steer refinement."""

from dataclasses import dataclass, fields

from fpca.numerics import checks


@dataclass(frozen=True)
class Settings:
    """The settings of refinement. One set of defaults serves every link.

    A loss is relative to the variance of y, and information is in nats for each row.
    """

    # The search
    search_rows: int = 4096
    """Families are compared on this many rows. More seldom change the winner."""
    search_ratio: int = 64
    """They are compared on at least this many rows for each column, which hidden links need."""
    plenty_ratio: int = 40
    """From this n/d on, the spectrum sees any direction that message passing would find."""
    noise_ratio: int = 16
    """From this n/d on, residuals that look like noise end the search. With fewer rows, a further
    direction can hide in them."""
    shrinkable: float = 1.5
    """A fit whose loss is within this factor of the best is shrunk, and may then win."""
    poor_loss: float = 0.5
    """Above this loss, the mean of the labels may still be hidden from the links."""
    attempts: int = 3
    """The most times that the search begins, while its loss stays above `poor_loss`."""
    blind_information: float = 0.1
    """Directions that hold less than this have found nothing. Pure noise gives about 0.02."""

    # The judge and the screen
    margin: float = 2.0
    """The standard errors by which a fit must beat one that reads fewer directions."""
    spare_rows: int = 20
    """The rows beyond a network's degrees of freedom, below which it must gain ever more."""
    outlier_distance: float = 5.0
    """The standard deviations from the fit, beyond which a suspect label is set aside."""
    test_level: float = 1e-3
    """The chance that noise passes for structure in the residuals, or among the outliers."""

    # Message passing
    spares: int = 2
    """Idle directions that message passing carries. More find new ones sooner, but cost time."""
    patience: int = 25
    """Steps of message passing without a gain, where rows are scarce. Escapes come slowly there."""
    settling: int = 6
    """Steps for which a row's prior still remembers its own label."""
    sharp_loss: float = 1e-3
    """The loss at which descent takes over. From a higher one it often misses a unit."""

    # Descent
    step_loss: float = 0.15
    """Labels that come in steps of size 1 are given a noise of at least this times k·d/n. Rows
    cannot place a step exactly, and their leverages do not show that."""
    promising: float = 10.0
    """Descent seldom lowers a loss by a greater factor, so a start further behind is dropped."""
    descent_patience: int = 6
    """Steps of descent without a gain, where rows are scarce."""
    cooling: float = 0.85
    """The weight decay falls at least to this share in a step. A slow fall prunes units."""
    rounding: float = 20.0
    """How far a kink is rounded, in units of the directions' error, so that rows can cross it."""
    near_rounding: float = 4.0
    """The same, for a start that is near its minimum."""

    def __post_init__(self) -> None:
        for field in fields(self):
            check = checks.whole if field.type is int else checks.positive
            check(f"settings.{field.name}", getattr(self, field.name))

    def rows(self, d: int) -> int:
        """Return the number of rows in R^d on which families are first compared."""
        return max(self.search_rows, self.search_ratio * d)
