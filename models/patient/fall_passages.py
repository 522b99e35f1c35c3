"""The passages of a chart's notes that describe falls, each followed through the corrections of its note."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta

from msgspec import Struct
from msgspec.structs import replace

from models.patient import fall_wording as wording
from models.patient.chart import Chart
from models.patient.fall_look_backs import LookBack, look_back, sums_up_the_stay
from models.patient.mentions import age_in, is_in_stay
from models.patient.stays import Stay, stay_of
from schemas.records.events import Account, Finding, Mention, Note
from schemas.records.outputs import digest

SAME_FALL = timedelta(hours=1)
"""How far apart two accounts may put the time of one fall."""
ONE_SHIFT = timedelta(hours=12)
"""How far back a note that gives no time may be describing."""
DAY = timedelta(days=1)

Span = tuple[datetime, datetime]
Versions = list[tuple[Finding, Mention]]
"""One passage in each text that its note has had, oldest first."""


class Passage(Struct, eq=False, kw_only=True):
    id: str
    note: str
    mention: Mention
    written_at: datetime
    known_at: datetime
    stay: Stay | None
    stay_id: str
    ward: str
    place: int = 0
    """This is its place among the passages of its note."""
    sums_up_stay: bool = False
    """Its note is a discharge summary, or the like."""
    model: str = ""
    versions: Versions = []
    outdated: bool = False
    """Its note no longer says this, or an addendum has taken it back."""

    @property
    def look_back(self) -> LookBack | None:
        return look_back(self.mention, self.sums_up_stay)

    @property
    def span(self) -> Span:
        """When the fall most likely happened."""
        return self.reach if self.look_back else _span(self.mention, self.written_at)

    @property
    def reach(self) -> Span:
        """When the fall may have happened. The time of a follow-up says only that it was before then."""
        if span := self._own_span:
            return span[0], min(span[1], self.written_at) if self.look_back else span[1]
        earliest, latest = self.mention.span or (self.written_at, self.written_at)
        return earliest - ONE_SHIFT, latest

    @property
    def is_timed(self) -> bool:
        is_own = self._own_span == self.mention.span
        return is_own and wording.is_timed(self.mention) and not wording.is_a_count(self.mention)

    @property
    def _own_span(self) -> Span | None:
        return self.mention.span and (self.look_back or self.mention).span

    def account(self) -> Account:
        return Account(
            id=self.id,
            source=self.note,
            at=self.written_at,
            passage=self.mention,
            ward=self.ward,
            outdated=self.outdated,
        )


def gap(first: Span, second: Span) -> timedelta:
    return max(first[0] - second[1], second[0] - first[1], timedelta())


def successor(chart: Chart, name: str) -> str:
    """The id of the note that now stands in this one's place, which is its own if none has replaced it."""
    passed = set()
    while (note := chart.notes.get(name)) and note.replaced_by and name not in passed:
        passed.add(name)
        name = note.replaced_by
    return name


def passages_of(chart: Chart, stays: list[Stay]) -> dict[str, list[Passage]]:
    """The passages in the current text of each note, by its id."""
    texts = defaultdict(list)
    for finding in chart.findings.values():
        texts[successor(chart, finding.note)].append(finding)
    named = {name: stay for stay in stays if stay.status != "cancelled" for name in (*stay.aliases, stay.id)}
    found = {}
    for name, findings in texts.items():
        note = chart.notes.get(name)
        if note is None or note.withdrawn or chart.notes.get(note.part_of, note).withdrawn:
            continue
        current = next((one for one in findings if (one.note, one.digest) == (name, note.digest)), None)
        stay = named.get(note.stay) or stay_of(stays, note)
        if current and (
            stay or (note.setting in ("inpatient", "emergency") and not any(s.is_named(note.stay) for s in stays))
        ):
            older = sorted((one for one in findings if one is not current), key=lambda one: (one.known_at, one.id))
            found[name] = list(_passages(chart, note, [*older, current], stay))
    _apply_addenda(chart, texts, found)
    return found


def _apply_addenda(chart: Chart, texts: dict[str, list[Finding]], passages: dict[str, list[Passage]]) -> None:
    """A passage that a later addendum takes back only waits for review, as one that its own note retracts does."""
    for finding in chart.findings.values():
        addendum = chart.notes.get(finding.note) if finding.takes_back else None
        if addendum and not addendum.withdrawn and addendum.digest == finding.digest:
            name = successor(chart, finding.takes_back)
            # A note that is sent late, or again once it is signed, still has the text that the addendum is about.
            is_unchanged = name == finding.takes_back and len(texts.get(name, ())) == 1
            for passage in passages.get(name, []):
                if passage.known_at <= finding.known_at or (is_unchanged and passage.written_at <= addendum.at):
                    passage.mention, passage.outdated = replace(passage.mention, sure=False), True


def _passages(chart: Chart, note: Note, findings: list[Finding], stay: Stay | None) -> Iterator[Passage]:
    told_until = max((one.span[1] for one in findings[-1].mentions if one.span), default=note.at)
    for versions in _followed(findings):
        (first, original), (finding, mention) = versions[0], versions[-1]
        if finding is not findings[-1]:
            continue
        header = note
        if len(versions) > 1 and first.at < note.at:
            header, mention = replace(note, at=first.at), _as_first_written(original, mention, first.at)
        elif told_until > note.at:
            header = replace(note, at=told_until)  # It was opened before a fall that it tells of.
        age = age_in(chart, note) if mention.of_baby else None
        if is_in_stay(mention, header, stay.began_at if stay else None, age):
            at = _span(original, first.at)[1]
            at = min(at, stay.discharged_at or at) if stay else at
            yield Passage(
                id=digest([first.patient, first.note, at, original.evidence]),
                note=note.id,
                mention=mention,
                written_at=header.at,
                known_at=min(first.known_at, note.known_at),
                stay=stay,
                stay_id=stay.id if stay else note.stay,
                ward=note.ward,
                place=finding.mentions.index(versions[-1][1]),
                sums_up_stay=sums_up_the_stay(note),
                model=finding.model,
                versions=versions,
            )


def _followed(findings: list[Finding]) -> list[Versions]:
    """Pair each text's passages with those of the texts before it, the most alike first."""
    followed: list[Versions] = []
    for finding in findings:
        pairs = [(known, new) for known in followed for new in finding.mentions if _is_rewritten(known, finding, new)]
        unpaired = list(finding.mentions)
        for known, new in sorted(pairs, key=lambda pair: -wording.likeness(pair[0][-1][1], pair[1])):
            if known[-1][0] is not finding and new in unpaired:
                known.append((finding, new))
                unpaired.remove(new)
        followed += [[(finding, new)] for new in unpaired]
    return followed


def _is_rewritten(known: Versions, finding: Finding, new: Mention) -> bool:
    text, old = known[-1]
    if wording.likeness(old, new) >= wording.MENDED:
        return True
    if new.repeat > old.repeat:
        return False
    if wording.is_timed(old) and wording.is_timed(new) and _as_first_written(old, new, text.at).span == old.span:
        return True
    if wording.circumstances(old, new) == "conflict":
        return False
    return gap(_span(old, text.at), _span(new, finding.at)) <= (SAME_FALL if old.span and new.span else ONE_SHIFT)


def _as_first_written(original: Mention, mention: Mention, written_at: datetime) -> Mention:
    """A correction may bear the time that it was made, but "at 10:00" in it still means the day that it first did."""
    if original.span and wording.has_same_numbers(original, mention):
        return replace(mention, span=original.span)
    if mention.span and (late := mention.span[0] - written_at - SAME_FALL) > timedelta():
        shift = (late.days + 1) * DAY
        return replace(mention, span=(mention.span[0] - shift, mention.span[1] - shift))
    return mention


def _span(mention: Mention, written_at: datetime) -> Span:
    return mention.span or (written_at - (ONE_SHIFT if mention.refers_back else SAME_FALL), written_at)
