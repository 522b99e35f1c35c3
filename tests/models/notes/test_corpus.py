import json
from functools import cache
from pathlib import Path

import pytest
from sklearn.feature_extraction.text import HashingVectorizer

from models.notes.training import passages

PUBLIC = Path(__file__).parents[4] / "shared/data/notes/real.jsonl"


def near_copies(texts: list[str], others: list[str]) -> int:
    """How many of the texts, of eight words or more, share most of their word triples with one of the others."""
    triples = HashingVectorizer(ngram_range=(3, 3), binary=True, alternate_sign=False, token_pattern=r"\w+")
    similarity = triples.transform([text for text in texts if len(text.split()) >= 8]) @ triples.transform(others).T
    return int((similarity.max(axis=1).toarray() > 0.6).sum())


@cache
def texts(split: str) -> list[str]:
    folders = [split, "train/notes", "train/lookalikes"] if split == "train" else [split]
    return [passage.text for folder in folders for passage in passages.load(folder)]


@pytest.mark.parametrize(("one", "other"), [("dev", "train"), ("test", "train"), ("test", "dev")])
def test_no_passage_has_a_near_copy_in_another_split(one: str, other: str) -> None:
    assert near_copies(texts(other), texts(one)) == 0


@pytest.mark.skipif(not PUBLIC.exists(), reason="needs ../shared/data/notes/real.jsonl")
def test_nothing_trained_on_is_a_near_copy_of_the_public_text() -> None:
    public = [json.loads(line)["text"] for line in PUBLIC.read_text().splitlines()]
    assert near_copies(texts("train") + texts("dev"), public) == 0


def test_marks_become_sentence_labels() -> None:
    passage = passages.parse(r"=fall|Settled.\n[[Found on floor.]] No injury.", "author")
    assert (passage.marked, passage.keyword_free_fall) == (["Found on floor."], True)


def test_a_fall_without_marks_is_refused() -> None:
    with pytest.raises(ValueError, match="if and only if"):
        passages.parse("fall|Found on floor.", "author")
