"""Keeps a number that is sent beside each patient's own from making them one person.

One pair of numbers always links, since nothing can tell a true pair from a number and a placeholder. The doubt begins
when a number has two partners that one authority issued, and that were neither sent together nor merged. An authority
gives a person one number, so those are taken for two people unless they came with the same date of birth.
"""

from datetime import timedelta

from msgspec.structs import replace

from models.patient.chart import standing
from models.patient.ordering import is_newer
from schemas.records.events import AnyFact, Merge
from schemas.records.keys import is_provisional
from schemas.records.outputs import DeadLetter, to_json
from streams.engine.merging import gives_away
from streams.engine.state import Facts, PatientState

REPORT_EVERY = timedelta(days=1)
NOT_LINKED = (
    "one record number is sent beside the numbers of what seem to be different people, so it was not linked with the "
    "second: list it under identity.placeholders in the site file, or merge them if they are one person"
)


def without_doubtful(state: PatientState, entry: Facts) -> tuple[Facts, list[DeadLetter]]:
    """Return the entry without the links that would give this chart to a second person, and the letter that says so.

    A refused link leaves no tombstone. There could be one for each patient, and a later message may prove it true.
    """
    if not any(type(fact) is Merge and _links_records(fact) for fact in entry.facts):
        return entry, []
    merges = {merge.id: merge for merge in standing(state.record.chart.merges)}
    facts: list[AnyFact] = []
    letters = []
    for fact in entry.facts:
        if type(fact) is Merge and _links_records(fact):
            if held := merges.get(fact.id):
                fact = _with_known_date(fact, held)
            elif not state.shared_until and gives_away(state, fact) and _is_doubtful(fact, [*merges.values()]):
                if not state.link_refused_at or entry.received_at >= state.link_refused_at + REPORT_EVERY:
                    state.link_refused_at = entry.received_at
                    letters.append(_letter(state, fact))
                continue
            merges[fact.id] = fact
        facts.append(fact)
    return replace(entry, facts=facts), letters


def joins_people(state: PatientState) -> bool:
    """Return whether a number in this chart has partners with different dates of birth.

    Refusing a link cannot prevent that where the shared number is the one that the messages are filed under.
    """
    merges = standing(state.record.chart.merges)
    dated = [merge for merge in merges if merge.birth_date]
    return any(
        _dates_differ(link.birth_date, other.birth_date) and _are_rivals(link, other, merges)
        for n, link in enumerate(dated)
        for other in dated[:n]
    )


def _links_records(merge: Merge) -> bool:
    return merge.link and not (merge.withdrawn or is_provisional(merge.patient) or is_provisional(merge.into))


def _with_known_date(link: Merge, held: Merge) -> Merge:
    """Return the later version. Many messages have no date of birth, and those do not erase one."""
    later, earlier = (link, held) if is_newer(link, held) else (held, link)
    return replace(later, birth_date=later.birth_date or earlier.birth_date)


def _is_doubtful(link: Merge, merges: list[Merge]) -> bool:
    dates = {other.birth_date for other in merges if link.patient in _ends(other) and _are_rivals(link, other, merges)}
    return bool(dates) and link.birth_date not in dates - {""}


def _are_rivals(link: Merge, other: Merge, merges: list[Merge]) -> bool:
    """Return whether they give one number two partners of one authority, which nothing else says are one person's."""
    common, partners = _ends(link) & _ends(other), _ends(link) ^ _ends(other)
    return (
        _links_records(link)
        and _links_records(other)
        and len(partners) == 2
        and len({key.rpartition("|")[0] for key in partners}) == 1
        and partners.isdisjoint({*link.sent_with, *other.sent_with})
        and not partners <= _merged_with(min(partners), merges)
        # A merge message that has both of the survivor's numbers may name the common one as the survivor.
        and not any(merge.patient in partners and merge.into in common for merge in merges if not merge.link)
    )


def _ends(link: Merge) -> set[str]:
    return {link.patient, link.into}


def _merged_with(key: str, merges: list[Merge]) -> set[str]:
    """The keys that are one person's with this, whatever numbers were sent together. FHIR merges go by resource ids."""
    keys, pairs = {key}, [_ends(merge) for merge in merges if not _links_records(merge)]
    while found := {end for pair in pairs if pair & keys for end in pair} - keys:
        keys |= found
    return keys


def _dates_differ(one: str, other: str) -> bool:
    """A date may be known only to the year or the month."""
    return not (one.startswith(other) or other.startswith(one))


def _letter(state: PatientState, link: Merge) -> DeadLetter:
    return DeadLetter(
        code="shared_record_number",
        reason=NOT_LINKED,
        source=f"events offset {state.position[0]}",
        original=to_json({"patient": link.patient, "into": link.into}),
        truncated=True,
        patient=link.patient,
    )
