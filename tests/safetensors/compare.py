"""Has copy_safetensors load and save again what the safetensors package wrote: compare.py PROGRAM"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
from huggingface_hub import load_torch_model, save_torch_state_dict
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor

# In the order of copy.cpp.
TYPES = "bool int8 uint8 int16 uint16 int32 uint32 int64 uint64 float16 bfloat16 float32 float64 complex64"
METADATA = {"format": "pt", "größe": 'a "quoted"\nline'}


def samples() -> dict[str, Tensor]:
    tensors = {}
    for number, name in enumerate(TYPES.split()):
        for place, shape in enumerate([(), (0,), (3, 5, 7)]):
            values = torch.randint(0, 2 if name == "bool" else 100, shape).to(getattr(torch, name))
            tensors[f"same.{number}.{place}"] = values * (1 + 2j) if values.is_complex() else values
    # Every value of each short float.
    for number, real in enumerate([torch.float8_e4m3fn, torch.float8_e5m2, torch.float16, torch.bfloat16]):
        bits = torch.arange(256**real.itemsize).to(torch.uint8 if real.itemsize == 1 else torch.int16)
        tensors[f"widened.{number}"] = bits.view(real)
    tensors["narrowed.0"] = torch.randn(100_000)
    return tensors


def assert_same(found: dict[str, Tensor], given: dict[str, Tensor]) -> None:
    assert found.keys() == given.keys()
    for name, tensor in given.items():
        wanted = {"widened": torch.float64, "narrowed": torch.bfloat16}.get(name.split(".")[0], tensor.dtype)
        torch.testing.assert_close(found[name], tensor.to(wanted), rtol=0, atol=0, equal_nan=True, msg=name)


def check(program: str, source: Path, given: dict[str, Tensor]) -> None:
    target = source.with_name("copy.safetensors")
    subprocess.run([program, source, target], check=True)
    assert_same(load_file(target), given)
    with safe_open(target, "pt") as file:
        assert METADATA.items() <= file.metadata().items()
    print(f"{source.name}: all {len(given)} tensors agree")


def zeros_named_like(tensors: dict[str, Tensor]) -> torch.nn.Module:
    model = torch.nn.Module()
    for name, tensor in tensors.items():
        *path, last = name.split(".")
        owner = model
        for step in path:
            if not hasattr(owner, step):
                owner.add_module(step, torch.nn.Module())
            owner = owner.get_submodule(step)
        owner.register_buffer(last, torch.zeros_like(tensor))
    return model


def check_shards(program: str, source: Path, given: dict[str, Tensor]) -> None:
    """Hugging Face's loader must find our shards by itself."""
    folder, limit = source.with_name("shards"), 210_000
    folder.mkdir()
    subprocess.run([program, source, folder / "model.safetensors", str(limit)], check=True)
    shards = [load_file(path) for path in folder.glob("model-?????-of-?????.safetensors")]
    sizes = [sum(tensor.nbytes for tensor in shard.values()) for shard in shards]
    assert all(size <= limit or len(shard) == 1 for size, shard in zip(sizes, shards, strict=True))
    assert json.loads((folder / "model.safetensors.index.json").read_text())["metadata"]["total_size"] == sum(sizes)
    model = zeros_named_like({name: tensor for shard in shards for name, tensor in shard.items()})
    load_torch_model(model, folder)
    assert_same(model.state_dict(), given)
    print(f"{len(shards)} shards of ours: all {len(given)} tensors agree")


def main(program: str) -> None:
    torch.manual_seed(1)
    given = samples()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        save_file(given, folder / "whole.safetensors", METADATA)
        check(program, folder / "whole.safetensors", given)
        check_shards(program, folder / "whole.safetensors", given)
        save_torch_state_dict(given, folder, max_shard_size="150KB", metadata=dict(METADATA))
        check(program, folder / "model.safetensors.index.json", given)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
