"""Problem lists: the PRB segments of a PPR (HL7 v2.5.1, chapter 12)."""

from schemas.read.hl7.context import Context
from schemas.records.events import Diagnosis

REMOVED = frozenset({"DE", "UN"})  # PRB-1, table 0287: deleted or unlinked
NOT_TRUE = frozenset({"refuted", "ruled out", "deleted", "cancelled", "canceled", "entered-in-error", "error"})
OVER = frozenset({"resolved", "inactive", "remission", "413322009", "73425007"})


def read_problems(context: Context) -> None:
    """A problem belongs to the patient, so it goes to the stay in which it was last stated."""
    for prb in (segment for segment in context.segments if segment.name == "PRB"):
        concept, removed = prb.concept(3), prb.get(1) in REMOVED
        if not concept and not (removed and prb.get(4)):
            continue
        statuses = {text.lower() for n in (13, 14) for coding in prb.concept(n) for text in coding[:2]}
        context.parsed.facts.append(
            Diagnosis(
                **context.shared,
                id=f"problem/{prb.get(4) or concept[0].code or concept[0].label}",
                at=context.time(prb, 7) or context.time(prb, 2) or context.known_at,
                withdrawn=removed or not NOT_TRUE.isdisjoint(statuses),
                resolved=bool(context.time(prb, 9)) or not OVER.isdisjoint(statuses),
                code="",
                sent=context.sender.sent(concept) if concept else None,
            )
        )
