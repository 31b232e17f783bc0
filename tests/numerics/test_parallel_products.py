"""Products with the rows: their values, and their bits for any number of threads."""

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from fpca.numerics import parallel


@pytest.mark.parametrize(("n", "d"), [(0, 3), (1, 1), (700, 40), (1300, 900), (70, 9000)])
@pytest.mark.parametrize("columns", [(), (0,), (1,), (3,), (70,)], ids=str)
def test_products_are_numpys(n, d, columns):
    rng = np.random.default_rng(0)
    X, W, G = (rng.standard_normal(shape) for shape in [(n, d), (d, *columns), (n, *columns)])
    np.testing.assert_allclose(parallel.times(X, W), X @ W, atol=1e-10, strict=True)
    np.testing.assert_allclose(parallel.transposed_times(X, G), X.T @ G, atol=1e-10, strict=True)


def test_no_bit_depends_on_the_number_of_threads():
    rng = np.random.default_rng(0)
    X, W = rng.standard_normal((3000, 700), np.float32), rng.standard_normal((700, 2))

    def products(threads):
        with threadpool_limits(threads):
            Z = parallel.times(X, W)
            return Z, parallel.transposed_times(X, Z), parallel.scatter_times(X, Z[:, 0], W[:, 0])

    for one, three in zip(products(1), products(3), strict=True):
        assert one.dtype == np.float32 and np.array_equal(one, three)


def test_blas_gets_its_threads_back_after_an_error():
    with threadpool_limits(2):
        before = threadpool_info()
        with pytest.raises(ZeroDivisionError):
            parallel.in_order(lambda item: 1 / item, [1, 0])
        assert threadpool_info() == before
