import shutil
import subprocess
import sys
import tracemalloc
from pathlib import Path

import pytest
import torch

from models.notes import encoder_files, manifest
from models.notes.detector import Detector
from models.notes.reading import MAX_EVIDENCE_CHARS, ModelUnavailable, Reading

FALLS = [
    "Found on floor\n beside commode.",
    "Fell in the bathroom at 0840.",
    "A&O x2\nGrip 3\\5 on left, dizzy & slid off chair",
    "Knees gave way by the sink and the aide lowered him to the floor.",
    "PT DISCOVERED SITTING ON THE GROUND NEXT TO HER BED AT 0215",
    "Pt on floor",
    "XR wrist. Hx: fell on ward.",
    "Overnight: GLF, no headstrike",
    "Two falls overnight, at 0100 and 0330.",
    "Admitted after a fall at home. Tonight he fell again on the way to the ward toilet.",
]
NOT_FALLS = [
    "Settled night. She has had no\nfalls since admission.\nWalks with a stick.",
    "Didn\u2019t fall. Temp 37.9°C",
    "Unsteady on standing.\nPT to review with frame.",
    "Walked to the bathroom safely.",
    "Admitted yesterday after she fell in her kitchen at home.",
    "High risk of falling, so the bed alarm is on.",
    "Nearly fell getting out of the shower.",
    "Her husband fell in the car park on his way to visit.",
    "Stumbled in the corridor but was steadied by the nurse.",
    "Visitor fell in the corridor.",
    "Presents after a fall in the bathroom.",
    "Rolled onto the left side at 0200.",
    "XR Hip Rt",
    "Blood pressure fell to 90/50 after the dose.",
]
LOOKALIKES = [
    "CT C-spine",
    "CT Head",
    "MRI Ankle Lt",
    "Patient seen and examined on the floor.",
    "Pt to floor at 1715 from PACU.",
    "Pt found on toilet.",
    "Seen by Dr. Fell.",
]
ORDINARY = "Chest clear. Abdomen soft. Eating and drinking well. Bloods are due tomorrow. "


@pytest.mark.parametrize("text", FALLS)
def test_a_fall_in_this_stay_is_found_and_quoted(detector: Detector, text: str) -> None:
    (reading,) = detector.read([text])
    assert reading.fall
    assert all(mention.evidence in text for mention in reading.mentions)


@pytest.mark.parametrize("text", NOT_FALLS)
def test_other_talk_of_falling_is_not_a_fall(detector: Detector, text: str) -> None:
    assert not detector.read([text])[0].fall


@pytest.mark.parametrize("text", LOOKALIKES)
def test_everyday_text_with_the_words_of_a_fall_does_not_even_wait_for_review(detector: Detector, text: str) -> None:
    assert not detector.read([text])[0].mentions


def test_one_sentence_late_in_a_long_note_is_found(detector: Detector) -> None:
    sentence = "At 0310 she was found on the floor by her bed."
    (reading,) = detector.read([f"{ORDINARY * 200}{sentence} {ORDINARY}"])
    assert [(mention.evidence, mention.sure) for mention in reading.mentions] == [(sentence, True)]


def test_two_falls_in_one_note_are_two_mentions(detector: Detector) -> None:
    (reading,) = detector.read(["Fell beside the bed at 0200. Fell again in the ward bathroom at 0600."])
    assert [mention.sure for mention in reading.mentions] == [True, True]


def test_a_result_does_not_depend_on_the_rest_of_the_batch(detector: Detector) -> None:
    network = detector.method.load()
    windows = [(text,) for text in FALLS + NOT_FALLS]
    alone = [network.probabilities([window])[0][0] for window in windows]
    assert [row[0] for row in network.probabilities(windows)] == pytest.approx(alone, abs=0.03)


@pytest.mark.parametrize("text", ["", " \n\n ", "...", "\x00\x1c", "跌倒 " * 200, "fell \ud800 on floor", "\u200b"])
def test_odd_text_is_read(detector: Detector, text: str) -> None:
    assert isinstance(detector.read([text])[0], Reading)


def test_a_huge_note_with_no_punctuation_is_read_in_bounded_memory(detector: Detector) -> None:
    text = "eating and drinking well " * 200_000 + "then she fell out of bed onto the ward floor"
    detector.load()
    tracemalloc.start()
    (reading,) = detector.read([text])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert reading.mentions
    assert len(reading.mentions[0].evidence) <= MAX_EVIDENCE_CHARS
    assert peak < 20 * len(text)


def test_copied_text_is_not_encoded_twice_even_if_wrapped_afresh(detector: Detector) -> None:
    (first,) = detector.read(["Slid from the commode to the floor at 1712. No injury."])
    calls = []
    with detector.method.load().encoder.register_forward_hook(lambda *_: calls.append(1)):
        (second,) = detector.read(["Slid from the commode to the\nfloor at 1712. No injury."])
    assert (calls, second.probability) == ([], first.probability)


def test_ordinary_text_needs_no_torch() -> None:
    script = (
        f"import sys, models.notes.detector as d; d.Detector().read([{ORDINARY!r}]); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_cached_encoder_loads_in_silence_without_connecting() -> None:
    script = (
        "import sys, models.notes.detector as d\n"
        "sys.addaudithook(lambda event, _: event in ('socket.connect', 'socket.getaddrinfo') and sys.exit(3))\n"
        "assert d.Detector(threads=1).read(['Fell in the ward bathroom.'])[0].fall"
    )
    encoder_files.locate(manifest.read(manifest.SHIPPED).encoder)
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert done.stdout + done.stderr == b""


def test_a_local_folder_stands_in_for_the_hub(tmp_path: Path) -> None:
    cached = encoder_files.locate(manifest.read(manifest.SHIPPED).encoder)
    for name in ("model.safetensors", "tokenizer.json"):
        (tmp_path / name).symlink_to(cached / name)
    assert Detector(encoder=str(tmp_path), operating_point="high_ppv").read([FALLS[1]])[0].fall


def test_a_missing_encoder_is_named_with_its_remedy_and_without_the_note(tmp_path: Path) -> None:
    with pytest.raises(ModelUnavailable, match="hf download") as raised:
        Detector(encoder=str(tmp_path)).read([FALLS[1]])
    assert str(tmp_path) in str(raised.value)
    assert "bathroom" not in str(raised.value)


def test_another_model_in_the_encoder_folder_is_refused(tmp_path: Path) -> None:
    cached = encoder_files.locate(manifest.read(manifest.SHIPPED).encoder)
    (tmp_path / "tokenizer.json").symlink_to(cached / "tokenizer.json")
    shutil.copy(manifest.SHIPPED / "gate.safetensors", tmp_path / "model.safetensors")
    with pytest.raises(ModelUnavailable, match="is not the model in"):
        Detector(encoder=str(tmp_path)).load()


@pytest.mark.parametrize("name", ["model.json", "screen.safetensors", "adapter.safetensors"])
def test_damaged_weights_are_reported(tmp_path: Path, name: str) -> None:
    shutil.copytree(manifest.SHIPPED, tmp_path, dirs_exist_ok=True)
    (tmp_path / name).write_bytes(b"{}")
    with pytest.raises(ModelUnavailable, match="cannot be read"):
        Detector(weights=tmp_path).load()


def test_an_unknown_device_is_reported() -> None:
    with pytest.raises(ModelUnavailable, match="device"):
        Detector(device="abacus").load()


def test_the_shipped_weights_are_small_and_the_operating_points_ordered() -> None:
    assert sum(path.stat().st_size for path in manifest.SHIPPED.iterdir()) <= 10_000_000
    points = manifest.read(manifest.SHIPPED).thresholds
    assert points["high_sensitivity"] < points["best_f1"] < points["high_ppv"]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_cuda_in_half_precision_agrees_with_the_cpu(detector: Detector) -> None:
    on_gpu = Detector(device="cuda")
    assert on_gpu.method.load().hardware.dtype == torch.float16
    expected = [reading.probability for reading in detector.read(FALLS + NOT_FALLS)]
    assert [reading.probability for reading in on_gpu.read(FALLS + NOT_FALLS)] == pytest.approx(expected, abs=0.05)
