import json
import re
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from conftest import QUICK, bars, program, shell
from PIL import Image

import evoconv

STRICT = "-std=c99 -Wall -Wextra -pedantic -Wshadow -Werror".split()
CORTEX = "arm-none-eabi-gcc -mcpu=cortex-m4 -mthumb -nostartfiles".split()


def noise(model, count):
    channels, *size = model.info["input"]
    return np.random.default_rng(1).integers(0, 256, (count, *size, channels), np.uint8)


def run_onnx(model, images, int8):
    (file,) = model.export("model.onnx", int8=int8)
    onnx.checker.check_model(file, full_check=True)
    return onnxruntime.InferenceSession(file).run(None, {"images": images.transpose(0, 3, 1, 2) / np.float32(255)})[0]


def run_c(model, images, int8):
    """The example's names and scores. Its reader is bent to take any number of channels as a PPM."""
    Path("net_example.c").unlink(missing_ok=True)
    model.export("net.c", int8=int8)
    example = Path("net_example.c")
    example.write_text(example.read_text().replace("'6' ? 3", f"'6' ? {images.shape[3]}"))
    shell(
        "cc", *STRICT, "-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all", example, "net.c", "-o", "net"
    )
    for i, image in enumerate(images):
        Path(f"{i}.ppm").write_bytes(b"P6\n# noise\n%d %d\n255\n" % image.shape[1::-1] + image.tobytes())
    rows = [line.split("\t") for line in shell("./net", *(f"{i}.ppm" for i in range(len(images)))).splitlines()]
    return [row[0] for row in rows], np.array([row[1:] for row in rows], float)


def check_exports(model, images):
    expected = model.predict_proba(images)
    np.testing.assert_allclose(run_onnx(model, images, False), expected, atol=1e-4)
    names, scores = run_c(model, images, False)
    np.testing.assert_allclose(scores, expected, atol=1e-4)
    assert names == [str(model.classes[best]) for best in scores.argmax(1)]
    # A value near the middle of two bytes may round either way, so only most images agree closely.
    rounded = model.predict_proba(images, precision="int8")
    assert np.median(abs(rounded - expected)) < 0.02
    for scores in run_onnx(model, images, True), run_c(model, images, True)[1]:
        assert np.median(abs(scores - rounded).max(1)) < 2e-3


@pytest.mark.parametrize("seed", range(24))
def test_random_networks_agree_with_predict(random_models, seed):
    model = evoconv.load(random_models / f"{seed}.safetensors")
    check_exports(model, noise(model, 21))


@pytest.mark.parametrize("strategy", ["layered", "exact", "exact-fast", "convneat"])
def test_searched_networks_agree_with_predict(strategy):
    settings = {"exact.pooling": True, "exact.population": 2, "convneat.population": 2, "layered.candidate_images": 500}
    model = evoconv.search(
        bars(300, shape=(12, 16, 3)), strategy=strategy, evaluations=12, max_weights=9000, settings=settings
    ).best
    check_exports(model, bars(21, seed=1, shape=(12, 16, 3))[0])


@pytest.mark.parametrize("options", [dict(grey=True), dict(crop=(2, 1, 13, 10), size=(8, 8))])
def test_the_c_example_agrees_from_a_photo_of_another_size(options):
    model = evoconv.search(bars(200, shape=(12, 16, 3)), **QUICK, **options).best
    photo = np.array(Image.fromarray(bars(1, shape=(12, 16, 3))[0][0]).resize((203, 117)))
    Image.fromarray(photo).save("photo.png")
    np.testing.assert_allclose(run_c(model, photo[None], False)[1], model.predict_proba("photo.png"), atol=1e-4)
    metadata = {entry.key: json.loads(entry.value) for entry in onnx.load(model.export("m.onnx")[0]).metadata_props}
    assert metadata["classes"] == ["0", "1", "2"]
    assert metadata["preprocessing"]["size"] == model.info["input"][1:]


def test_onnx_folds_batch_norm_into_filters():
    model = evoconv.search(bars(100), **QUICK).best
    types = [node.op_type for node in onnx.load(model.export("m.onnx")[0]).graph.node]
    assert types.count("Add") == 1  # the standardisation
    assert "BatchNormalization" not in types


@pytest.mark.parametrize("optimisation", ["-Os", "-O2"])
@pytest.mark.parametrize("strategy", ["layered", "exact-fast"])
def test_int8_fits_its_figures_and_passes_its_self_test_on_a_cortex_m4(strategy, optimisation):
    run = evoconv.search(
        bars(200),
        strategy=strategy,
        evaluations=4,
        max_ram="3KiB",
        max_flash="20KiB",
        settings={"layered.candidate_images": 500},
    )
    figures = program("inspect", run.path / "best.safetensors")
    assert run.result["int8_scores"] and figures["ram_bytes"] <= 3072 and figures["flash_bytes"] <= 20480
    assert program("export", run.path, "--out", "net.c")["int8"]
    board = Path(__file__).parent / "cortex_m4"
    shell(*CORTEX, *STRICT, optimisation, "-I.", "-T", board / "board.ld", board / "main.c", "net.c", "-o", "net.elf")
    text, data, bss = map(int, shell("arm-none-eabi-size", "net.elf").splitlines()[1].split()[:3])
    said = shell(
        "sh", "-c", "timeout 60 qemu-system-arm -M mps2-an386 -nographic -semihosting -kernel net.elf 2>&1 </dev/null"
    )
    stack = int(re.fullmatch(r"passed (\d+)\n", said)[1])
    assert 0.85 * figures["flash_bytes"] < text + data <= figures["flash_bytes"]
    assert 0.7 * figures["ram_bytes"] < data + bss + stack <= figures["ram_bytes"]


def test_export_spares_the_users_files():
    model = evoconv.search(bars(100), **QUICK).best
    Path("mine.h").write_text("my header")
    with pytest.raises(evoconv.InputError, match="did not write it"):
        model.export("mine.c")
    assert len(model.export("9 lives.c")) == 3
    shell("cc", *STRICT, "9 lives.c", "9 lives_example.c")
    assert shell("./a.out") == "the self-test passed\n"
    assert len(model.export("9 lives.c", int8=True)) == 2
    with pytest.raises(evoconv.InputError, match="must end in"):
        model.export("model.tflite")
