import os
import pickle
import signal
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from conftest import BUILD, QUICK, ROOT, bars, program, shell
from PIL import Image

import evoconv


def write_photos(count=90):
    for i, (image, label) in enumerate(zip(*bars(count), strict=True)):
        Path(f"photos/class {label}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(f"photos/class {label}/{i}.png")


def test_python_and_the_program_give_the_same_answers():
    write_photos()
    run = evoconv.search("photos", **QUICK)
    names, rows = pickle.loads(pickle.dumps(run.best)).predict_files("photos")
    answers = program("predict", run.path, "photos")
    assert names == [answer["path"] for answer in answers]
    np.testing.assert_allclose(rows.max(1), [answer["confidence"] for answer in answers])
    np.testing.assert_array_equal(run.best.predict_proba("photos"), rows)
    assert list(evoconv.load(run.path).predict(names)) == [answer["class"] for answer in answers]
    assert evoconv.evaluate(run.path, "photos")["accuracy"] == run.result["test_accuracy"]
    assert evoconv.evaluate(run.path, population=True) == program("eval", run.path, "--population")
    assert evoconv.inspect("photos")["classes"] == list(run.best.classes)
    assert Path(evoconv.report([run.path], out="r.html")["report"]).exists()
    assert evoconv.train(run.path, "photos", out="more.safetensors", epochs=1).best.info == run.best.info
    Path("photos/cut.png").touch()
    with pytest.raises(evoconv.InputError, match="cut.png"):
        run.best.predict([*names, "photos/cut.png"])


def test_every_layout_and_type_of_array_gives_the_same_answers():
    images, labels = bars(200, shape=(12, 16, 3))
    model = evoconv.search((images, labels * 5 + 1), **QUICK).best
    assert (model.predict(images) == labels * 5 + 1).mean() > 0.9
    expected = model.predict_proba(images)
    for other in images.transpose(0, 3, 1, 2), images.astype(">f4"), images.astype(np.int64), list(images):
        np.testing.assert_array_equal(model.predict_proba(other), expected)
    assert model.predict(images[:0]).shape == (0,)
    with pytest.raises(evoconv.InputError, match="fitted on values from 0 to 255"):
        model.predict(images / 255)
    with pytest.raises(evoconv.InputError, match=r"image\[None\]"):
        model.predict(images[0])


@pytest.mark.parametrize(
    "names", [["1", "10", "2"], ["猫", "b", "a"], [-1, 7, 3], np.array([4, 5, 6], object), np.eye(3)]
)
def test_labels_come_back_as_they_were_given(names):
    images, labels = bars(150)
    model = evoconv.search((images, np.array(names)[labels]), **QUICK).best
    assert model.predict(images[:3]).tolist() == ([0, 1, 2] if np.ndim(names) == 2 else list(names))


def test_bad_input_is_named():
    images, labels = bars(30)
    with pytest.raises(ValueError, match="30 images, but 29 labels"):
        evoconv.search((images, labels[1:]))
    with pytest.raises(ValueError, match="did you mean 'max_weights'"):
        evoconv.search((images, labels), max_weight=5)
    with pytest.raises(TypeError, match="integers or floats"):
        evoconv.search((images.astype(str), labels))


def test_other_threads_run_and_ctrl_c_leaves_a_run_that_resumes():
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job starts with it ignored
    begun = threading.Event()
    thread = threading.Thread(target=lambda: begun.wait() and os.kill(os.getpid(), signal.SIGINT))
    thread.start()
    with pytest.raises(KeyboardInterrupt):
        evoconv.search(
            bars(100), strategy="exact", time="9m", out="run", progress=lambda now: now.evaluations and begun.set()
        )
    thread.join()
    stopped = evoconv.inspect("run")
    assert stopped["stopped_by"] == "interrupt"
    assert evoconv.resume("run", bars(100), evaluations=9).result["evaluations"] > stopped["evaluations"]


def test_an_exception_in_a_callback_stops_the_search():
    with pytest.raises(ZeroDivisionError):
        evoconv.search(bars(100), time="9m", progress=lambda now: 1 / 0)


def test_the_python_example_runs():
    assert "ONNX Runtime agrees: True" in shell(sys.executable, ROOT / "examples/digits.py", "2s")


def test_another_cmake_project_links_the_installed_library_and_plugs_in_a_trainer():
    write_photos(300)
    shell("cmake", "--install", BUILD, "--prefix", "prefix")
    shell("cmake", "-S", ROOT / "examples/cpp", "-B", "mine", f"-DCMAKE_PREFIX_PATH={Path('prefix').resolve()}")
    shell("cmake", "--build", "mine")
    assert float(shell("mine/own_trainer", "photos").split()[0]) > 0.9
