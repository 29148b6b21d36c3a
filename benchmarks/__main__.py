"""python -m benchmarks [python] [float32] [commands] [page] [training] [scale]"""

import sys
import tempfile
from pathlib import Path

import torch

from benchmarks.library import time_commands, time_float32, time_python
from benchmarks.page import time_page
from benchmarks.scale import time_scale
from benchmarks.timing import write_photos
from benchmarks.training import time_training
from otfcbm.encoders.precision import default_device, matmul_dtype

PARTS = {
    "python": time_python,
    "float32": time_float32,
    "commands": time_commands,
    "page": time_page,
    "training": time_training,
    "scale": time_scale,
}


def main() -> None:
    device, processor = default_device(), torch.cpu.get_capabilities().get("cpu_name")
    print(f"{processor}, {torch.get_num_threads()} threads, {device}, {matmul_dtype(device)}\n")
    print("| Interface | Task | Measured | Baseline | Times faster | Peak memory |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        photos = write_photos(Path(folder))
        for part in sys.argv[1:] or PARTS:
            for row in PARTS[part](photos):
                value = f"{row.value:.{1 if row.value < 20 else 0}f} {row.unit}"
                versus = " | "
                if row.baseline:
                    versus = f"{row.baseline:.0f} {row.unit} | {row.baseline / row.value:.2f}"
                peak = f"{row.peak:.1f} GB" if row.peak else ""
                print(f"| {row.interface} | {row.task} | {value} | {versus} | {peak} |", flush=True)


if __name__ == "__main__":
    main()
