"""Checks and times the note encoder on a device, with random weights. It needs only torch and transformers.

    python -m benchmarks.note_encoder --device cuda

It fails if the states differ from those of `transformers` in float32 on the CPU. Rules and tokenizing are not timed.
"""

import argparse
import time

import torch
from transformers import DebertaV2Config, DebertaV2Model

from models.notes.deberta import Deberta
from models.notes.hardware import Hardware

LAYERS = 9
WORDS = 8_000
LEAST_COSINE = 0.98


def reference() -> DebertaV2Model:
    """Return deberta-v3-base's layers, untrained, with a small vocabulary."""
    config = DebertaV2Config(
        vocab_size=WORDS,
        hidden_size=768,
        num_hidden_layers=LAYERS,
        num_attention_heads=12,
        intermediate_size=3_072,
        relative_attention=True,
        position_buckets=256,
        norm_rel_ebd="layer_norm",
        share_att_key=True,
        pos_att_type=["p2c", "c2p"],
        position_biased_input=False,
    )
    return DebertaV2Model(config).eval()


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--device")
    parser.add_argument("--tokens", type=int, default=65_536, help="how many tokens a timed batch has")
    parser.add_argument("--passes", type=int, default=10)
    options = parser.parse_args()
    torch.manual_seed(0)
    hardware, theirs = Hardware.choose(options.device), reference()
    ours = Deberta(theirs.state_dict(), LAYERS, hardware.dtype).to(hardware.device)
    if hardware.int8:
        ours.quantize()

    tokens = torch.randint(5, WORDS, (2, 48))
    tokens[1, 20:] = 0
    expected = theirs(tokens, attention_mask=tokens != 0).last_hidden_state
    cosine = float(torch.cosine_similarity(ours(tokens.to(hardware.device)).cpu(), expected, dim=-1)[tokens != 0].min())
    print(f"{hardware}: the least cosine with transformers is {cosine:.5f}")
    if not cosine >= LEAST_COSINE:
        raise SystemExit("The encoder's states differ from those of transformers.")

    for length in (32, 128):
        batch = torch.randint(5, WORDS, (max(options.tokens // length, 1), length), device=hardware.device)
        ours(batch).sum().item()  # Reading a result waits for the device.
        start = time.perf_counter()
        for _ in range(options.passes):
            ours(batch).sum().item()
        rate = options.passes * batch.numel() / (time.perf_counter() - start)
        print(f"Passages of {length} tokens: {rate:,.0f} tokens a second")


if __name__ == "__main__":
    main()
