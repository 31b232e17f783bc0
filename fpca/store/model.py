"""A predictor that comes back from the store, and knows the names of its table's columns."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fpca.core.predictor import Predictor
from fpca.numerics.types import Array


@dataclass(frozen=True, eq=False)
class StoredModel(Predictor):
    """A `Predictor` that takes the columns of a data frame by name.

    Attributes
    ----------
    columns
        The name of each input, in order. It is None if the task has no names, and empty if it has
        names that were not saved.
    """

    columns: tuple[str, ...] | None = None

    @classmethod
    def stored(cls, arrays: Mapping[str, Array], is_of_a_table: bool) -> "StoredModel":
        """Return the model that a fit saved as `arrays`."""
        names = tuple(map(str, arrays.get("columns", ())))
        plain = Predictor.from_arrays(arrays)
        columns = names if names or is_of_a_table else None
        return cls(plain.link, plain.projection, plain.shift, columns)

    def predict(self, X: Any) -> Array:
        """Return the prediction for each row of X. Columns that are no inputs are ignored."""
        if self.columns is None or not hasattr(X, "columns"):
            return super().predict(X)
        given = [str(name).strip() for name in X.columns]
        if given == list(self.columns):
            return super().predict(X)
        unclear = [name for name in self.columns if given.count(name) != 1]
        if unclear or not self.columns:
            cause = f"needs one column each of {unclear}" if unclear else "has no saved names"
            raise ValueError(
                f"This model {cause}, so it cannot read this data frame. Pass an array whose "
                "columns are the table's inputs, in their order."
            )
        return super().predict(X[[X.columns[given.index(name)] for name in self.columns]])
