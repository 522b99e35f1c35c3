"""Rebuilds the shipped weights and thresholds from the corpus: `python -m models.notes.build`."""

import argparse
import random
import sys
from pathlib import Path

import torch
from safetensors.torch import save_file

from models.notes import manifest, thresholds
from models.notes.cascade import WORTH_CONTEXT, Cascade
from models.notes.hardware import Hardware
from models.notes.manifest import Manifest, Pinned
from models.notes.network import Network
from models.notes.training import adapter, forms, passages, skipping, variations
from models.notes.training.passages import Passage

ENCODER = Pinned("cross-encoder/nli-deberta-v3-base", "6c749ce3425cd33b46d187e45b92bbf96ee12ec7", "4f8e817a7db0618b")
ON_PROSE = adapter.Schedule(epochs=5, learning_rate=8e-4, seed=0)
ON_WHOLE_NOTES = adapter.Schedule(epochs=6, learning_rate=5e-4, seed=0)
ON_LOOKALIKES = adapter.Schedule(epochs=4, learning_rate=4e-4, seed=0)
# In each epoch, so many of the earlier passages are mixed in with the lookalikes.
REHEARSED = 3_500
# Over half of the development passages are falls. Far fewer of a ward's fall-like passages are.
NEGATIVE_WEIGHT = 5.0
# F1's peak has been anywhere from 0.15 to 0.53 in like runs. Below this a fall waits for review, and pages no one.
LIKELIER_THAN_NOT = 0.5


def build_adapter(out: Path, hardware: Hardware) -> None:
    network = Network(ENCODER, hardware)
    prose, notes = passages.load("train"), passages.load_notes()
    adapter.attach(network)
    adapter.fit(network, lambda chance: variations.vary(prose, chance), ON_PROSE, _say)
    adapter.fit(network, lambda chance: forms.vary(notes, prose, chance), ON_WHOLE_NOTES, _say)
    adapter.save(network, out)


def build_lookalikes(out: Path, hardware: Hardware) -> None:
    """Carry on with everyday text that has a fall's words, such as "seen on the floor" for a ward."""
    network = Network(ENCODER, hardware)
    prose, notes, lookalikes = passages.load("train"), passages.load_notes(), passages.load_notes("lookalikes")

    def draw_epoch(chance: random.Random) -> list[Passage]:
        earlier = chance.sample(forms.vary(notes, prose, chance), REHEARSED)
        return variations.among_others(lookalikes, prose, chance) + earlier

    adapter.attach(network, start_from=out)
    adapter.fit(network, draw_epoch, ON_LOOKALIKES, _say)
    adapter.save(network, out)


def build_skipping(out: Path, hardware: Hardware) -> None:
    screen, gate = skipping.fit(Network(ENCODER, hardware), passages.load("train") + passages.load("dev"))
    screen.save(out)
    save_file({name: value.half() for name, value in gate.state_dict().items()}, out / "gate.safetensors")


def build_thresholds(out: Path, hardware: Hardware) -> None:
    dev = passages.load("dev")
    scored = Cascade(out, ENCODER, None, str(hardware.device), None).score([passage.text for passage in dev])
    scores = [max((sentence.probability for sentence in own), default=0.0) for own in scored]
    chosen = thresholds.choose(scores, [passage.fall for passage in dev], NEGATIVE_WEIGHT, lowest=WORTH_CONTEXT)
    chosen["best_f1"] = max(chosen["best_f1"], LIKELIER_THAN_NOT)
    manifest.write(out, Manifest(chosen, ENCODER))


STEPS = {
    "adapter": build_adapter,
    "lookalikes": build_lookalikes,
    "skipping": build_skipping,
    "thresholds": build_thresholds,
}


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=manifest.SHIPPED)
    parser.add_argument("--only", nargs="+", choices=STEPS, default=list(STEPS), help="keep the other steps' files")
    parser.add_argument("--device")
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    hardware = Hardware.choose(options.device, threads=options.threads, training=True)
    options.out.mkdir(parents=True, exist_ok=True)
    for name, step in STEPS.items():
        if name in options.only:
            _say(f"Building: {name}")
            torch.manual_seed(ON_PROSE.seed)
            step(options.out, hardware)
    _say(f"Wrote {manifest.version(options.out)}" if "thresholds" in options.only else "The thresholds are unchanged")


if __name__ == "__main__":
    main()
