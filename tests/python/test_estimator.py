import numpy as np
from conftest import QUICK, bars
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import evoconv


@parametrize_with_checks([evoconv.Classifier(threads=1, **QUICK)])
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


def test_it_works_in_a_pipeline_under_cross_validation():
    images, labels = bars(240)
    pipeline = make_pipeline(StandardScaler(), evoconv.Classifier(image_shape=(12, 16), **QUICK))
    assert cross_val_score(pipeline, images.reshape(240, -1), labels, cv=2).min() > 0.9


def test_columns_follow_classes_and_no_test_images_are_held_out():
    images, labels = bars(200)
    names = np.array(["10", "9", "2"])[labels]
    fitted = clone(evoconv.Classifier(**QUICK)).fit(images, names)
    assert fitted.score(images, names) > 0.9
    assert fitted.classes_.tolist() == ["10", "2", "9"]
    assert fitted.result_["test_accuracy"] is None
