"""Small inputs for the readers' tests."""

import io
from collections import Counter

import numpy as np
from PIL import Image


def write(root, files):
    """Text files from strings, and a small image for each None."""
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            Image.new("RGB", (20, 10)).save(root / name, "JPEG")
        else:
            (root / name).write_text(content, encoding="utf-8")


def photos_in(root, folders, count=2):
    write(root, {f"{folder}/{i}.jpg": None for folder in folders for i in range(count)})
    return root


def scene(seed, size=(160, 120)):
    """Blobs at several scales, as a photo has."""
    random = np.random.default_rng(seed)
    layers = [
        Image.fromarray(random.integers(0, 256, (n, n, 3), np.uint8)).resize(size)
        for n in (3, 8, 20)
    ]
    return Image.fromarray(np.mean(layers, 0).astype(np.uint8))


def saved(image, kind="PNG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def splits(dataset):
    return Counter((dataset.classes[record.label], record.split) for record in dataset.records)
