"""Where frozen encoders run, and in what precision."""

import torch
from torch import Tensor, nn

TYPICAL_ROWS = 256  # A hint for the weights' layout; any number of rows works.


def default_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def has_bfloat16() -> bool:
    """Whether the processor multiplies bfloat16 natively. Emulated, it is slower than float32."""
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


def matmul_dtype(device: torch.device) -> torch.dtype:
    return torch.bfloat16 if device.type == "cpu" and has_bfloat16() else torch.float32


def precision_name(eight_bit: bool) -> str:
    """What products are computed in here, for a model that does or does not allow integers."""
    device = default_device()
    if matmul_dtype(device) == torch.bfloat16:
        return "bfloat16"
    return "int8" if eight_bit and device.type == "cpu" else "float32"


class PackedLinear(nn.Module):
    """A frozen linear layer in bfloat16, its weights laid out once and not on every call."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        weight = linear.weight.detach().bfloat16()
        self.offset = None if linear.bias is None else linear.bias.detach().bfloat16()
        self.is_packed = torch.ops.mkldnn._is_mkldnn_bf16_supported()
        self.matrix = (
            torch.ops.mkldnn._reorder_linear_weight(weight, TYPICAL_ROWS)
            if self.is_packed
            else weight
        )

    def forward(self, x: Tensor) -> Tensor:
        x = x.bfloat16().contiguous()
        if not self.is_packed:
            return nn.functional.linear(x, self.matrix, self.offset)
        return torch.ops.mkldnn._linear_pointwise(x, self.matrix, self.offset, "none", [], "")


def pack_linears(module: nn.Module) -> None:
    """Run a frozen module's matrix products in bfloat16. Residual sums stay in float32."""
    for parent in list(module.modules()):
        for name, child in list(parent.named_children()):
            # A subclass, as in nn.MultiheadAttention, has its weights read by its parent.
            if type(child) is nn.Linear:
                setattr(parent, name, PackedLinear(child))
    unmap(module)


def unmap(module: nn.Module) -> None:
    """Copy a module's tensors, as a single one keeps its whole file of weights in memory."""
    for weight in module.parameters():
        weight.data = weight.data.clone()
    for part in module.modules():
        for name, buffer in part.named_buffers(recurse=False):
            setattr(part, name, buffer.clone())
