"""Why the patient came: PV2-3, or a chief complaint in an OBX. A fall there is history, as it is in a DG1."""

from collections.abc import Iterator

from schemas.read.hl7.context import Context
from schemas.read.hl7.er7 import Segment
from schemas.read.parsed import changed
from schemas.records.events import Diagnosis
from schemas.records.sent import Coding, Concept

REASONS_READ = 8


def read_admit_reason(context: Context, pv2: Segment) -> None:
    """A later reason, such as the fracture that was then found, does not withdraw the fall."""
    if fall := context.codes.came_with_fall(_reasons(pv2, 3)):
        context.parsed.facts.append(
            Diagnosis(
                **changed(context.shared, message=""),
                id=f"{context.stay}/reason",
                at=context.known_at,
                code="",
                sent=context.sender.sent(fall),
            )
        )


def read_complaint(context: Context, obr: Segment, obx: Segment, state: dict[str, int]) -> None:
    """A complaint that is corrected to something else withdraws the fall."""
    fall = context.codes.came_with_fall(_reasons(obx, 5))
    if fall or state["amended"] or state["withdrawn"]:
        written = context.written(obx, 14) or context.written(obr, 7)
        context.parsed.facts.append(
            Diagnosis(
                **context.shared,
                **changed(state, withdrawn=state["withdrawn"] or not fall),
                id=f"{context.stay}/complaint/{obx.get(4)}@{int(written.timestamp()) if written else ''}",
                at=min(written or context.known_at, context.known_at),
                code="",
                sent=context.sender.sent(fall) if fall else None,
            )
        )


def _reasons(segment: Segment, n: int) -> Iterator[Concept]:
    """Yield each repetition. One with a single component may be a code or plain words."""
    yield segment.concept(n)
    for parts in list(segment.repeats(n))[1:REASONS_READ]:
        if texts := [segment.clean(n, part[:200]) for part in parts[:3]]:
            yield (Coding(*texts),)
