"""The commands. Keyword options are those of the command line, such as time="5m" or max_weights=20_000."""

import json
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from . import _core
from ._arguments import Data, Listener, PathLike, Progress, core_data, core_settings, labels_of
from ._model import Model

OnProgress = Callable[[Progress], object] | None


@dataclass(frozen=True)
class Run:
    """What a search or a training gave."""

    best: Model
    front: list[Model]
    result: dict[str, Any]

    @property
    def path(self) -> Path:
        """The folder that holds the model."""
        return Path(self.result["model"]).parent


def _run_of(text: str, data: Data | None) -> Run:
    result = json.loads(text)
    if result is None:
        raise SystemExit(0)  # an MPI rank other than 0, whose work ends with the search
    labels = labels_of(data[1]) if isinstance(data, tuple | list) else None
    if labels is not None:
        labels = np.array(list(set(labels.tolist())), labels.dtype)  # each model would go through them all
    front = [Model(entry["model"], labels) for entry in result.get("front", [])]
    return Run(Model(result["model"], labels), front, result)


def load(path: PathLike) -> Model:
    """A model file, or a run's best model."""
    return Model(path)


def search(
    data: Data,
    *,
    validation: Data | None = None,
    test: Data | None = None,
    out: PathLike = "",
    start: PathLike = "",
    resume: bool = False,
    progress: OnProgress = None,
    **options: Any,
) -> Run:
    """Evolves and trains a network on a path, or on (images, labels). `start` is the command line's --from."""
    splits = core_data(data, validation, test)
    return _run_of(_core.search(splits, out, start, resume, core_settings(options), Listener(progress)), data)


def resume(
    run: PathLike,
    data: Data | None = None,
    *,
    validation: Data | None = None,
    test: Data | None = None,
    progress: OnProgress = None,
    **options: Any,
) -> Run:
    """Continues a stopped run, or adds `time` or `evaluations` to a finished one. Arrays must be given again."""
    return _run_of(
        _core.resume(run, core_data(data, validation, test), core_settings(options), Listener(progress)), data
    )


def train(
    model: PathLike,
    data: Data,
    *,
    out: PathLike,
    validation: Data | None = None,
    test: Data | None = None,
    from_scratch: bool = False,
    progress: OnProgress = None,
    **options: Any,
) -> Run:
    """Trains a model further, or anew, into a new file."""
    splits = core_data(data, validation, test)
    return _run_of(
        _core.train(os.fspath(model), splits, out, from_scratch, core_settings(options), Listener(progress)), data
    )


def evaluate(
    model: PathLike, data: PathLike = "", *, split: str = "", population: bool = False, **options: Any
) -> dict[str, Any]:
    """The fields of `evoconv eval`. `population` scores each member of a run's last one, on the run's own data."""
    text = _core.evaluate(os.fspath(model), os.fspath(data), split, population, core_settings(options), Listener())
    return dict(json.loads(text))


def inspect(path: PathLike, **options: Any) -> dict[str, Any]:
    """The fields of `evoconv inspect`, of data, a model or a run."""
    return dict(json.loads(_core.inspect(path, core_settings(options), Listener())))


def report(runs: Sequence[PathLike] | PathLike, *, out: PathLike = "") -> dict[str, Any]:
    """Writes a report on one run or a comparison of several, and returns the fields of `evoconv report`."""
    return dict(json.loads(_core.report([runs] if isinstance(runs, str | os.PathLike) else runs, out)))
