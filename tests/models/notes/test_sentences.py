import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.notes.reading import MAX_EVIDENCE_CHARS
from models.notes.sentences import plain, split


@pytest.mark.parametrize(
    "expected",
    [
        ["She has had no\nfalls since admission.", "\n", "Walks with a stick."],
        ["A&O x2", "\n", "Grip 3\\5 on left"],
        ["FOUND ON THE\nFLOOR"],
        ["Seen by Dr. K at 3 a.m. today.", " ", "Temp 37.9."],
        ["Pt. found on floor"],
        ["No pain.,", "", "PLAN: home"],
        ["obs stable", "\r\n\r\n", "slept well"],
    ],
)
def test_a_line_break_ends_a_sentence_unless_it_is_wrapping(expected: list[str]) -> None:
    text = "".join(expected)
    assert [text[start:end] for start, end in split(text)] == expected[::2]


@given(st.lists(st.one_of(st.text(), st.sampled_from([". ", "\n", "word " * 70, "x" * 400]))).map("".join))
def test_sentences_are_short_and_lose_nothing(text: str) -> None:
    found = [text[start:end] for start, end in split(text)]
    assert all(0 < len(sentence) <= MAX_EVIDENCE_CHARS for sentence in found)
    assert "".join("".join(found).split()) == "".join(text.split())


def test_shorthand_is_spelled_out_but_physical_therapy_is_not_the_patient() -> None:
    assert plain("Pt FOF by\nPT") == "patient found on floor by pt."
    assert plain("PT SLID FROM W/C.") == "patient slid from wheelchair."
