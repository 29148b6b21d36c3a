"""Made-up features in which region j shows concept j, for tests that need no encoder."""

import numpy as np
import torch

from otfcbm.base.settings import Settings
from otfcbm.data.records import Concepts, Dataset, Record
from otfcbm.features.examples import Examples
from otfcbm.features.table import Table
from otfcbm.method.regions import EXTRA_FEATURES

WIDTH, COUNT = 12, 5
SETTINGS = Settings(
    regions=COUNT + 1, shared_width=8, adapter_width=32, field_width=4, epochs=4, min_steps=160
)
EMBEDDINGS = torch.eye(COUNT, 8)


def synthetic_examples(classes=6, each=12):
    generator = torch.Generator().manual_seed(0)
    shares = np.array([[(c + 1) * 5 >> j & 1 for j in range(COUNT)] for c in range(classes)], "f")
    records = [
        Record(c, split="test" if i < 3 else "train", points=np.zeros((0, 3)))
        for c in range(classes)
        for i in range(each)
    ]
    names = [f"concept {j}" for j in range(COUNT)]
    keys = tuple(f"class {c}" for c in range(classes))
    dataset = Dataset("made-up", records, keys, keys, Concepts.plain(names, names), shares)

    n, parts = len(records), torch.eye(COUNT + 1, COUNT)
    truth = torch.tensor(dataset.concept_labels(records))
    regions = 0.1 * torch.randn(n, COUNT + 1, WIDTH + EXTRA_FEATURES, generator=generator)
    regions[..., WIDTH:] = 0
    regions[..., :COUNT] += parts
    regions[..., COUNT : 2 * COUNT] += parts * truth[:, None]
    background = (parts.sum(1) == 0).expand(n, -1)
    summary, covered = regions[..., :WIDTH].mean(1), torch.zeros(n, COUNT)
    table = Table(n)
    columns = {"summary": summary, "regions": regions, "background": background}
    table.append(range(n), columns | {"holds": parts.expand(n, -1, -1), "covered": covered})
    return Examples(dataset, table, range(n))
