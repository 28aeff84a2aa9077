import json
import os
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ.get("EVOCONV_BUILD", ROOT / "build"))
QUICK = dict(evaluations=1, max_weights=2000, settings={"layered.training.batch": 16, "layered.front_share": 0})
SMALL = [
    *("--max-weights", 3000, "--set", "exact.population=5", "--set", "convneat.population=4"),
    *("--set", "convneat.epochs=1", "--set", "layered.candidate_images=300", "--set", "layered.epochs=2"),
    *("--set", "layered.front_share=0", "--set", "exact.final_epochs=2"),
]


def shell(*command, cwd=None):
    done = subprocess.run([str(word) for word in command], cwd=cwd, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def program(*arguments):
    return json.loads(shell(BUILD / "evoconv", *arguments, "--json"))


def wait_for(condition, pause=0.02):
    give_up = time.monotonic() + 120
    while not (value := condition()):
        assert time.monotonic() < give_up
        time.sleep(pause)
    return value


def bars(count, classes=3, seed=0, shape=(12, 16)):
    """Noise, in which class k has a bright row or column."""
    labels = np.arange(count) % classes
    images = np.random.default_rng(seed).integers(0, 128, (count, *shape), np.uint8)
    for image, label in zip(images, labels, strict=True):
        (image if label % 2 else image.swapaxes(0, 1))[(1 + label // 2 * 3) % 12] += 127
    return images, labels


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def random_models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    shell(BUILD / "tests/evoconv_random_models", folder)
    return folder
