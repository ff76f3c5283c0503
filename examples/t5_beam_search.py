"""Translates with three beams, with and without accelerate(). Needs `pip install transformers`.

Beam search divides a few indices at each step, so expect the same tokens in the same time.
"""

import sys
import time

import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

import torch_divv3

MODEL = "google-t5/t5-small"
PROMPT = "translate English to German: The house is wonderful, and the garden is very large."


def main() -> None:
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModelForSeq2SeqLM.from_pretrained(MODEL)
    prompt = tokenizer(PROMPT, return_tensors="pt")

    def translate() -> tuple[float, list[int]]:
        start = time.perf_counter()
        tokens = model.generate(**prompt, num_beams=3, max_new_tokens=40)
        return time.perf_counter() - start, tokens[0].tolist()

    plain, accelerated = [], []
    for _ in range(5):
        plain.append(translate())
        with torch_divv3.accelerate() as handle:
            accelerated.append(translate())
    (plain_seconds, plain_tokens), (seconds, tokens) = min(plain), min(accelerated)
    if tokens != plain_tokens or handle.calls == 0:
        sys.exit(f"{handle.calls} calls were taken, and gave {tokens} for {plain_tokens}")
    print(tokenizer.decode(torch.tensor(tokens), skip_special_tokens=True))
    print(
        f"The same tokens, {handle.calls} calls taken, {plain_seconds / seconds:.2f} times as fast"
    )


if __name__ == "__main__":
    main()
