"""An estimator that notes each fit, and misbehaves at n when the file `ACTION-n` exists.

A fit that only repeats a stored one, as a witness, is noted apart.
"""

import os
import signal
import time
import traceback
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
        is_witness = any(
            frame.filename.endswith("witness.py") for frame in traceback.extract_stack()
        )
        log = Path(self.home, "witnesses.log" if is_witness else "fits.log")
        blas = max(one["num_threads"] for one in threadpool_info() if one["user_api"] == "blas")
        with parallel.own_threads() as threads, log.open("a") as file:
            print(self.random_state, len(y), os.getpid(), threads, blas, file=file)

        def told_to(action):
            return not is_witness and os.path.exists(f"{self.home}/{action}-{len(y)}")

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
