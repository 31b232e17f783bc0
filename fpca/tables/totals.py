"""Finding a row of totals by its values. Left in a table, it would own every fit and score."""

from collections.abc import Sequence

import numpy as np

from fpca.numerics.types import Array

_FEWEST_PARTS = 3
_ROUNDING = 5e-3  # of a total, which may be given to three digits
_DWARFING = 2.5  # a sum that is so many times its largest part is no next term of a doubling series
_CHANCE = 1e-3  # that one column of mixed signs matches its sum so closely


def row_of_totals(columns: Sequence[Array]) -> int | None:
    """Return the place of a row that sums those above it, or of a first row that sums the rest.

    Where the sums dwarf their parts, half of the columns and at least two must match, since a
    column of means or years is not added up. Sums of mixed signs are no larger than other entries,
    so every column must match, and only in the first or the last row. NaN is a missing value.
    """
    n = len(columns[0]) if len(columns) > 1 else 0
    if n <= _FEWEST_PARTS:
        return None
    for order in (np.arange(n), np.r_[1:n, 0]):
        large, exact = np.zeros(n, int), 0
        for column in columns:
            values = np.nan_to_num(column[order])
            sizes, misses = np.abs(values[1:]), np.abs(values[1:] - values.cumsum()[:-1])
            largest = np.maximum.accumulate(np.abs(values))[:-1]
            large[1:] += (misses < _ROUNDING * sizes) & (sizes > _DWARFING * largest)
            is_new = np.count_nonzero(values) > _FEWEST_PARTS and values[-1] not in values[:-1]
            exact += bool(is_new and misses[-1] < _CHANCE * np.hypot.reduce(values[:-1]))
        found = large >= max(2, len(columns) / 2)
        found[-1] |= exact == len(columns)
        if found.any():
            return int(order[found.argmax()])
    return None
