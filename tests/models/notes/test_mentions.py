from models.notes.mentions import Scored, reading
from models.notes.reading import Mention, Reading
from models.notes.sentences import split


def read(text: str, *probabilities: float) -> Reading:
    scored = [Scored(*span, probability) for span, probability in zip(split(text), probabilities, strict=True)]
    return reading(text, scored, doubtful=0.2, sure=0.6)


def test_neighbouring_sentences_about_one_fall_are_one_mention() -> None:
    text = "Found on floor. Says she slipped."
    assert read(text, 0.9, 0.3).mentions == (Mention(0.9, True, text),)


def test_two_clock_times_or_a_repeat_are_two_mentions() -> None:
    assert len(read("Fell at 0200. Fell at 0600.", 0.9, 0.9).mentions) == 2
    assert len(read("Fell by the bed. Fell again later.", 0.9, 0.9).mentions) == 2


def test_a_copied_passage_is_one_mention() -> None:
    assert len(read("Fell. Slept. Fell.", 0.9, 0.0, 0.8).mentions) == 1


def test_a_doubtful_mention_is_kept_but_is_not_a_fall() -> None:
    assert read("On the mat. Slept.", 0.4, 0.1) == Reading(0.4, False, (Mention(0.4, False, "On the mat."),))
