"""The reports in a real browser."""

import html
import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import bars

import evoconv

# The report has no script of its own, so a frame around it does the looking.
FRAME = """<iframe src="%s" width="%d" height="900" onload="
  const page = this.contentDocument, all = (selector) => [...page.querySelectorAll(selector)];
  document.title = JSON.stringify({
    overflows: page.documentElement.scrollWidth > page.documentElement.clientWidth,
    drawn: all('svg').map((svg) => svg.getBBox().width > 50 && svg.getBoundingClientRect().height > 10),
    images: all('img').map((image) => image.naturalWidth > 0),
    injected: all('script, u').length, text: page.body.innerText})"></iframe>"""


def look_at(report, width):
    Path("frame.html").write_text(FRAME % (report, width))
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server"]
    options = [
        "--headless",
        "--no-sandbox",
        "--user-data-dir=profile",
        "--allow-file-access-from-files",
        "--enable-logging=stderr",
    ]
    done = subprocess.run(
        ["chromium", *offline, *options, "--dump-dom", Path("frame.html").resolve().as_uri()],
        capture_output=True,
        text=True,
        check=True,
        timeout=120,
    )
    assert "CONSOLE" not in done.stderr
    page = json.loads(html.unescape(re.search("<title>(.*)</title>", done.stdout)[1]))
    assert not page["overflows"] and page["injected"] == 0
    assert all(page["drawn"]) and all(page["images"])
    assert not re.search(r"\b(nan|inf)\b", re.sub(r"base64,[^\"]*", "", Path(report).read_text()))
    return page


@pytest.mark.parametrize(
    ("strategy", "classes", "width"), [("layered", 100, 1280), ("exact", 2, 375), ("convneat", 100, 375)]
)
def test_a_run_draws_without_errors(strategy, classes, width):
    images, labels = bars(600, classes)
    names = np.char.add("<u>", labels.astype(str))
    settings = {"layered.candidate_images": 500, "layered.epochs": 2, "convneat.population": 2, "convneat.epochs": 1}
    run = evoconv.search((images, names), strategy=strategy, evaluations=8, settings=settings)
    page = look_at(run.result["report"], width)
    assert len(page["drawn"]) >= 9 and len(page["images"]) >= 20
    assert f"{run.result['test_accuracy']:.2%}" in page["text"] and "<u>1" in page["text"]


def test_a_comparison_draws_without_errors():
    runs = [evoconv.search(bars(100), strategy="exact", evaluations=3, seed=seed).path for seed in (0, 1)]
    page = look_at(evoconv.report(runs)["report"], 375)
    assert len(page["drawn"]) == 2 and "±" in page["text"]
