"""A Llama model on ONNX Runtime's fused operators, in float or with each matrix in blocks of 32 bytes."""

import time
from typing import Any

import numpy as np
import onnxruntime  # type: ignore[import-untyped]
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

Floats = NDArray[np.float32]
POSITIONS = 4096


class Builder:
    def __init__(self, weights: dict[str, Floats], config: dict[str, Any], in_blocks: bool) -> None:
        self.weights, self.config, self.in_blocks = weights, config, in_blocks
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def constant(self, value: NDArray[Any]) -> str:
        self.constants.append(numpy_helper.from_array(np.ascontiguousarray(value), f"c{len(self.constants)}"))
        return str(self.constants[-1].name)

    def node(self, kind: str, inputs: list[str], **attributes: Any) -> str:
        self.nodes.append(helper.make_node(kind, inputs, [f"v{len(self.nodes)}"], **attributes))
        return str(self.nodes[-1].output[0])

    def linear(self, x: str, *names: str) -> str:
        matrix = np.concatenate([self.weights[f"model.{name}.weight"] for name in names])
        if not self.in_blocks:
            return self.node("MatMul", [x, self.constant(matrix.T)])
        blocks = matrix.reshape(len(matrix), -1, 32)
        steps = np.abs(blocks).max(-1) / 127
        stored = (np.rint(blocks / np.maximum(steps, 1e-30)[..., None]) + 128).astype(np.uint8)
        # Level 4 is its fastest: it also rounds the activations to bytes.
        return self.node(
            "MatMulNBits",
            [x, self.constant(stored), self.constant(steps)],
            domain="com.microsoft",
            K=matrix.shape[1],
            N=len(matrix),
            bits=8,
            block_size=32,
            accuracy_level=4,
        )

    def normalised(self, x: str, added: str, name: str) -> tuple[str, str]:
        """Returns the norm of the sum, and the sum."""
        gain, epsilon = self.constant(self.weights[f"model.{name}.weight"]), self.config["rms_norm_eps"]
        if not added:
            return self.node("SimplifiedLayerNormalization", [x, gain], epsilon=epsilon), x
        norm = self.node("SkipSimplifiedLayerNormalization", [x, added, gain], domain="com.microsoft", epsilon=epsilon)
        self.nodes[-1].output.extend(["", "", f"{norm}.sum"])
        return norm, f"{norm}.sum"

    def model(self) -> bytes:
        heads, groups = self.config["num_attention_heads"], self.config["num_key_value_heads"]
        width = self.config["hidden_size"] // heads
        angles = np.outer(np.arange(POSITIONS), self.config["rope_theta"] ** (-np.arange(0, width, 2) / width))
        rotation = [self.constant(turn(angles).astype(np.float32)) for turn in (np.cos, np.sin)]
        inputs = [
            helper.make_tensor_value_info("tokens", TensorProto.INT64, [1, "new"]),
            helper.make_tensor_value_info("last", TensorProto.INT32, [1]),
            helper.make_tensor_value_info("length", TensorProto.INT32, []),
        ]
        outputs = [helper.make_tensor_value_info("logits", TensorProto.FLOAT, None)]
        x, added = self.node("Gather", [self.constant(self.weights["model.embed_tokens.weight"]), "tokens"]), ""
        for depth in range(self.config["num_hidden_layers"]):
            layer = f"layers.{depth}"
            caches = [f"keys{depth}", f"values{depth}"]
            shape = [1, groups, "capacity", width]
            inputs += [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name in caches]
            outputs += [helper.make_tensor_value_info(f"{name}.new", TensorProto.FLOAT, shape) for name in caches]
            norm, x = self.normalised(x, added, f"{layer}.input_layernorm")
            packed = self.linear(norm, *(f"{layer}.self_attn.{part}_proj" for part in "qkv"))
            mixed = self.node(
                "GroupQueryAttention",
                [packed, "", "", *caches, "last", "length", *rotation],
                domain="com.microsoft",
                num_heads=heads,
                kv_num_heads=groups,
                do_rotary=1,
            )
            self.nodes[-1].output.extend(f"{name}.new" for name in caches)
            norm, x = self.normalised(
                x, self.linear(mixed, f"{layer}.self_attn.o_proj"), f"{layer}.post_attention_layernorm"
            )
            gate = self.node(
                "QuickGelu", [self.linear(norm, f"{layer}.mlp.gate_proj")], domain="com.microsoft", alpha=1.0
            )
            added = self.linear(
                self.node("Mul", [gate, self.linear(norm, f"{layer}.mlp.up_proj")]), f"{layer}.mlp.down_proj"
            )
        last = self.node("Gather", [self.normalised(x, added, "norm")[0], self.constant(np.array([-1]))], axis=1)
        self.linear(last, "embed_tokens")
        self.nodes[-1].output[0] = "logits"
        graph = helper.make_graph(self.nodes, "llama", inputs, outputs, self.constants)
        versions = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
        return bytes(helper.make_model(graph, opset_imports=versions, ir_version=10).SerializeToString())


class OnnxSide:
    def __init__(self, weights: dict[str, Floats], config: dict[str, Any], in_blocks: bool, threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        self.session = onnxruntime.InferenceSession(Builder(weights, config, in_blocks).model(), options)

    def run(self, tokens: NDArray[np.int64], prompt: int) -> tuple[float, float, Floats]:
        """Returns the seconds of the prompt and of each later token, and the last logits. The cache is updated in place."""
        binding = self.session.io_binding()
        binding.bind_output("logits")
        caches = []
        for entry in self.session.get_inputs()[3:]:
            empty = np.full((1, entry.shape[1], len(tokens), entry.shape[3]), 0, np.float32)
            caches.append(onnxruntime.OrtValue.ortvalue_from_numpy(empty))
            binding.bind_ortvalue_input(entry.name, caches[-1])
            binding.bind_ortvalue_output(f"{entry.name}.new", caches[-1])
        times = [time.perf_counter()]
        for end in range(prompt, len(tokens) + 1):
            given = {
                "tokens": tokens[None, 0 if end == prompt else end - 1 : end],
                "last": np.array([end - 1], np.int32),
                "length": np.array(end, np.int32),
            }
            for name, value in given.items():
                binding.bind_cpu_input(name, value)
            self.session.run_with_iobinding(binding)
            times.append(time.perf_counter())
        step = (times[-1] - times[1]) / max(len(tokens) - prompt, 1)
        return times[1] - times[0], step, binding.get_outputs()[0].numpy().ravel()
