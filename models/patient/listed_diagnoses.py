"""Which diagnoses are left, where each message's list takes the place of the last."""

from datetime import datetime

from schemas.records.events import UNDATED, Diagnosis


def still_listed(facts: list[Diagnosis]) -> list[Diagnosis]:
    """Leave out those that a later list of their stay no longer has."""
    listed_at: dict[str, datetime] = {}
    for fact in facts:
        if fact.listed:
            listed_at[fact.stay] = max(fact.known_at, listed_at.get(fact.stay, UNDATED))
    return [fact for fact in facts if not fact.listed or fact.known_at >= listed_at[fact.stay]] if listed_at else facts
