"""Evolves small convolutional networks that classify images."""

from typing import TYPE_CHECKING, Any

from ._arguments import Progress
from ._commands import Run, evaluate, inspect, load, report, resume, search, train
from ._core import Error, InputError, version
from ._model import Model

if TYPE_CHECKING:
    from ._estimator import Classifier as Classifier

__version__ = version()
__all__ = [
    "Error",
    "InputError",
    "Model",
    "Progress",
    "Run",
    "evaluate",
    "inspect",
    "load",
    "report",
    "resume",
    "search",
    "train",
]


def __getattr__(name: str) -> Any:
    # scikit-learn takes a second to import, and only the estimator needs it.
    if name == "Classifier":
        from ._estimator import Classifier

        return Classifier
    raise AttributeError(f"module 'evoconv' has no attribute {name!r}")
