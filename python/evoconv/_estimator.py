import math
import tempfile
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ._commands import search


class Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A search as a scikit-learn estimator. After `fit`, `model_` is the model and `result_` the search's fields.

    X is N x H x W, N x H x W x C or N x C x H x W. Flat rows are images of `image_shape`, or else squares if they can
    be and single rows if not. `fit` holds out validation images, but no test images.
    """

    def __init__(
        self,
        time: float | str | None = None,
        *,
        evaluations: int | None = None,
        strategy: str = "layered",
        max_weights: int | None = None,
        max_macs: int | None = None,
        max_ram: int | str | None = None,
        max_flash: int | str | None = None,
        metric: str | None = None,
        image_shape: tuple[int, ...] | None = None,
        threads: int | None = None,
        random_state: Any = 0,
        settings: dict[str, Any] | None = None,
    ) -> None:
        self.time = time
        self.evaluations = evaluations
        self.strategy = strategy
        self.max_weights = max_weights
        self.max_macs = max_macs
        self.max_ram = max_ram
        self.max_flash = max_flash
        self.metric = metric
        self.image_shape = image_shape
        self.threads = threads
        self.random_state = random_state
        self.settings = settings

    def fit(self, X: ArrayLike, y: ArrayLike) -> "Classifier":
        pixels, labels = validate_data(self, X, y, allow_nd=True, ensure_min_samples=2)
        check_classification_targets(labels)
        self.classes_, places = np.unique(labels, return_inverse=True)
        names = [str(label) for label in self.classes_.tolist()]
        options = self.get_params()
        del options["image_shape"], options["random_state"]
        options["seed"] = check_random_state(self.random_state).randint(2**31 - 1)
        # Without a clock, the same seed can give the same model.
        options["ordered"] = self.evaluations is not None and self.time is None
        with tempfile.TemporaryDirectory() as folder:
            run = search((self._images(pixels), np.array(names)[places]), test="none", out=folder, **options)
        self.model_ = run.best
        self.result_ = {key: value for key, value in run.result.items() if key not in ("model", "report", "front")}
        columns = {name: column for column, name in enumerate(run.best.info["classes"])}
        self._columns = [columns[name] for name in names]
        return self

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        check_is_fitted(self)
        pixels = validate_data(self, X, reset=False, allow_nd=True)
        rows = self.model_.predict_proba(self._images(pixels), threads=self.threads)[:, self._columns].astype(
            np.float64
        )
        return np.asarray(rows / rows.sum(1, keepdims=True))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        places = self.predict_proba(X).argmax(1)
        return np.asarray(self.classes_[places])

    def _images(self, pixels: NDArray[Any]) -> NDArray[Any]:
        if pixels.ndim != 2:
            return pixels
        side = math.isqrt(pixels.shape[1])
        shape = self.image_shape or ((side, side) if side * side == pixels.shape[1] else (1, pixels.shape[1]))
        return pixels.reshape(len(pixels), *shape)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        tags.non_deterministic = self.evaluations is None or self.time is not None
        return tags
