"""Networks in ONNX Runtime, with all its optimisations."""

from collections.abc import Callable
from typing import Any

import numpy as np
import onnxruntime
from networks import weights_in
from onnx import TensorProto, helper, numpy_helper


def prepare_resnet18(folder: np.ndarray, pixels: np.ndarray) -> Callable[[], np.ndarray]:
    weights = weights_in(folder)
    nodes = []

    def node(operation: str, *inputs: str, **attributes: Any) -> str:
        nodes.append(helper.make_node(operation, inputs, [f"value{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    def layer(x: str, convolution: str, norm: str, stride: int) -> str:
        pad = weights[f"{convolution}.weight"].shape[2] // 2
        sums = node("Conv", x, f"{convolution}.weight", strides=[stride] * 2, pads=[pad] * 4)
        return node("BatchNormalization", sums, *(f"{norm}.{n}" for n in ("weight", "bias", "running_mean", "running_var")))

    x = node("MaxPool", node("Relu", layer("images", "conv1", "bn1", 2)), kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for name in (f"layer{stage}.{block}." for stage in range(1, 5) for block in range(2)):
        halves = f"{name}downsample.0.weight" in weights
        shortcut = layer(x, f"{name}downsample.0", f"{name}downsample.1", 2) if halves else x
        hidden = node("Relu", layer(x, f"{name}conv1", f"{name}bn1", 2 if halves else 1))
        x = node("Relu", node("Add", layer(hidden, f"{name}conv2", f"{name}bn2", 1), shortcut))
    logits = node("Gemm", node("Flatten", node("GlobalAveragePool", x)), "fc.weight", "fc.bias", transB=1)

    # Its own layout starts from channels first, so it is given that.
    images = np.ascontiguousarray(pixels.reshape(-1, 224, 224, 3).transpose(0, 3, 1, 2))
    graph = helper.make_graph(
        nodes,
        "resnet18",
        [helper.make_tensor_value_info("images", TensorProto.FLOAT, images.shape)],
        [helper.make_tensor_value_info(logits, TensorProto.FLOAT, (len(images), 1000))],
        [numpy_helper.from_array(array, name) for name, array in weights.items()],
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 2
    # Its threads would otherwise spin on into the next side's turn.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    runner = onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    return lambda: runner.run(None, {"images": images})[0]
