"""Rows of one specimen, which must count as one row wherever a fit is judged."""

import numpy as np

from fpca.numerics.types import Array

_CHANCE_SHARE = 0.1
"""Equal rows are put down to chance if it explains this share of them.

It is low, because rows agree more often where the columns depend on one another.
"""


def groups(X: Array, y: Array | None = None) -> Array:
    """Return a number for each row, which is equal for the rows of one specimen and no other.

    The numbers count from 0 in the order of first appearance. So `groups(X) < m` selects all the
    rows of the first m specimens, and distinct rows are numbered 0 to n − 1.

    Rows that share an x are one specimen, whatever their labels. The exception is rows that agree
    by chance, as those of a few discrete columns must. Of these, only copies with the same label
    in `y` are one specimen, and only if chance does not explain them too.
    """
    for labels in [None] * bool(X.shape[1]) + [y] * (y is not None):
        numbers = _equal_rows([X] if labels is None else [X, labels[:, None]])
        if numbers.max(initial=-1) + 1 == len(X) or not _agree_by_chance(X, labels, numbers):
            return numbers
    return np.arange(len(X))


def renumbered(numbers: Array) -> Array:
    """Return the same groups of equal `numbers`, counted from 0 in order of first appearance."""
    _, firsts, places = np.unique(numbers, return_index=True, return_inverse=True)
    return np.unique(firsts[places], return_inverse=True)[1]


def means(numbers: Array, y: Array) -> Array:
    """Return the mean label of each row's group. It is exact where the group's labels are equal."""
    first = y[np.unique(numbers, return_index=True)[1]][numbers]
    return first + (np.bincount(numbers, y - first) / np.bincount(numbers))[numbers]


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
    # A few specimens differ from a few levels in being too few for two values in each column.
    may_be_levels = y is not None or len(sizes) >= 2 ** X.shape[1]
    if len(sizes) == 1 or (may_be_levels and n > len(sizes) ** 2):
        return True
    within = float(sizes @ sizes)

    def ties(values: Array, on_a_grid: bool = False) -> float:
        """Return the share of the pairs from different groups that agree in these `values`.

        On a grid, rows agree as often as they are one step apart. That shows the chance even where
        no two groups agree, as in a single column.
        """
        levels, counts = np.unique(values, return_counts=True)
        pairs, steps = float(counts @ counts - within), np.diff(levels.astype(float))
        if on_a_grid and len(steps) and np.median(steps) < 1.01 * steps.min():
            pairs = max(pairs, (counts[1:] * counts[:-1])[steps < 1.01 * steps.min()].sum())
        return pairs / (n * n - within)

    bar, expected = _CHANCE_SHARE * (within - n), n * n * (1 if y is None else ties(y))
    if y is not None and X.shape[1] and expected * ties(_equal_rows([X])) > bar:
        return True  # x often repeats with another label, so it may with the same one too
    halves = np.array_split(X, 2, axis=1) if X.shape[1] > 2 else []
    if halves and expected * ties(_equal_rows(halves[:1])) * ties(_equal_rows(halves[1:])) > bar:
        return True  # which allows for columns that depend on others in their half
    for column in X.T:  # as if the columns were independent of one another
        expected *= ties(column, on_a_grid=True)
        if expected <= bar:
            break
    return expected > bar
