"""Whole notes a second: Fallwatch, the paper's recipe, and a stock pipeline that runs our encoder over all the text.

    python -m benchmarks.notes ../shared/data/notes/real.jsonl --threads 1

Half the notes get a line on fall precautions and a tenth another mention of a fall, from the corpus's test split.
Loading is not timed, and the cache starts empty.
"""

import argparse
import os
import random
import statistics
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from transformers import AutoModel, AutoModelForSequenceClassification, AutoTokenizer, pipeline
from transformers.utils import logging

from models.notes import encoder_files, manifest, sentences
from models.notes.cascade import Cascade
from models.notes.detector import Detector
from models.notes.hardware import Hardware
from models.notes.measure import public_rows
from models.notes.network import DEPTH
from models.notes.training import passages

# Bio_ClinicalBERT, the paper's base, has this architecture and vocabulary.
PAPER_ENCODER = "google-bert/bert-base-cased"
SEGMENT_TOKENS = 400

Route = Callable[[Sequence[str]], object]


def spliced(notes: Sequence[str]) -> list[str]:
    chance = random.Random(0)
    corpus = passages.load("test")
    lines = [(passage.kind, line) for passage in corpus for line in passage.sentences if "fall" in line.lower()]
    precautions = [line for kind, line in lines if kind == "risk"]
    mentions = [max(p.marked, key=len) for p in corpus if p.fall] + [line for kind, line in lines if kind == "before"]

    def splice(note: str, line: str) -> str:
        at = chance.choice([end for _, end in sentences.split(note)])
        return f"{note[:at]}\n{line}\n{note[at:]}"

    notes = [splice(note, chance.choice(precautions)) if at % 2 else note for at, note in enumerate(notes)]
    notes = [note if at % 10 else splice(note, chance.choice(mentions)) for at, note in enumerate(notes)]
    return chance.sample(notes, len(notes))


def segments(tokenizer: Any, note: str) -> list[str]:
    offsets = tokenizer(note, add_special_tokens=False, return_offsets_mapping=True, verbose=False)["offset_mapping"]
    starts = [start for start, _ in offsets[:: SEGMENT_TOKENS - 2]]
    return [note[start:end] for start, end in zip(starts, [*starts[1:], len(note)], strict=True)]


def paper_recipe(hardware: Hardware) -> Route:
    """Every segment through bert-base in float32, with no padding to pay for."""
    tokenizer = AutoTokenizer.from_pretrained(PAPER_ENCODER)
    model = AutoModel.from_pretrained(PAPER_ENCODER, dtype=torch.float32).to(hardware.device).eval()

    @torch.no_grad()
    def run(notes: Sequence[str]) -> object:
        inputs = (tokenizer(text, return_tensors="pt") for note in notes for text in segments(tokenizer, note))
        return [model(**one.to(hardware.device)).last_hidden_state[:, 0].cpu() for one in inputs]

    return run


def stock_pipeline(hardware: Hardware, batch_size: int) -> Route:
    """Our layers with the adapters merged, in bfloat16 or float16 where we use it. Only the one-line head differs."""
    pinned = manifest.read(manifest.SHIPPED).encoder
    assert pinned is not None
    folder = encoder_files.locate(pinned)
    model = AutoModelForSequenceClassification.from_pretrained(folder, num_hidden_layers=DEPTH)
    adapter = load_file(manifest.SHIPPED / "adapter.safetensors")
    for name in (name.removesuffix(".up") for name in adapter if name.endswith(".up")):
        model.deberta.get_submodule(name).weight.data += adapter[f"{name}.up"].float() @ adapter[f"{name}.down"].float()
    tokenizer = AutoTokenizer.from_pretrained(folder)
    classify = pipeline("text-classification", model.to(hardware.dtype), tokenizer=tokenizer, device=hardware.device)
    return lambda notes: classify([text for note in notes for text in segments(tokenizer, note)], batch_size=batch_size)


def timed(name: str, route: Route, sample: Sequence[str], notes: Sequence[str]) -> tuple[float, float]:
    """Notes a second by the wall clock and by CPU time, scaled by length from the sample to all the notes."""
    wall, cpu = time.perf_counter(), time.process_time()
    route(sample)
    worth = len(notes) * sum(map(len, sample)) / sum(map(len, notes))
    rates = worth / (time.perf_counter() - wall), worth / (time.process_time() - cpu)
    load = os.getloadavg()[0]
    print(f"{name}: {rates[0]:.2f} notes/s, {rates[1]:.2f} by CPU time ({len(sample)} notes, load {load:.1f})")
    return rates


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("notes", type=Path, help="JSON Lines; the rows whose form is whole_note are used")
    parser.add_argument("--sample", type=int, default=20, help="how many notes the two slow routes read")
    parser.add_argument("--passes", type=int, default=3, help="how many more times Fallwatch reads them")
    parser.add_argument("--device")
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    hardware = Hardware.choose(options.device, threads=options.threads)
    notes = spliced([row.text for row in public_rows(options.notes, whole_notes=True)])
    print(f"{len(notes)} notes on {hardware}, {torch.get_num_threads()} threads")

    # Ours goes first, because running a pipeline switches off the tokenizer's threads for the whole process.
    detector = Detector(device=options.device)
    assert isinstance(detector.method, Cascade)
    detector.load()
    detector.read(["Warming up. The patient fell out of bed."])
    detector.method.forget()
    ours = timed("Fallwatch", detector.read, notes, notes)
    later = []
    for seed in range(options.passes):
        detector.method.forget()
        some = random.Random(seed).sample(notes, len(notes) - 2 * seed)  # so that no batch has the last one's shape
        later.append(timed("  another pass, from an empty cache", detector.read, some, notes)[0])
    print(f"Fallwatch, the median of those passes: {statistics.median(later):.2f} notes/s")
    detector.read(notes)
    timed("Fallwatch, the same notes again", detector.read, notes, notes)

    routes: dict[str, Callable[[], Route]] = {"The paper's recipe": lambda: paper_recipe(hardware)}
    for size in (16, 64, 256) if hardware.device.type == "cuda" else (1,):
        routes[f"A stock pipeline, batches of {size}"] = lambda size=size: stock_pipeline(hardware, size)
    for name, make in routes.items():
        route = make()
        route(["Warming up."])
        theirs = timed(name, route, notes[: options.sample], notes)
        print(f"  Fallwatch is {ours[0] / theirs[0]:.1f} times as fast, {ours[1] / theirs[1]:.1f} by CPU time")


if __name__ == "__main__":
    main()
