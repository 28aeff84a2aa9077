"""Generates labelled images for a reader. Usage: inputs.py LAYOUT SIDE CHANNELS CLASSES COUNT FOLDER"""

import gzip
import shutil
import struct
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Bytes = NDArray[np.uint8]
Labels = NDArray[np.int64]


def generate(side: int, channels: int, classes: int, count: int) -> tuple[Bytes, Labels]:
    """Each class has a coarse pattern. Coarse noise keeps its images apart, and fine noise hinders compression."""
    random = np.random.default_rng(0)
    labels = random.permutation(count) % classes
    patterns = random.integers(0, 100, (classes, 8, 8, channels), np.uint8)
    coarse = patterns[labels] + random.integers(0, 140, (count, 8, 8, channels), np.uint8)
    cells = np.arange(side) * 8 // side
    images = np.ascontiguousarray(coarse[:, cells][:, :, cells])
    images += random.integers(0, 16, images.shape, np.uint8)
    return images, labels


def write_idx(file: Path, array: Bytes) -> None:
    header = struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape)
    file.write_bytes(gzip.compress(header + array.tobytes(), 1))


def write_files(folder: Path, names: list[str], images: Bytes) -> None:
    for name, image in zip(names, images, strict=True):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image.squeeze()).save(folder / name)


def write(layout: str, images: Bytes, labels: Labels, folder: Path) -> None:
    match layout:
        case "npy" | "float npy":
            np.save(folder / "images.npy", images if layout == "npy" else images / np.float32(255))
            np.save(folder / "labels.npy", labels)
        case "npz":
            np.savez_compressed(folder / "data.npz", images=images, labels=labels)
        case "IDX":
            write_idx(folder / "train-images-idx3-ubyte.gz", images)
            write_idx(folder / "train-labels-idx1-ubyte.gz", labels.astype(np.uint8))
        case "CIFAR" | "pixel rows":
            rows = np.column_stack([labels.astype(np.uint8), images.transpose(0, 3, 1, 2).reshape(len(images), -1)])
            rows.tofile(folder / "train.bin") if layout == "CIFAR" else np.savetxt(
                folder / "train.csv", rows, "%d", ","
            )
        case "JPEG" | "PNG" | "TIFF":
            write_files(folder, [f"{label}/{i}.{layout.lower()}" for i, label in enumerate(labels)], images)
        case "labels table":
            write_files(folder, [f"images/{i}.jpg" for i in range(len(labels))], images)
            rows_of_text = (f"{i}.jpg,{label}\n" for i, label in enumerate(labels))
            (folder / "labels.csv").write_text("file,label\n" + "".join(rows_of_text))
        case "zip" | "tar.gz":
            write("JPEG", images, labels, folder / "loose")
            shutil.make_archive(str(folder / "data"), "zip" if layout == "zip" else "gztar", folder / "loose")
            shutil.rmtree(folder / "loose")
        case _:
            raise ValueError(f"unknown layout {layout}")


if __name__ == "__main__":
    write(sys.argv[1], *generate(*map(int, sys.argv[2:6])), Path(sys.argv[6]))
