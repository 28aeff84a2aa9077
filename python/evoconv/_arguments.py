"""From what Python callers pass to what the library takes."""

import logging
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

PathLike: TypeAlias = str | os.PathLike[str]
Data: TypeAlias = PathLike | tuple[ArrayLike, ArrayLike]
CoreData: TypeAlias = PathLike | tuple[NDArray[Any], list[str]] | None
CoreSettings: TypeAlias = tuple[PathLike | None, list[str]]

_DATA_OPTIONS = {"size", "crop", "grey", "labels", "group_by"}
_LOG = logging.getLogger("evoconv")


@dataclass(frozen=True)
class Progress:
    """Where a search or a training stands."""

    seconds: float
    time_limit: float | None
    evaluations: int
    validation_accuracy: float | None
    weights: int


@dataclass(frozen=True)
class Listener:
    """Passes the library's notes to the `evoconv` logger, and its progress to a callback."""

    callback: Callable[[Progress], object] | None = None

    def note(self, text: str) -> None:
        _LOG.log(logging.WARNING if text.startswith(("Warning", "Skipped")) else logging.INFO, "%s", text)

    def progress(self, *fields: Any) -> None:
        if self.callback:
            self.callback(Progress(*fields))


def pixels_of(images: ArrayLike) -> NDArray[Any]:
    array = np.asarray(images)
    if array.dtype.kind not in "buif":
        raise TypeError(f"images must be integers or floats, not {array.dtype}")
    return np.ascontiguousarray(array, np.float32 if array.dtype.kind == "b" else array.dtype.newbyteorder("="))


def labels_of(labels: ArrayLike) -> NDArray[Any]:
    """One for each image, from a list, a column or one-hot rows. Whole floats become integers."""
    array = np.asarray(labels)
    if array.ndim == 2 and array.shape[1] > 1 and np.isin(array, (0, 1)).all() and (array.sum(1) == 1).all():
        array = array.argmax(1)
    if array.ndim == 0 or array.size != len(array):
        raise ValueError(f"labels must be one for each image, or one-hot; these have the shape {array.shape}")
    if array.dtype.kind == "f" and not (np.isfinite(array) & (array == np.floor(array))).all():
        raise ValueError("labels must be whole numbers or text")
    return array.reshape(-1).astype({"f": np.int64, "S": str}.get(array.dtype.kind, array.dtype))


def core_data(*splits: Data | None) -> list[CoreData]:
    return [
        (pixels_of(data[0]), [str(label) for label in labels_of(data[1]).tolist()])
        if isinstance(data, tuple | list)
        else data
        for data in splits
    ]


def core_settings(options: Mapping[str, Any]) -> CoreSettings:
    """Keyword options are those of the command line; `settings` holds any others by their dotted keys."""
    named = {f"data.{key}" if key in _DATA_OPTIONS else key: value for key, value in options.items()}
    config = named.pop("config", None)
    named |= named.pop("settings", None) or {}
    return config, [f"{key}={_spelled(key, value)}" for key, value in named.items() if value is not None]


def _spelled(key: str, value: object) -> str:
    if isinstance(value, tuple | list):
        return ("x" if key == "data.size" else ",").join(map(str, value))
    return str(value).lower() if isinstance(value, bool | np.bool_) else str(value)
