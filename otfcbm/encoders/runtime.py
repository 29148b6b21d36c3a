"""Running a frozen network the fastest way that this hardware offers."""

import logging
import threading
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from otfcbm.base.files import atomic_file
from otfcbm.base.paths import cache_folder
from otfcbm.encoders.hub import loading
from otfcbm.encoders.precision import default_device, matmul_dtype, pack_linears

Forward = Callable[[Tensor], tuple[Tensor, ...]]
ERRORS_ONLY = 3
ONNX_WEIGHT_LIMIT = 500_000_000  # A single ONNX file holds 2 GB.


class Frozen:
    """A network from one tensor to several, with results on the CPU in float32.

    CUDA and processors with bfloat16 run it in PyTorch. Other processors run it in ONNX Runtime,
    whose float32 kernels are faster; PyTorch serves until the one-off export is ready.
    """

    def __init__(
        self,
        build: Callable[[], nn.Module],
        example: Tensor,
        key: str,
        free_axes: list[int],
        eight_bit: bool = False,
    ) -> None:
        """`key` names the weights and the code; `free_axes` are the input axes that may vary.

        Once an export exists, `build` is not called, which spares importing transformers.
        """
        self.device = default_device()
        in_bfloat16 = matmul_dtype(self.device) == torch.bfloat16
        suits_onnx = self.device.type == "cpu" and not in_bfloat16
        path = cache_folder("onnx") / f"{key}{'-int8' * eight_bit}.onnx"
        self._forward: Forward
        self._export: threading.Thread | None = None
        self._starting = threading.Lock()
        if suits_onnx and path.exists() and self._move_to_onnx(path):
            return
        network = self._forward = build().eval().requires_grad_(False).to(self.device)
        if in_bfloat16:
            pack_linears(network)
            # Autocast converts wherever a bfloat16 result meets a float32 layer.
            self._forward = partial(_autocast_forward, network)
        elif suits_onnx and _weight_count(network) < ONNX_WEIGHT_LIMIT:
            export = partial(_export, network, example, free_axes, path, eight_bit)
            self._export = threading.Thread(target=self._move_to_onnx, args=(path, export))

    @torch.inference_mode()
    def __call__(self, x: Tensor) -> tuple[Tensor, ...]:
        outputs = tuple(output.float().cpu() for output in self._forward(x.to(self.device)))
        self._start_export()  # Only now, so that it does not hold up the first photo.
        return outputs

    def settle(self) -> None:
        """Wait for the export, so that a long run uses one runtime throughout."""
        self._start_export()
        if self._export is not None:
            self._export.join()

    def _start_export(self) -> None:
        with self._starting:
            if self._export is not None and self._export.ident is None:
                self._export.start()

    def _move_to_onnx(self, path: Path, export: Callable[[], None] = lambda: None) -> bool:
        try:
            export()
            self._forward = _onnx_forward(path)
        except Exception as error:  # Only speed is at stake: PyTorch gives the same numbers.
            logging.getLogger(__name__).warning("Staying on PyTorch, not ONNX Runtime: %s", error)
            return False
        return True


def _autocast_forward(network: Forward, x: Tensor) -> tuple[Tensor, ...]:
    with torch.autocast("cpu", torch.bfloat16):
        return network(x)


def _weight_count(network: nn.Module) -> int:
    return sum(weight.numel() for weight in network.parameters())


def _export(
    network: nn.Module, example: Tensor, free_axes: list[int], path: Path, eight_bit: bool
) -> None:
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


def _onnx_forward(path: Path) -> Forward:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = ERRORS_ONLY
    options.intra_op_num_threads = torch.get_num_threads()
    # Idle workers would otherwise spin, and starve the PyTorch work that comes next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])

    def forward(x: Tensor) -> tuple[Tensor, ...]:
        # One at a time is as fast, and keeps an image's rounding independent of its batch.
        each = [session.run(None, {"x": one.numpy()}) for one in x.split(1)]
        return tuple(torch.from_numpy(np.concatenate(output)) for output in zip(*each, strict=True))

    return forward
