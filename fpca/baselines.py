"""The methods that Filtered PCA is compared with.

Each class gives its printed name in `label`, and says in `csq` whether it is a CSQ method.
"""

from fpca.estimators.baselines.adamw import AdamW
from fpca.estimators.baselines.boosting import Boosting
from fpca.estimators.baselines.hermite import Hermite
from fpca.estimators.baselines.inverse_regression import PHD, SAVE, SIR
from fpca.estimators.baselines.kernel import Kernel, Ridge
from fpca.estimators.baselines.lbfgs import LBFGS
from fpca.estimators.baselines.leap import Leap
from fpca.estimators.baselines.online_sgd import OnlineSGD, ReusedSGD
from fpca.estimators.baselines.perceptron import Perceptron
from fpca.estimators.baselines.rfm import RFM

__all__ = [
    "LBFGS",
    "PHD",
    "RFM",
    "SAVE",
    "SIR",
    "AdamW",
    "Boosting",
    "Hermite",
    "Kernel",
    "Leap",
    "OnlineSGD",
    "Perceptron",
    "ReusedSGD",
    "Ridge",
]
