"""An estimator that notes each fit, and misbehaves at n when the file `ACTION-n` exists."""

import os
import posix
import signal
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
from sklearn.base import BaseEstimator
from threadpoolctl import threadpool_info

from fpca.numerics import parallel


class Spy(BaseEstimator):
    def __init__(self, home, rate, random_state=None):
        self.home, self.rate, self.random_state = home, rate, random_state

    def fit(self, X, y):
        blas = max(one["num_threads"] for one in threadpool_info() if one["user_api"] == "blas")
        with parallel.own_threads() as threads, open(Path(self.home, "fits.log"), "a") as log:
            print(self.random_state, len(y), os.getpid(), threads, blas, file=log)

        def told_to(action):
            # Not through `os`: these files steer a test, and must not count as the spy's inputs.
            return posix.access(f"{self.home}/{action}-{len(y)}", os.F_OK)

        # As scikit-learn's MLP does, it returns from an interrupt as though it had finished.
        with suppress(BaseException):
            while told_to("hold"):
                time.sleep(0.02)
        if told_to("fail"):
            raise ValueError("told to fail")
        if told_to("die"):
            os.kill(os.getpid(), signal.SIGKILL)
        self.components_ = np.linalg.eigh((X.T * np.abs(y) ** self.rate) @ X)[1][:, -2:].T
        return self
