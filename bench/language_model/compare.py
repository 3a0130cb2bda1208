"""Times SmolLM2-135M in memlet and in its peers, in turn, and prints a table. bench/language-model starts it."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import IO, Any

import gguf
import numpy as np
import torch
from huggingface_hub import snapshot_download
from onnx_side import Floats, OnnxSide
from safetensors.torch import load_file

THREADS = len(os.sched_getaffinity(0))
STEPS = 32


def write_gguf(path: Path, weights: dict[str, Floats], config: dict[str, Any]) -> None:
    """For timing only: it has no tokeniser, and the rows of its heads are not in llama.cpp's order."""
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])
    writer.add_tokenizer_model("none")
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, values in weights.items():
        kind = gguf.GGMLQuantizationType.Q8_0 if values.ndim == 2 else gguf.GGMLQuantizationType.F32
        writer.add_tensor(str(names.get_name(name, (".weight",))), gguf.quantize(values, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def llama_cpp_step(path: Path, prompt: int) -> float:
    command = ["llama-bench", "-m", path, "-t", THREADS, "-p", 0, "-d", prompt, "-n", STEPS, "-r", 2, "-o", "json"]
    report = json.loads(subprocess.run(list(map(str, command)), capture_output=True, check=True).stdout)
    return float(report[0]["samples_ns"][-1]) * 1e-9 / STEPS


def print_row(title: str, times: dict[str, list[float]]) -> None:
    """The first round is a warm-up."""
    own = statistics.median(times.pop("memlet")[1:])
    for peer, all_times in times.items():
        theirs = statistics.median(all_times[1:])
        print(f"| {title} | {peer} | {own * 1e3:.4g} ms | {theirs * 1e3:.4g} ms | {theirs / own:.2f} |", flush=True)


def compare_attention(title: str, commands: IO[str], answers: IO[str], path: Path) -> None:
    inputs = torch.randn(3, 9, 4096, 64)
    times: dict[str, list[float]] = {"memlet": [], "PyTorch, fused": []}
    for _ in range(8):
        np.save(path, inputs.numpy())
        time.sleep(0.2)
        print("attention 0 0", file=commands, flush=True)
        times["memlet"].append(float(answers.readline()))
        time.sleep(0.2)
        start = time.perf_counter()
        theirs = torch.nn.functional.scaled_dot_product_attention(inputs[:1], inputs[1:2], inputs[2:], is_causal=True)
        times["PyTorch, fused"].append(time.perf_counter() - start)
        np.testing.assert_allclose(np.load(path), theirs[0].transpose(0, 1).reshape(4096, -1), atol=1e-4)
    print_row(title, times)


def main(program: str, work: Path, wanted: str = "") -> None:
    folder = Path(snapshot_download("HuggingFaceTB/SmolLM2-135M-Instruct", allow_patterns=["*.safetensors", "*.json"]))
    config = json.loads((folder / "config.json").read_text())
    weights = {name: value.float().numpy() for name, value in load_file(folder / "model.safetensors").items()}
    ours = subprocess.Popen(
        [program, folder, work / "logits.npy"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    )
    assert ours.stdin and ours.stdout
    has_llama_cpp = shutil.which("llama-bench") is not None
    if has_llama_cpp and not (work / "model.gguf").exists():
        write_gguf(work / "model.gguf", weights, config)
    sessions: dict[str, OnnxSide] = {}
    print("| Work | Peer | memlet | Peer | Ratio |\n| --- | --- | --: | --: | --: |")
    for title, kind, prompt, steps in [
        ("a prompt of 128, float", "float", 128, 0),
        ("a prompt of 2048, float", "float", 2048, 0),
        ("one token after 128, float", "float", 128, STEPS),
        ("one token after 128, 8-bit blocks", "bytes", 128, STEPS),
    ]:
        if wanted not in title:
            continue
        if kind not in sessions:
            sessions[kind] = OnnxSide(weights, config, kind == "bytes", THREADS)
        tokens = (np.arange(prompt + steps) * 7919 + 13) % 40000
        times: dict[str, list[float]] = {}
        for _ in range(1 + (3 if prompt > 1000 else 7)):
            print(kind, prompt, steps, file=ours.stdin, flush=True)
            times.setdefault("memlet", []).append(float(ours.stdout.readline().split()[steps > 0]))
            time.sleep(0.2)  # for the threads of one side to stop spinning
            reading, step, logits = sessions[kind].run(tokens, prompt)
            times.setdefault("ONNX Runtime", []).append(step if steps else reading)
            error = np.abs(logits - np.load(work / "logits.npy")).max()
            if not error < (1e-2 if kind == "float" else 0.1 * np.abs(logits).max()):
                sys.exit(f"{title}: the logits differ by {error}")
            time.sleep(0.2)
            if kind == "bytes" and has_llama_cpp:
                times.setdefault("llama.cpp", []).append(llama_cpp_step(work / "model.gguf", prompt))
        print_row(title, times)
    if wanted in (title := "causal attention, 9 × 4096 × 64"):
        compare_attention(title, ours.stdin, ours.stdout, work / "logits.npy")
    ours.communicate()


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), *sys.argv[3:])
