"""The studies of the papers, at a scale that shows only that they run, resume and add up."""

import json
import re
import sys
from pathlib import Path
from statistics import mean
from xml.etree import ElementTree

import numpy as np
import pytest
from conftest import BUILD, ROOT, bars, program, shell

OUT = Path("runs/papers/tiny")


@pytest.fixture
def study():
    images, labels = bars(300)
    np.savez("bars.npz", images=images, labels=labels)

    def run(name, *options):
        script = ROOT / f"experiments/{name}.py"
        text = shell(sys.executable, script, "bars.npz", "--scale", "tiny", "--program", BUILD / "evoconv", *options)
        assert text == (OUT / f"{name.replace('_', '-')}.md").read_text()
        plots = re.findall(r"!\[.*\]\((.*)\)", text)
        assert plots and all(ElementTree.parse(OUT / plot).getroot().tag.endswith("svg") for plot in plots)
        assert not re.search(r"\b(nan|inf)\b", text)
        return text

    return run


def cells(text, first):
    """Of the first row that starts so."""
    return next(line for line in text.splitlines() if line.startswith(f"| {first} ")).strip("| ").split(" | ")


def test_the_search_types_are_averaged_over_their_populations(study):
    text = study("search_types")
    populations = [program("eval", OUT / f"exact/edge-pooling-{seed}", "--population") for seed in (0, 1)]
    error = mean(mean(one["test_loss"] for one in run["members"]) * run["test_images"] for run in populations)
    assert cells(text, "Edge, Pooling")[2].startswith(f"{error:.0f} ± ")
    assert cells(text, "add_node")[1] and len(cells(text, "add_node")) == 3


def test_retraining_starts_from_new_weights(study):
    study("inheritance", "--repeats", 1)
    losses = {
        json.loads(file.read_text())["result"]["test_loss"] for file in OUT.glob("exact/node-edge-0/retrained-1-*.json")
    }
    assert len(losses) == 2
    assert "inherit_weights = false" in (OUT / "exact/node-edge-uninherited-0/settings.toml").read_text()


def test_the_mutation_rates_resume_without_doing_anything_twice(study):
    first = study("mutation_rates")
    stores = {file: file.stat().st_mtime_ns for file in OUT.glob("convneat/*/store.sqlite")}
    assert len(stores) == 16
    lost = OUT / "convneat/80-20-0-30-0"
    assert "add_convolution = 0.8" in (lost / "settings.toml").read_text()
    lost.with_suffix(".json").unlink()
    del stores[lost / "store.sqlite"]
    again = study("mutation_rates", "--threads", 1)
    assert again.splitlines()[:-1] == first.splitlines()[:-1]
    assert stores == {file: file.stat().st_mtime_ns for file in stores}
