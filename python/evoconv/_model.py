import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arguments import Listener, PathLike, core_settings, pixels_of

Images = ArrayLike | PathLike | Sequence[PathLike]


def _files_in(images: Images) -> Sequence[PathLike]:
    """Empty if the images are an array."""
    paths = [images] if isinstance(images, str | os.PathLike) else images
    are_paths = isinstance(paths, list | tuple) and paths and isinstance(paths[0], str | os.PathLike)
    return cast(Sequence[PathLike], paths) if are_paths else []


class Model:
    """A trained classifier. It pickles, and any threads may use it at once.

    `classes` holds the labels as they were given, or for a loaded model integers if every class is named by one.
    """

    def __init__(self, source: PathLike | bytes, labels: ArrayLike | None = None) -> None:
        self._core = _core.Classifier.from_bytes(source) if isinstance(source, bytes) else _core.Classifier(source)
        self.info: dict[str, Any] = json.loads(self._core.describe())
        names: list[str] = self.info["classes"]
        given = {} if labels is None else {str(label): label for label in np.asarray(labels).tolist()}
        if not given and all(name.removeprefix("-").isdecimal() and str(int(name)) == name for name in names):
            given = {name: int(name) for name in names}
        self.classes: NDArray[Any] = np.array([given.get(name, name) for name in names])

    def predict_proba(self, images: Images, **options: Any) -> NDArray[np.float32]:
        """A row for each image, in the order of `classes`. Images are an array, a path, or a list of paths."""
        if files := _files_in(images):
            return self._rows(files, options, only_best=False)
        pixels = self._batch(pixels_of(cast(ArrayLike, images)))
        return self._core.predict_array(pixels, core_settings(options), Listener())

    def predict(self, images: Images, **options: Any) -> NDArray[Any]:
        """Each image's class."""
        if files := _files_in(images):
            return self.classes[self._rows(files, options, only_best=True)[:, 0].astype(np.intp)]
        return cast(NDArray[Any], self.classes[self.predict_proba(images, **options).argmax(1)])

    def predict_files(
        self, paths: Sequence[PathLike] | PathLike, **options: Any
    ) -> tuple[list[str], NDArray[np.float32]]:
        """The images that could be read in these files, folders and archives, with their probabilities."""
        listed = [paths] if isinstance(paths, str | os.PathLike) else paths
        return self._core.predict_paths(listed, sys.maxsize, False, core_settings(options), Listener())

    def export(self, file: PathLike, int8: bool | None = None) -> list[Path]:
        """Writes .onnx, .c, .safetensors, .dot or .svg, by the extension, and returns the files."""
        precision = None if int8 is None else "int8" if int8 else "float"
        return [
            Path(name)
            for name in json.loads(self._core.export_to(file, core_settings({"precision": precision})))["files"]
        ]

    def _rows(self, files: Sequence[PathLike], options: dict[str, Any], only_best: bool) -> NDArray[np.float32]:
        """Rows without names must line up with what was asked for."""
        names, rows = self._core.predict_paths(files, len(files), only_best, core_settings(options), Listener())
        if len(rows) < len(files) and (missed := {os.fspath(f) for f in files if Path(f).is_file()} - set(names)):
            raise _core.InputError(f"cannot read {min(missed)} as an image; predict_files passes over such files")
        return rows

    def _batch(self, pixels: NDArray[Any]) -> NDArray[Any]:
        """One image without a batch axis would be taken for many thin ones."""
        channels, height, width = self.info["input"]
        is_plane = pixels.ndim == 2 and pixels.shape[1] != height * width
        is_colour_image = (
            pixels.ndim == 3 and pixels.shape[1:] != (height, width) and pixels.shape[2] in (1, 3, channels)
        )
        if is_plane or is_colour_image:
            raise _core.InputError(
                f"images must be N x H x W or N x H x W x C, not {pixels.shape}; for one image, use image[None]"
            )
        return pixels.reshape(-1, height, width) if pixels.ndim == 2 else pixels

    def __reduce__(self) -> tuple[type["Model"], tuple[bytes, NDArray[Any]]]:
        return Model, (self._core.to_bytes(), self.classes)

    def __repr__(self) -> str:
        return (
            f"<evoconv.Model: {len(self.classes)} classes, input {self.info['input']}, {self.info['weights']} weights>"
        )
