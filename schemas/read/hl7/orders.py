"""Drug orders and doses: ORM, OMP, RDE and RAS."""

from datetime import datetime, timedelta

from schemas.read.hl7.context import Context
from schemas.read.hl7.drugs import Described, doses_in, order_in
from schemas.read.hl7.er7 import Segment
from schemas.records.events import Medication

# ORC-1 (table 0119) and ORC-5 (table 0038).
STOPS = frozenset({"DC", "OD", "DR", "CA", "OC", "CR", "HD", "OH", "HR", "RP", "RQ", "RU", "UA"})
STOPPED = frozenset({"DC", "CA", "HD", "RP", "CM", "ER"})
RELEASES = frozenset({"RL", "OE", "OR"})
PLACES = frozenset({"NW", "RO"})


def read_orders(context: Context) -> None:
    groups: list[list[Segment]] = [[context.sender.marks.absent]]
    for segment in context.segments:
        if segment.name == "ORC":
            groups.append([segment])
        elif segment.name not in ("PID", "PV1"):
            groups[-1].append(segment)
    for group in groups if len(groups[0]) > 1 else groups[1:]:
        if doses := [segment for segment in group if segment.name == "RXA"]:
            for rxa, dose in zip(doses, doses_in(group, context.sender), strict=True):
                _dose(context, group[0], rxa, dose)
        else:
            _order(context, group[0], group[1:], order_in(group, context.sender))


def _number(orc: Segment, n: int) -> str:
    """An order number is unique only within the application that gave it."""
    if orc.delimiters.component not in orc.raw(n):
        return orc.get(n)
    number, *namespace = [orc.clean(n, part) for part in orc.parts(n)[:3]]
    return "^".join(filter(None, (number, next(filter(None, namespace), "")))) if number else ""


def _order(context: Context, orc: Segment, rest: list[Segment], drug: Described | None) -> None:
    if not drug and any(segment.name == "OBR" for segment in rest):
        return
    filler = _number(orc, 3)
    order = _number(orc, 2) or filler or (f"{context.stay}/{drug.name}" if drug else "")
    control, status, facts = orc.get(1), orc.get(5), context.parsed.facts
    made_at = context.time(orc, 9)
    effective_at = context.time(orc, 15) or made_at or context.known_at
    changed_at = made_at if made_at != context.known_at else None
    stopped = control in STOPS or status in STOPPED
    in_process = control == "SC" and status == "IP"  # how a sender that holds by ORC-5 ends the hold
    start, end = _period(context, orc, rest) if drug else (None, None)
    # An order that is first heard of when it is complete, as one given in an emergency is, was still carried out.
    done = control == "NW" and status == "CM"
    if order and not done and (stopped or in_process or control in RELEASES):
        facts.append(
            Medication(
                **context.shared,
                id=f"{order}/stop",
                at=effective_at,
                changed_at=changed_at,
                withdrawn=not stopped,
                status="stopped",
                order=order,
                filler=filler,
            )
        )
    if drug and (done or not (stopped or control in RELEASES)):
        at = start or effective_at
        once = end == at or (done and not end)
        fact = Medication(**context.shared, **drug.fields, id=order, at=at, ends_at=end, order=order, filler=filler)
        fact.once = once or (fact.once and not end)
        fact.changed_at, fact.amended = changed_at, not start and control not in PLACES
        fact.from_home |= not once and bool(orc.raw(29)) and _is_outpatient(context, orc, at)
        facts.append(fact)


def _is_outpatient(context: Context, orc: Segment, start: datetime) -> bool:
    """ORC-29 (table 0482) says so. An emergency department may call its own new orders that, so they are left out."""
    is_marked = any(word.lower() in ("o", "outpatient") for coding in orc.concept(29) for word in coding[:2])
    return is_marked and (context["PV1"].get(2) != "E" or start < context.known_at - timedelta(days=1))


def _period(context: Context, orc: Segment, rest: list[Segment]) -> tuple[datetime | None, datetime | None]:
    """An order runs from the first step of its timing to the last. A step with no end leaves it with none."""
    if steps := [segment for segment in rest if segment.name == "TQ1"]:
        starts, ends = [context.time(tq1, 7) for tq1 in steps], [context.end(tq1, 8) for tq1 in steps]
        if any(starts) or any(ends):
            return min(filter(None, starts), default=None), max(filter(None, ends)) if ends[-1] else None
    rxe = next((segment for segment in rest if segment.name == "RXE"), context.sender.marks.absent)
    for segment, n in ((rxe, 1), (orc, 7)):
        steps = [Segment(segment.name, [""] * n + [step], segment.delimiters) for step in _steps(segment, n)]
        start, end = context.time(steps[0], n, 4), context.end(steps[-1], n, 5)
        if start or end:
            return start, end
    return None, None


def _steps(segment: Segment, n: int) -> list[str]:
    return segment.raw(n).split(segment.delimiters.repeat)


def _dose(context: Context, orc: Segment, rxa: Segment, dose: Described) -> None:
    written = context.written(rxa, 3)
    context.parsed.facts.append(
        Medication(
            patient=context.patient,
            id=f"{dose.name}@{int((written or context.known_at).timestamp())}",
            at=context.passed(written, rxa, 3) if written else context.known_at,
            known_at=context.known_at,
            stay=context.stay,
            message=context.origin,
            simulated=context.sender.simulated,
            status="given",
            order=_number(orc, 2),
            filler=_number(orc, 3),
            **dose.fields,
        )
    )
