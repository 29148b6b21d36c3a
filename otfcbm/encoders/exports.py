"""ONNX files in the cache: writing them, and running those that are undamaged."""

import warnings
import zlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from otfcbm.base.cache_limit import mark_used, trim_cache
from otfcbm.base.files import atomic_file
from otfcbm.base.paths import cache_folder, cache_root
from otfcbm.encoders.hub import loading

Forward = Callable[[Tensor], tuple[Tensor, ...]]
FOLDER = "onnx"
ERRORS_ONLY = 3


def export_path(key: str, eight_bit: bool) -> Path:
    return cache_root() / FOLDER / f"{key}{'-int8' * eight_bit}.onnx"


def export(
    network: nn.Module, example: Tensor, free_axes: list[int], path: Path, eight_bit: bool
) -> None:
    cache_folder(FOLDER)  # A read-only cache fails here, before the work.
    trim_cache()
    with loading(), atomic_file(path) as scratch, warnings.catch_warnings(action="ignore"):
        # The tracing exporter takes seconds where the default one takes most of a minute.
        torch.onnx.export(
            network,
            (example,),
            scratch,
            dynamo=False,
            input_names=["x"],
            dynamic_axes={"x": {axis: f"axis_{axis}" for axis in free_axes}},
        )
        if eight_bit:
            from otfcbm.encoders.quantise import quantise

            quantise(scratch)
        path.with_suffix(".crc").write_bytes(_checksum(scratch))


def exported_forward(path: Path) -> Forward:
    """Raises if the file is missing or damaged. ONNX Runtime itself would run damaged weights."""
    recorded = path.with_suffix(".crc")
    if recorded.exists() and recorded.read_bytes() != _checksum(path):
        raise ValueError(f"'{path}' is damaged")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = ERRORS_ONLY
    options.intra_op_num_threads = torch.get_num_threads()
    # Idle workers would otherwise spin, and starve the PyTorch work that comes next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    mark_used(path)

    def forward(x: Tensor) -> tuple[Tensor, ...]:
        # One at a time is as fast, and keeps an image's rounding independent of its batch.
        each = [session.run(None, {"x": one.numpy()}) for one in x.split(1)]
        return tuple(torch.from_numpy(np.concatenate(output)) for output in zip(*each, strict=True))

    return forward


def _checksum(path: Path) -> bytes:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return f"{checksum:08x}".encode()
