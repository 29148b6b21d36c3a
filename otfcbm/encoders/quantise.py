"""An exported network's large matrix products, rewritten to run on 8-bit integers."""

from pathlib import Path

import numpy as np
import onnx
from onnx.helper import make_node, make_opsetid
from onnx.numpy_helper import from_array, to_array

# Without VNNI, pairs of products are summed in 16 bits, which weights past this would overflow.
LARGEST_WEIGHT = 63
NARROWEST = 384
RUNTIME_DOMAIN = "com.microsoft"
LAST_AXIS, LEAST_PEAK = "last_axis", "least_peak"


def quantise(path: Path) -> None:
    """Rewrite an ONNX file in place.

    ONNX Runtime's own quantiser gives all tokens one scale, and a vision transformer's few huge
    tokens then leave the rest no precision. Here each token is first divided by its own peak.
    """
    model = onnx.load(path)
    graph = model.graph
    weights = {tensor.name: tensor for tensor in graph.initializer}
    nodes = []
    for node in graph.node:
        stored = weights.get(node.input[1]) if node.op_type == "MatMul" else None
        if stored is None or len(stored.dims) != 2 or min(stored.dims) < NARROWEST:
            nodes.append(node)
            continue
        x, y = node.input[0], node.output[0]
        if stored.data_type != onnx.TensorProto.INT8:  # Two products may share their weights.
            matrix = to_array(stored)
            scales = np.abs(matrix).max(0).clip(1e-12) / LARGEST_WEIGHT
            stored.CopyFrom(from_array((matrix / scales).round().astype(np.int8), stored.name))
            graph.initializer.append(from_array(scales, f"{stored.name}/scales"))
        factors = [f"{y}/unit", stored.name, f"{stored.name}/scales"]
        nodes += [
            make_node("Abs", [x], [f"{y}/size"]),
            make_node("ReduceMax", [f"{y}/size", LAST_AXIS], [f"{y}/largest"]),
            make_node("Max", [f"{y}/largest", LEAST_PEAK], [f"{y}/peak"]),  # A token may be zeros.
            make_node("Div", [x, f"{y}/peak"], [f"{y}/unit"]),
            make_node("DynamicQuantizeMatMul", factors, [f"{y}/product"], domain=RUNTIME_DOMAIN),
            make_node("Mul", [f"{y}/product", f"{y}/peak"], [y]),
        ]
    graph.initializer.append(from_array(np.array([-1]), LAST_AXIS))
    graph.initializer.append(from_array(np.array(1e-20, np.float32), LEAST_PEAK))
    del graph.node[:]
    graph.node.extend(nodes)
    model.opset_import.append(make_opsetid(RUNTIME_DOMAIN, 1))
    onnx.save(model, path)
