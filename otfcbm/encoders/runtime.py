"""Running a frozen network the fastest way that this hardware offers."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

import torch
from torch import Tensor, nn

from otfcbm.encoders.exports import Forward, export, export_path, exported_forward
from otfcbm.encoders.precision import default_device, matmul_dtype, pack_linears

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
        repack: bool = True,
    ) -> None:
        """`key` names the weights and the code; `free_axes` are the input axes that may vary.

        Once an export exists, `build` is not called, which spares importing transformers.
        `repack` is only for networks known to call their linear layers, not read their weights.
        """
        self.device = default_device()
        in_bfloat16 = matmul_dtype(self.device) == torch.bfloat16
        suits_onnx = self.device.type == "cpu" and not in_bfloat16
        path = export_path(key, eight_bit)
        self.is_exported = False
        self._forward: Forward
        self._export: threading.Thread | None = None
        self._starting = threading.Lock()
        with suppress(Exception):  # A file that is damaged in any way is made again.
            if suits_onnx and path.exists():
                self._forward, self.is_exported = exported_forward(path), True
                return
        network = self._forward = build().eval().requires_grad_(False).to(self.device)
        if in_bfloat16:
            if repack:
                pack_linears(network)
            # Autocast converts wherever a bfloat16 result meets a float32 layer.
            self._forward = partial(_autocast_forward, network)
        elif suits_onnx and _weight_count(network) < ONNX_WEIGHT_LIMIT:
            write = partial(export, network, example, free_axes, path, eight_bit)
            self._export = threading.Thread(target=self._move_to_onnx, args=(path, write))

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

    def _move_to_onnx(self, path: Path, write: Callable[[], None]) -> None:
        try:
            write()
            self._forward, self.is_exported = exported_forward(path), True
        except Exception as error:  # Only speed is at stake.
            _warn_once(" ".join(str(error).split())[:300])


@cache
def _warn_once(cause: str) -> None:
    logging.getLogger(__name__).warning("Staying on PyTorch, not ONNX Runtime: %s", cause)


def _autocast_forward(network: Forward, x: Tensor) -> tuple[Tensor, ...]:
    with torch.autocast("cpu", torch.bfloat16):
        return network(x)


def _weight_count(network: nn.Module) -> int:
    return sum(weight.numel() for weight in network.parameters())
