"""Reads tick boxes, before or after their wording, one to a line or several."""

import re
from collections.abc import Iterator
from itertools import pairwise

from models.notes.forms.items import Item, Line, lines_of
from models.notes.forms.wording import Says, says
from models.notes.sentences import Span

_AFTER_AN_ANSWER = r"(?i:(?<=\b[yn])|(?<=\bno)|(?<=\byes))"
_TICK = r"[xX✓✔✗✘√*•●■+/]"
BOX = re.compile(
    rf"(?=[^a-wyzA-WYZ\d,.])(?:(?P<ticked>\[ ?(?:{_TICK}|[yY]|(?i:yes|checked)) ?\]|[({{<] ?[xX✓✔√*•●] ?[)}}>]"
    rf"|(?:(?<!\w)|{_AFTER_AN_ANSWER})_{{1,9}} ?[xX✓✔] ?_+"
    r"|[☑☒⊠✅🗹🗷◉⦿🔘✓✔√]\ufe0f?|(?P<bullet>[■●◼⬛▣]))"
    r"|\[(?:[ _\u00a0]{0,3}|[-nN]|(?i:no|n/a|unchecked))\]|\([ _]{1,3}\)|\(\)|\{ {0,2}\}|< >"
    r"|[☐□▢◻⬜❏❐❑❒○◯⚪✗✘✖❌]\ufe0f?"
    rf"|{_AFTER_AN_ANSWER}_{{2,9}}(?!\w)"
    r"|^[ \t]*(?:_{2,4}|(?P<typed>[xX]))(?= +[A-Z])"
    r"|(?<![\w/])_{2,4}(?= ?(?:Yes|No|YES|NO|Fall|Found|Patient|Pt)\b))",
    re.MULTILINE,
)
_HOLLOW = re.compile(r"[☐□▢◻⬜○◯⚪]")
_STEM_END = re.compile(r"[:?](?!\d)|\s(?=(?:yes|y|no|n)\W*$)", re.IGNORECASE)
_NEXT_STEM = re.compile(r"(?:\s{2,}|[|;\t.,]\s*|(?:(?<=\byes)|(?<=\bno)) )(?=\w)", re.IGNORECASE)
_ANSWERED = re.compile(r"[^:?]{1,40}: +(?!\W*(?:tick|check|select|mark|choose|please|see|yes))\w[^:?]*$", re.IGNORECASE)
_COUNT = re.compile(r" *[>≥]?\d\+? *")
_LONGEST_STEM = 200


def boxes(text: str) -> Iterator[Item]:
    """Yield an item for each ticked box, and an empty one for each other box and each question with no tick."""
    bullets_are_ticks = _HOLLOW.search(text) is not None
    groups: list[tuple[Span, list[tuple[Span, Span, bool]]]] = []
    above, in_list = (0, 0), False
    for line in lines_of(text) if BOX.search(text) else ():
        marks = [mark for mark in BOX.finditer(line.text) if bullets_are_ticks or not mark["bullet"]]
        if not marks:
            in_list = False
            if not _ANSWERED.match(line.text):  # "Visitors: sister" is not the question of the boxes below it.
                above = (line.start, line.end) if len(line.text) < _LONGEST_STEM else (0, 0)
            continue
        for stem, box, wording, ticked in _options(line, marks):
            if stem or not in_list:
                groups.append((stem or above, []))
            groups[-1][1].append((box, wording, ticked))
            in_list = True
        if groups[-1][0][0] >= line.start:  # A question with its boxes beside it does not head the next line.
            above, in_list = (0, 0), False
    for stem, options in groups:
        yield from _items(text, stem, options)


def _options(line: Line, marks: list[re.Match[str]]) -> Iterator[tuple[Span | None, Span, Span, bool]]:
    """Yield the question that starts here if one does, the box, its wording, and whether it is ticked."""
    text = line.text
    edges = [0, *(edge for mark in marks for edge in mark.span()), len(text)]
    gaps = list(pairwise(edges))[::2]

    def placed(start: int, end: int) -> Span:
        return line.start + start, line.start + end

    def has_words(start: int, end: int) -> bool:
        return any(map(str.isalpha, text[start:end]))

    first = text[slice(*gaps[0])]
    last_word = (first.split() or [""])[-1].lower()
    ends_in_a_box = not (has_words(*gaps[-1]) or _COUNT.fullmatch(text, *gaps[-1]))
    follows = has_words(*gaps[0]) and (ends_in_a_box or last_word in ("yes", "y"))
    gaps = [
        _last_sentence(text, *gap) if follows or at == 0 else _first_sentence(text, *gap) for at, gap in enumerate(gaps)
    ]
    stem = placed(*gaps[0]) if has_words(*gaps[0]) and not follows else None
    for at, mark in enumerate(marks):
        start, end = gaps[at if follows else at + 1]
        next_stem = None
        if follows:
            cuts = [cut.end() for cut in _STEM_END.finditer(text, start, end) if has_words(cut.end(), end)]
            if cuts and has_words(start, cuts[-1]):
                stem, start = placed(start, cuts[-1]), cuts[-1]
        elif (cut := _NEXT_STEM.search(text, start + 2, end)) and text[start:end].rstrip().endswith((":", "?")):
            next_stem, end = placed(cut.end(), end), cut.start()
        yield stem, placed(*mark.span()), placed(start, end), bool(mark["ticked"] or mark["typed"])
        stem = next_stem


def _first_sentence(text: str, start: int, end: int) -> Span:
    """A note may have lost its line breaks, and the prose beside a box is no part of the box's wording."""
    end = min(end, start + _LONGEST_STEM)
    stop = text.find(". ", start, end)
    is_next_question = stop >= 0 and text.find(". ", stop + 1, end) < 0 and text[stop:end].rstrip().endswith((":", "?"))
    return start, end if stop < 0 or is_next_question else stop + 1


def _last_sentence(text: str, start: int, end: int) -> Span:
    start = max(start, end - _LONGEST_STEM)
    stop = text.rfind(". ", start, start + len(text[start:end].rstrip(". ")))
    return start if stop < 0 else stop + 2, end


def _items(text: str, stem: Span, options: list[tuple[Span, Span, bool]]) -> Iterator[Item]:
    question = text[slice(*stem)]
    wordings = [text[slice(*wording)].strip(" \t|/,;:-") for _, wording, _ in options]
    answers = [re.split(r"\s*[,(\u2013\u2014:]|\s-\s", wording, maxsplit=1)[0] for wording in wordings]
    is_yes_or_no = all(says(answer) is not Says.TEXT for answer in answers[:2])
    is_open = question.rstrip().endswith((":", "?")) or "\n" not in text[stem[0] : options[0][0][0]]
    if not any(ticked for *_, ticked in options) and (is_yes_or_no or is_open):
        yield Item(question, "", (stem,), stem)
    for (box, wording, ticked), words, answer in zip(options, wordings, answers, strict=True):
        own = min(box[0], wording[0]), max(box[1], wording[1])
        if not ticked:
            yield Item(words, "", (own,), own)
        elif is_yes_or_no or says(answer) in (Says.YES, Says.NO):
            yield Item(question, answer or "yes", (stem, own), (stem[0] if question else own[0], own[1]))
        else:
            yield Item(question, words, (own,), own, is_choice=True)
