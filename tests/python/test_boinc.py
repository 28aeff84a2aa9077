"""The worker in BOINC's standalone mode, and searches through a stand-in project."""

import json
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest
from boinc_project import Project
from conftest import BUILD, ROOT, SMALL, bars, program, shell, wait_for

WORKER = BUILD / "boinc/evoconv_worker"


@pytest.fixture
def project(in_scratch_folder):
    images, labels = bars(300)
    np.savez("bars.npz", x_train=images, y_train=labels)
    return Project("a project").create(BUILD / "evoconv")


@pytest.fixture
def generate(project):
    started = []

    def start(run, *options):
        command = [BUILD / "evoconv", "boinc", "generate", project.root, "bars.npz", "--out", run, "--json", *options]
        started.append(subprocess.Popen([str(word) for word in (*command, *SMALL)], stdout=subprocess.PIPE))
        return started[-1]

    yield start
    for generator in started:
        generator.kill()
        generator.communicate()


def slot_for(project, work):
    """With the links by which the client gives files their logical names."""
    slot = Path(tempfile.mkdtemp(dir="."))
    places = {
        "job": project.download(work["name"]),
        "images": project.images(work),
        "result": project.upload(work["name"]),
    }
    for name, place in places.items():
        (slot / name).write_text(f"<soft_link>{place}</soft_link>\n")
    return slot


def train(project, work):
    """The library's ending takes two seconds, which need not be waited for."""
    slot = slot_for(project, work)
    log = slot / "stderr.txt"
    with subprocess.Popen([WORKER], cwd=slot) as worker:
        wait_for(lambda: log.exists() and "called boinc_finish(0)" in log.read_text(), pause=0.005)
        worker.kill()
    return project.upload(work["name"])


def volunteer_until_done(project, *generators):
    def step():
        if work := project.fetch():
            train(project, work)
            assert project.report(work["name"])
        return all(generator.poll() is not None for generator in generators)

    wait_for(step, pause=0.005)
    assert all(generator.returncode == 0 for generator in generators)
    return [json.load(generator.stdout) for generator in generators]


def test_every_strategy_searches_in_one_project_at_once(project, generate):
    strategies = ["exact", "exact-fast", "convneat", "layered"]
    generators = [generate(name, "--strategy", name, "--evaluations", 8) for name in strategies]
    for name, result in zip(strategies, volunteer_until_done(project, *generators), strict=True):
        assert (result["evaluations"], result["lost"]) == (8, 0)
        scored = program("eval", name, "bars.npz", "--split", "validation")
        assert result["validation_accuracy"] == scored["accuracy"] > 0.4


def test_a_killed_worker_goes_on_from_its_checkpoint(project, generate):
    generate("run", "--strategy", "exact", "--evaluations", 1, "--set", "exact.epochs=100000")
    work = wait_for(project.fetch)
    whole = train(project, work).read_bytes()
    project.upload(work["name"]).unlink()

    slot = slot_for(project, work)
    (slot / "init_data.xml").write_text("<app_init_data>\n<checkpoint_period>1</checkpoint_period>\n</app_init_data>\n")
    with subprocess.Popen([WORKER], cwd=slot) as worker:
        wait_for((slot / "checkpoint").exists)
        worker.kill()
    assert not project.upload(work["name"]).exists()
    shell(WORKER, cwd=slot)
    assert "Going on from image" in (slot / "stderr.txt").read_text()
    assert project.upload(work["name"]).read_bytes() == whole


def test_volunteers_get_training_images_alone(project, generate):
    generate("run", "--strategy", "exact", "--evaluations", 1)
    sent = project.images(wait_for(project.fetch)).read_bytes()
    splits = [line.rpartition(",")[2] for line in Path("run/split.csv").read_text().splitlines()[1:]]
    assert {"train", "validation", "test"} == set(splits)
    assert [image.tobytes() in sent for image in bars(300)[0]] == [split == "train" for split in splits]


def test_forged_missing_and_repeated_results_do_no_harm(project, generate):
    generator = generate("run", "--strategy", "exact", "--evaluations", 4)
    honest, swapped, noise, missing = (wait_for(project.fetch) for _ in range(4))
    shutil.copy(train(project, honest), project.upload(swapped["name"]))
    project.upload(noise["name"]).write_bytes(np.random.default_rng(0).bytes(500))
    for work in (swapped, noise, missing):
        assert project.validate(work["name"]) == 1
        project.assimilate(work["name"])  # even if a validator had let it pass
    for _ in range(3):
        assert project.report(honest["name"])
    project.assimilate("someone_elses_workunit")

    (result,) = volunteer_until_done(project, generator)
    assert (result["evaluations"], result["lost"]) == (4, 3)
    assert project.report(honest["name"])
    assert not [file for file in project.root.glob("evoconv/*/*/*")]


def test_a_fault_of_the_server_is_not_blamed_on_the_volunteer(project):
    (project.root / "config.xml").unlink()
    assert project.validate("evoconv_x") == 3


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_results_that_come_while_the_search_is_down_are_kept(project, generate, stop):
    search = ["--strategy", "exact", "--evaluations", 300, "--set", "boinc.queue=300", "--resume"]
    generator = generate("run", *search)
    wait_for(lambda: len(project.unsent()) == 300)
    first = project.fetch()
    train(project, first)
    project.report(first["name"])
    wait_for(lambda: Path("run/best.safetensors").exists())
    wait_for(
        lambda: shell(BUILD / "evoconv", "report", "run", "--out", "h.csv")
        and Path("h.csv").read_text().count("\n") > 1
    )
    generator.send_signal(stop)
    generator.wait()

    shelved = next(file for file in project.unsent() if file.name.split("_")[2] == "299")
    work = json.loads(shelved.read_text())
    train(project, work)
    project.report(work["name"])
    generator = generate("run", *search)
    wait_for(lambda: not list(project.root.glob("evoconv/*/inbox/*")))
    generator.terminate()
    assert json.load(generator.stdout)["evaluations"] == 2
    assert len(project.unsent()) == 299


def test_the_time_ends_with_a_model_even_if_nobody_volunteers(project, generate):
    result = json.load(generate("run", "--strategy", "exact", "--time", "1s").stdout)
    assert result["stopped_by"] == "time"
    assert result["lost"] > 0
    assert Path(result["model"]).exists()


def test_a_queue_that_cannot_be_filled_is_an_error(project):
    (project.root / "bin/create_work").write_text("#!/bin/sh\necho 'app not found' >&2\nexit 1\n")
    command = [BUILD / "evoconv", "boinc", "generate", project.root, "bars.npz", "--strategy", "exact", "--time", "1h"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert "create_work failed: app not found" in done.stderr


def test_the_worker_links_only_what_training_needs():
    assert not [name for name in ("sqlite", "curl", "jpeg", "mpi", "cuda", "onnx") if name in shell("ldd", WORKER)]


def test_the_real_client_fetches_runs_and_reports(project):
    client = BUILD / "boinc-client/usr/bin/boinc"
    alone = ["unshare", "--net", "--map-root-user"]
    if not client.exists() or subprocess.run([*alone, "true"], check=False).returncode != 0:
        pytest.skip("needs Debian's client, and a network namespace to run it in")
    search = ["bars.npz", "--strategy", "exact", "--evaluations", 3, "--json"]
    output = shell(
        *alone, sys.executable, Path(__file__).with_name("boinc_client.py"), BUILD / "evoconv", client, *search
    )
    result = json.loads(output)
    assert (result["evaluations"], result["lost"]) == (3, 0)


def test_a_simulated_crowd_gets_no_forgery_counted():
    """The program fails unless it saw forgeries, refused them all, and stored each result once."""
    options = ["--volunteers", 600, "--turnaround", 0.5, "--seconds", 6]
    output = shell(BUILD / "bench/evoconv_volunteers", ROOT / "bench/networks/young.json", ".", *options)
    assert "the validator passed 0 forgeries" in output


def test_the_final_training_does_not_wait_for_slow_volunteers(project, generate):
    generator = generate("run", "--strategy", "exact-fast", "--time", "8s", "--set", "boinc.queue=3")
    work = wait_for(project.fetch)
    train(project, work)
    project.report(work["name"])
    assert generator.wait() == 0
    shell(BUILD / "evoconv", "report", "run", "--out", "history.csv")
    assert ",final," in Path("history.csv").read_text()
