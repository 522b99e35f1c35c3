"""Which versions of an order or a stop a chart keeps, and when each took effect."""

from datetime import datetime, timedelta
from itertools import pairwise
from operator import attrgetter

from schemas.records.events import UNDATED, Medication

VERSIONS_KEPT = 12
SENT_WITHIN = timedelta(days=25)
"""A change that is dated further than this before its message is taken to have a slip in its month or year."""

_terms_of = attrgetter(
    *("sent", "drug", "amount", "unit", "per_day", "route", "as_needed", "from_home"),
    *("ends_at", "once", "over", "withdrawn"),
)


def made_at(version: Medication) -> datetime:
    """Return when the version was made, which in HL7 v2 may be well before it was sent."""
    changed_at, known_at = version.changed_at, version.known_at
    if not changed_at or (version.message and not timedelta() <= known_at - changed_at <= SENT_WITHIN):
        return known_at
    return changed_at


def is_repeat(version: Medication, before: Medication) -> bool:
    """Return whether it changes nothing that is read. An amendment that gives no start has the time of its message."""
    return (version.at == before.at or version.amended) and _terms_of(version) == _terms_of(before)


def is_copy(one: Medication, other: Medication) -> bool:
    """Return whether the two are one version, delivered twice. An HL7 message is known by its own id instead."""
    if one.message or other.message:
        return False
    if one.by_arrival or other.by_arrival:
        return is_repeat(one, other)
    return one.version == other.version and one.known_at == other.known_at


def older_kept(versions: list[Medication]) -> list[Medication]:
    """Return all but the current version. Where there are too many, one that changed nothing goes first."""
    older = [one for one, following in pairwise(versions) if not is_copy(one, following)]
    if len(older) > VERSIONS_KEPT:
        del older[next((n for n in range(1, len(older)) if is_repeat(older[n], older[n - 1])), 0)]
    return older


def changes_in(versions: list[Medication]) -> list[tuple[datetime, Medication]]:
    """Return each version of an order that changed it, with when it did. The first has no such time.

    A withdrawal undoes all before it. Some senders give every message the time of the order, so that is not believed.
    """
    changes = [(UNDATED, versions[0])]
    for before, version in pairwise(versions):
        if version.withdrawn:
            changes = [(UNDATED, version)]
        elif not is_repeat(version, changes[-1][1]):
            changed_at = made_at(version) if made_at(version) > made_at(before) else version.known_at
            changes.append((max(changed_at, changes[-1][0]), version))
    return changes
