import json
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from transformers import AutoModelForMaskedLM, AutoTokenizer
from typer.testing import CliRunner

from models.notes.detector import Detector
from models.notes.figures import accuracy
from models.notes.hardware import Hardware
from models.notes.site import SiteNote, TooFewLabels, train_on_site
from models.notes.site.bert import Bert
from models.notes.site.cleaning import clean
from models.notes.site.comparison import best_of
from models.notes.site.paper_model import PaperModel
from models.notes.site.pretraining import pretrain
from models.notes.site.records import DAY, split_by_patient
from streams.cli import app
from tests.messages import Patient

SMALL_BERT = "sentence-transformers/all-MiniLM-L6-v2"
FALL = "Found on the floor by the bed."
ORDINARY = "Slept well. Eating and drinking."
LONG = "Chest clear, abdomen soft, and calves not tender. " + " ".join(f"Dose {dose} given." for dose in range(12))
# The site's own code for a fall, which only a model trained there can know.
LOCAL_FALL = "Code maple activated."


def history(fall: str, patients: int = 60) -> list[SiteNote]:
    """A note a day for three days. Every other patient has a reported fall on the second."""
    notes = []
    for patient in range(patients):
        falls = (1.4 * DAY,) if patient % 2 else ()
        for day, text in enumerate([LONG, fall if falls else ORDINARY, ORDINARY]):
            at = (day + 0.5) * DAY
            notes.append(SiteNote(f"{patient}.{day}", f"P{patient}", "V1", at, text, 0, None, falls, patient % 4 == 1))
    return notes


@pytest.fixture(scope="module")
def tiny_bert(tmp_path_factory: pytest.TempPathFactory) -> str:
    """The first layer of a real, small BERT."""
    name, folder = SMALL_BERT, tmp_path_factory.mktemp("bert")
    torch.set_num_threads(1)
    AutoModelForMaskedLM.from_pretrained(name, num_hidden_layers=1).save_pretrained(folder)
    AutoTokenizer.from_pretrained(name).save_pretrained(folder)
    return str(folder)


@pytest.mark.slow
def test_a_model_that_learns_the_sites_wording_wins_and_loads(tiny_bert: str, tmp_path: Path) -> None:
    report = train_on_site(history(LOCAL_FALL), tmp_path, seed=0, base_encoder=tiny_bert, progress=lambda _: None)
    assert report["chosen"] == "paper"
    assert {"shipped", "fine_tuned", "tfidf_svm", "tfidf_logistic", "tfidf_tree"} < set(report["candidates"])
    assert list(report["paper"]["windows"]) == ["1_day", "2_day", "3_day", "whole_stay"]
    assert report["paper"]["pretraining_segments"] == 1
    assert report["icd_codes"]["specificity"]["value"] == 1
    assert "maple" not in json.dumps(report)
    detector = Detector(weights=tmp_path)
    assert [reading.fall for reading in detector.read([LOCAL_FALL, ORDINARY, ""])] == [True, False, False]
    assert detector.version == report["version"]


@pytest.mark.slow
def test_train_with_notes_writes_a_bundle_that_the_notes_command_uses(tmp_path: Path) -> None:
    """Ten of the thirty falls have no report, so the label file is needed too."""
    messages, labels = [], ["id,fall"]
    for n in range(60):
        patient, fell = Patient(str(700000 + n), visit=f"V{n}"), n % 2
        messages += [patient.admit(), patient.note(LOCAL_FALL if fell else ORDINARY, 7, f"D{n}")]
        if fell and n < 40:
            messages.append(patient.report_fall(7, f"I{n}"))
        elif fell:
            labels.append(f"D{n},yes")
        messages.append(patient.discharge(10))
    feed, label_file, bundle = tmp_path / "feed.hl7", tmp_path / "labels.csv", tmp_path / "bundle"
    feed.write_bytes(b"\n".join(messages))
    label_file.write_text("\n".join(labels))
    options = ["--notes", "--note-labels", label_file, "--note-encoder", SMALL_BERT, "--out", bundle]
    trained = CliRunner().invoke(app, ["train", str(feed), *map(str, options)], catch_exceptions=False)
    assert "the bundle uses: the paper's method" in trained.stderr
    assert json.loads((bundle / "metrics.json").read_text())["notes"]["records"]["train"]["falls"] == 18
    assert "notes/head.safetensors" in json.loads((bundle / "manifest.json").read_text())["files"]
    assert "maple" not in (bundle / "report.html").read_text()

    lines = "\n".join(json.dumps({"id": n, "text": text}) for n, text in enumerate([LOCAL_FALL, ORDINARY]))
    read = CliRunner().invoke(app, ["notes", "-", "--models", str(bundle)], input=lines, catch_exceptions=False)
    assert [json.loads(line)["fall"] for line in read.stdout.splitlines()] == [True, False]


@pytest.mark.slow
def test_the_shipped_model_is_kept_on_a_tie_and_a_missing_base_is_reported(tmp_path: Path) -> None:
    report = train_on_site(history(FALL), tmp_path / "out", seed=0, base_encoder=str(tmp_path), progress=lambda _: None)
    assert report["chosen"] == "shipped"
    assert report["fine_tuning_passages"] == 1
    assert report["candidates"]["fine_tuned"]["test"]["best_f1"]["f1"]["value"] == 1
    assert "cannot be loaded" in report["paper"]["skipped"]
    assert Detector(weights=tmp_path / "out").read([FALL])[0].fall


def test_a_model_that_flags_every_note_is_never_chosen() -> None:
    records = split_by_patient(history(FALL), seed=0)["1_day"].validation
    flagging_all = accuracy([True] * len(records), [record.fall for record in records]).f1.value
    assert best_of({"shipped": 0, "fine_tuned": 0, "paper": flagging_all}, records) == "shipped"
    assert best_of({"shipped": 0, "fine_tuned": 0, "paper": flagging_all + 0.1}, records) == "paper"


def test_too_few_labels_are_counted_without_a_small_cell(tmp_path: Path) -> None:
    with pytest.raises(TooFewLabels, match="has fewer than 10 and 10"):
        train_on_site(history(FALL, 19), tmp_path, seed=0, progress=lambda _: None)


def test_windows_start_at_the_fall_and_no_patient_is_on_two_sides() -> None:
    splits = split_by_patient(history(FALL), seed=0)
    sizes = {name: {len(record.notes) for record in split.train if record.fall} for name, split in splits.items()}
    assert sizes == {"1_day": {1}, "2_day": {2}, "3_day": {2}, "whole_stay": {3}}
    parts = [
        {record.notes[0].patient for split in splits.values() for record in getattr(split, part)}
        for part in ("train", "validation", "test")
    ]
    assert sum(map(len, parts)) == len(set().union(*parts)) == 60


def test_without_fall_reports_only_labelled_notes_are_used() -> None:
    notes = [
        replace(note, stay_falls=(), label=note.text == FALL if note.id.endswith(".1") else None)
        for note in history(FALL)
    ]
    records = split_by_patient(notes, seed=0)["1_day"].train
    assert all([note.label for note in record.notes] == [record.fall] for record in records)


def test_cleaning_drops_headers_signatures_escapes_and_repeats() -> None:
    notes = ["MRN: 123\nSlept  well.\\.br\\Fell at 0300.\nElectronically signed by RN K", "Slept well. Sore hip."]
    assert clean(notes) == "Slept well. Fell at 0300. Sore hip."


@pytest.mark.parametrize(
    "device",
    ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU"))],
)
def test_pretraining_changes_the_encoder_and_long_text_is_segmented(tiny_bert: str, device: str) -> None:
    bert = Bert(tiny_bert, Hardware.choose(device, training=True))
    assert [len(segment) for segment in bert.segments("word " * 900)] == [400, 400, 106]
    (before,) = bert.cls_vectors(bert.segments(LONG))
    assert pretrain(bert, [LONG, LONG, ORDINARY], 10, 0, lambda _: None) == 1
    assert not torch.equal(before, bert.cls_vectors(bert.segments(LONG))[0])
    assert len(PaperModel(bert).probabilities(["word " * 1_300, ""])) == 2
