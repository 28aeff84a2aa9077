"""Evolves a classifier for scikit-learn's 8x8 digits, and runs its ONNX export. Usage: digits.py [TIME]"""

import sys

import numpy as np
import onnxruntime
from sklearn.datasets import load_digits

import evoconv

digits = load_digits()
images = (digits.images * 15).astype(np.uint8)

run = evoconv.search((images, digits.target), time=sys.argv[1] if sys.argv[1:] else "20s", max_weights=3000)
print(f"{run.best}: {run.result['test_accuracy']:.1%} on the test images; see {run.result['report']}")

run.best.export("digits.onnx")
session = onnxruntime.InferenceSession("digits.onnx")
(probabilities,) = session.run(None, {"images": images[:, None] / np.float32(255)})
print("ONNX Runtime agrees:", np.allclose(probabilities, run.best.predict_proba(images), atol=1e-4))
