"""Rows that repeat one another, and so must count as one row wherever a fit is judged."""

import numpy as np

from fpca.numerics.types import Array

_CHANCE_SHARE = 0.1
"""Equal rows are put down to chance if it explains this share of them.

It is low, because rows agree more often where the columns depend on one another.
"""


def groups(X: Array, y: Array | None = None) -> Array:
    """Return a number for each row, which is equal for its copies and for no other row.

    The numbers count from 0 in the order of first appearance. So `groups(X) < m` selects the first
    m distinct rows with all their copies, and rows without copies are numbered 0 to n − 1.

    If the labels `y` are given, a copy has the same label too. Rows that share x but not y are
    separate measurements, and one of them is a fair test of a fit to the other. So are rows
    that agree by chance, as the rows of a few binary columns must: these are not copies.
    """
    numbers = _equal_rows([X] if y is None else [X, y[:, None]])
    are_chance = numbers.max(initial=-1) + 1 < len(X) and _agree_by_chance(X, y, numbers)
    return np.arange(len(X)) if are_chance else numbers


def _equal_rows(parts: list[Array]) -> Array:
    """Number the rows of the `parts`, side by side, so that equal rows get equal numbers."""
    first = np.arange(len(parts[0]))
    # Only rows that tie in their first and last entries can be equal, and usually none do.
    suspects = first.copy()
    for column in (part[:, j] for part in parts if part.shape[1] for j in (0, -1)):
        _, value, counts = np.unique(column[suspects], return_inverse=True, return_counts=True)
        suspects = suspects[counts[value] > 1]
    if not len(suspects):
        return first
    rows = np.ascontiguousarray(np.hstack([part[suspects] for part in parts]))
    rows += 0  # −0 becomes 0, so that equal numbers have equal bytes
    as_bytes = rows.view(np.dtype((np.void, rows[0].nbytes))).ravel()
    _, leader, group = np.unique(as_bytes, return_index=True, return_inverse=True)
    first[suspects] = suspects[leader[group]]
    return np.unique(first, return_inverse=True)[1]


def _agree_by_chance(X: Array, y: Array | None, numbers: Array) -> bool:
    """Return whether independent rows like these might fall into the groups of equal `numbers`."""
    n, sizes = float(len(X)), np.bincount(numbers)
    if n > len(sizes) ** 2:  # a few levels, each with many rows
        return True
    within = float(sizes @ sizes)

    def ties(values: Array) -> float:
        """Return the share of the pairs from different groups that agree in these `values`."""
        counts = np.unique(values, return_counts=True)[1]
        return float(counts @ counts - within) / (n * n - within)

    bar, expected = _CHANCE_SHARE * (within - n), n * n * (1 if y is None else ties(y))
    if y is not None and X.shape[1] and expected * ties(_equal_rows([X])) > bar:
        return True  # x often repeats with another label, so it may with the same one too
    for column in X.T:  # as if the columns were independent of one another
        expected *= ties(column)
        if expected <= bar:
            break
    return expected > bar
