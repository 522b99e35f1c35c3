"""The diagnoses that count in a stay: its own, and the lasting conditions from before it."""

from datetime import datetime, timedelta

from msgspec.structs import replace

from models.patient.chart import standing
from models.patient.fall_codes import Code, flags_in_stays, label_of, plain
from models.patient.listed_diagnoses import still_listed
from models.patient.record import Record
from models.patient.stays import LEAD_IN, Stay, stay_of
from schemas.codes.coded_falls import kind_of
from schemas.records.events import END_OF_TIME, UNDATED, Diagnosis

STILL_HISTORY = frozenset({"fracture", "fall_history"})
"""These count even when they are resolved."""
ADMISSION_CODED_WITHIN = timedelta(hours=48)
"""A fall that is coded this soon after admission, with no flag, is taken to be what brought the patient in."""
FLAG_AWAITED = timedelta(hours=24)
"""One that is coded later waits this long for its flag. If none comes it counts, since either answer means risk."""


def diagnoses_at(
    record: Record, stay: Stay, now: datetime, lasts: dict[str, timedelta]
) -> tuple[list[Diagnosis], datetime]:
    """Return them, and when they next change. `lasts` has the groups that outlast their own stay."""
    current, until = [], END_OF_TIME
    flags = flags_in_stays(record.chart, record.stays).get(stay.id, {}) if record.chart.codings else {}
    for fact in _in_force(standing(record.chart.diagnoses)):
        if _is_of(record, stay, fact):
            if (flags or fact.final) and (counts_from := _counts_from(record, stay, fact, flags)) > now:
                until = min(until, counts_from)
            else:
                current.append(fact)
        elif not fact.groups:
            continue
        elif not lasts.keys() >= set(fact.groups) and _is_recorded_in(record, stay, fact):
            current.append(replace(fact, at=fact.known_at))
        elif groups := tuple(group for group in fact.groups if group in lasts and now - fact.at < lasts[group]):
            # Delirium on top of dementia has one code, and only the dementia outlasts the stay.
            current.append(fact if groups == fact.groups else replace(fact, groups=groups))
            until = min(until, *(fact.at + min(lasts[group], END_OF_TIME - fact.at) for group in groups))
    return current, until


def _in_force(facts: list[Diagnosis]) -> list[Diagnosis]:
    return [fact for fact in still_listed(facts) if not (fact.resolved and STILL_HISTORY.isdisjoint(fact.groups))]


def _counts_from(record: Record, stay: Stay, fact: Diagnosis, flags: dict[str, Code]) -> datetime:
    """The stay's own fall and injuries are never among its inputs. Final coding may name them before it flags them."""
    if code := flags.get(plain(fact.code)):
        return END_OF_TIME if code.flagged.on_admission == "no" else UNDATED
    if not (fact.final and fact.groups) or _came_with_admission(record, stay, fact):
        return UNDATED
    if kind_of(fact.code, fact.system, label_of(fact), fact.groups) not in ("fall", "injury"):
        return UNDATED
    # A sender that calls even an admission's diagnoses final, and flags none, has no flag to follow.
    others = (other for other in standing(record.chart.diagnoses) if other.final and _is_of(record, stay, other))
    if not flags and any(_came_with_admission(record, stay, other) for other in others):
        return UNDATED
    return _first_sent(record, fact) + FLAG_AWAITED


def _first_sent(record: Record, fact: Diagnosis) -> datetime:
    return record.chart.first_diagnosed.get(fact.id, fact.known_at)


def _came_with_admission(record: Record, stay: Stay, fact: Diagnosis) -> bool:
    return _first_sent(record, fact) - stay.admitted_at <= ADMISSION_CODED_WITHIN


def _is_of(record: Record, stay: Stay, fact: Diagnosis) -> bool:
    if (fact.stay and stay.is_named(fact.stay)) or (fact.at == UNDATED and not fact.stay):
        return True
    return fact.at + LEAD_IN >= stay.began_at and stay_of(record.stays, fact) is stay


def _is_recorded_in(record: Record, stay: Stay, fact: Diagnosis) -> bool:
    """Whether a passing condition that began before the stay was found, still active, during it."""
    return fact.known_at + LEAD_IN >= stay.began_at and not stay_of(record.stays, fact)
