"""Times prediction beside ONNX Runtime on the same model and cores. Usage: predicting.py MODEL..."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from PIL import Image

import evoconv

EVOCONV = Path(__file__).resolve().parents[1] / "build/evoconv"
IMAGES = 50_000
PEER_PART = 10


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    elapsed = time.perf_counter() - start
    time.sleep(0.1)  # idle threads spin for a while, and would slow the next one
    return elapsed


def command(model: str, images: Path) -> None:
    subprocess.run([EVOCONV, "predict", model, images], check=True, stdout=subprocess.DEVNULL)


def runtime(session: onnxruntime.InferenceSession, floats: NDArray[np.float32], batch: int) -> None:
    for first in range(0, len(floats), batch):
        session.run(None, {"images": floats[first : first + batch]})


def compare(path: str, scratch: Path) -> None:
    model = evoconv.load(path)
    channels, height, width = model.info["input"]
    images = np.random.default_rng(0).integers(0, 256, (IMAGES, height, width, channels), np.uint8)
    np.save(scratch / "images.npy", images)
    Image.fromarray(images[0].squeeze()).save(scratch / "one.png")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = os.cpu_count()
    session = onnxruntime.InferenceSession(model.export(scratch / "model.onnx", int8=False)[0], options)
    # The runtime gets its input ready made, and the batch size that suits it best.
    floats = np.ascontiguousarray(images.transpose(0, 3, 1, 2), np.float32)
    floats /= 255
    actions: list[Callable[[], object]] = [
        partial(command, path, scratch / "images.npy"),
        partial(model.predict_proba, images),
        *(partial(runtime, session, floats[: IMAGES // PEER_PART], batch) for batch in (8, 16, 32, 128)),
    ]
    rounds = [[seconds(action) for action in actions] for _ in range(3)]
    program, package, *peers = (IMAGES / statistics.median(column) for column in zip(*rounds, strict=True))
    peer = max(peers) / PEER_PART
    one = statistics.median(seconds(partial(command, path, scratch / "one.png")) for _ in range(9))
    print(
        f"| {model.info['strategy']}, {model.info['weights']:,} weights | {program:,.0f} ({program / peer:.1f}×)"
        f" | {package:,.0f} ({package / peer:.1f}×) | {peer:,.0f} | {1000 * one:.0f} ms |"
    )


if __name__ == "__main__":
    print("| Model | Command line | Python | ONNX Runtime | One image |\n| --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        for argument in sys.argv[1:]:
            compare(argument, Path(folder))
