"""Continues a prompt with a language model that runs on memlet."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from huggingface_hub import snapshot_download
from transformers import AutoTokenizer, TextStreamer

TOLERANCE = 1e-3


def difference_from_pytorch(folder: str, prompt: list[int], added: list[int], saved: Path) -> float:
    import torch
    from safetensors.torch import load_file
    from transformers import AutoModelForCausalLM

    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    with torch.no_grad():
        expected = model(torch.tensor([prompt + added[:-1]]), logits_to_keep=len(added)).logits[0]
    steps = load_file(saved)
    found = torch.stack([steps[str(step)] for step in range(len(added))])
    return float((found - expected).abs().max())


def main() -> None:
    parser = argparse.ArgumentParser(prog="examples/run language_model", description=__doc__, allow_abbrev=False)
    parser.add_argument("--program", required=True, help=argparse.SUPPRESS)
    parser.add_argument("prompt", nargs="?", default="The three primary colours are")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="a name on the Hub, or a folder")
    parser.add_argument("--tokens", type=int, default=48, help="how many to add at most")
    parser.add_argument("--chat", action="store_true", help="answer the prompt as an assistant")
    parser.add_argument("--check", action="store_true", help="compare the logits of each step with PyTorch's")
    asked = parser.parse_args()

    folder = asked.model
    if not Path(folder).is_dir():
        folder = snapshot_download(folder, allow_patterns=["*.json", "*.jinja", "*.txt", "model*.safetensors"])
    tokenizer = AutoTokenizer.from_pretrained(folder)
    text = asked.prompt
    if asked.chat:
        turns = [{"role": "user", "content": text}]
        text = tokenizer.apply_chat_template(turns, add_generation_prompt=True, tokenize=False)
    prompt = tokenizer.encode(text, add_special_tokens=not asked.chat)

    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile("w+") as given:
        print(*prompt, file=given)
        given.seek(0)
        saved = Path(scratch) / "logits.safetensors"
        command = [asked.program, folder, str(asked.tokens), str(tokenizer.eos_token_id)]
        command += [str(saved)] if asked.check else []
        pipe = subprocess.PIPE
        added: list[int] = []
        streamer = TextStreamer(tokenizer, skip_special_tokens=True)
        print("" if asked.chat else text, end="", flush=True)
        with subprocess.Popen(command, stdin=given, stdout=pipe, stderr=pipe, text=True) as program:
            assert program.stdout and program.stderr
            for line in program.stdout:
                added.append(int(line))
                streamer.put(np.array(added[-1:]))
            streamer.end()
            print(program.stderr.read(), end="", file=sys.stderr)
        if program.returncode != 0:
            sys.exit(program.returncode)
        if asked.check:
            difference = difference_from_pytorch(folder, prompt, added, saved)
            print(f"The logits differ from PyTorch's by at most {difference:.1e}.")
            sys.exit(0 if difference <= TOLERANCE else 1)


if __name__ == "__main__":
    main()
