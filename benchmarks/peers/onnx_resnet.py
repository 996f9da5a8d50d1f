"""The usual public recipe for WM-811K, a ResNet-18 on 64 px maps, served by ONNX Runtime."""

import csv
import os
from typing import Any

import numpy as np
import onnxruntime
import pyarrow.parquet as pq
from onnx import TensorProto, helper, numpy_helper

from benchmarks.harness import Work

_SIZE, _BATCH, _CLASSES = 64, 128, 9


def _resnet18() -> bytes:
    """With random weights, and batch norm folded into the convolutions as an export leaves it."""
    rng = np.random.default_rng(0)
    nodes: list[Any] = []
    weights: list[Any] = []

    def node(operator: str, *inputs: str, **attributes: Any) -> str:
        nodes.append(helper.make_node(operator, inputs, [f"node{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    def weight(*shape: int) -> str:
        values = rng.standard_normal(shape, np.float32) / np.float32(np.prod(shape[1:]) ** 0.5)
        weights.append(numpy_helper.from_array(values, f"weight{len(weights)}"))
        return weights[-1].name

    def conv(x: str, before: int, after: int, side: int, stride: int) -> str:
        return node(
            "Conv",
            x,
            weight(after, before, side, side),
            weight(after),
            strides=[stride] * 2,
            pads=[side // 2] * 4,
        )

    x = node("MaxPool", node("Relu", conv("maps", 1, 64, 7, 2)), kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    before = 64
    for after in (64, 64, 128, 128, 256, 256, 512, 512):
        stride = after // before
        residual = conv(node("Relu", conv(x, before, after, 3, stride)), after, after, 3, 1)
        x, before = (
            node("Relu", node("Add", residual, x if stride == 1 else conv(x, before, after, 1, 2))),
            after,
        )
    logits = node("Gemm", node("Flatten", node("GlobalAveragePool", x)), weight(_CLASSES, 512), transB=1)
    maps = helper.make_tensor_value_info("maps", TensorProto.FLOAT, ["n", 1, _SIZE, _SIZE])
    chances = helper.make_tensor_value_info(node("Softmax", logits), TensorProto.FLOAT, ["n", _CLASSES])
    graph = helper.make_graph(nodes, "resnet18", [maps], [chances], weights)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8).SerializeToString()


def classify(data: str) -> Work:
    """From a Parquet table of maps to a CSV of classes."""

    def work() -> None:
        session = onnxruntime.InferenceSession(_resnet18())
        with open(os.devnull, "w") as nowhere:  # noqa: PTH123
            for batch in pq.ParquetFile(data).iter_batches(_BATCH, columns=["cells", "height", "width"]):
                maps = np.empty((len(batch), 1, _SIZE, _SIZE), np.float32)
                for image, cells, height, width in zip(maps, *batch.to_pydict().values(), strict=True):
                    rows, columns = (np.arange(_SIZE) * length // _SIZE for length in (height, width))
                    image[0] = np.frombuffer(cells, np.uint8).reshape(height, width)[rows][:, columns]
                (chances,) = session.run(None, {"maps": maps})
                csv.writer(nowhere).writerows(zip(chances.argmax(1), chances.max(1), strict=True))

    return work
