"""Drug orders and doses: ORM, OMP, RDE and RAS."""

from datetime import datetime, timedelta

from schemas.codes import dosing
from schemas.codes.drugs import identify_drug
from schemas.codes.remembering import remembered
from schemas.limits import INGREDIENTS
from schemas.read.hl7.context import Context
from schemas.read.hl7.dosing import of_dose, of_order
from schemas.read.hl7.er7 import Segment
from schemas.records.events import Medication
from schemas.records.sent import Sent

# ORC-1 (table 0119) and ORC-5 (table 0038).
STOPS = frozenset({"DC", "OD", "DR", "CA", "OC", "CR", "HD", "OH", "HR", "RP", "RQ", "RU", "UA"})
STOPPED = frozenset({"DC", "CA", "HD", "RP", "CM", "ER"})
RELEASES = frozenset({"RL", "OE", "OR"})
GIVEN, NOT_GIVEN = frozenset({"CP", "PA"}), frozenset({"RE", "NA"})  # table 0322
DRUG_FIELDS = {"RXE": 2, "RXO": 1}

_identified = remembered(identify_drug)


def read_orders(context: Context) -> None:
    groups: list[list[Segment]] = [[context.absent]]
    for segment in context.segments:
        if segment.name == "ORC":
            groups.append([])
        groups[-1].append(segment)
    for orc, *rest in groups:
        if doses := [segment for segment in rest if segment.name == "RXA"]:
            for rxa in doses:
                _dose(context, orc, rxa, rest)
        else:
            _order(context, orc, rest)


def _ordered(context: Context, segments: list[Segment]) -> Sent | None:
    """The drug as the pharmacy encoded it, or failing that as it was requested, with a mixture's components."""
    named = [one for name in DRUG_FIELDS for one in segments if one.name == name]
    codes = tuple([coding for segment in named[:2] for coding in segment.concept(DRUG_FIELDS[segment.name])])
    parts = [concept for segment in segments if segment.name == "RXC" and (concept := segment.concept(2))]
    return context.sent(codes, *parts[:INGREDIENTS]) if named or parts else None


def _number(orc: Segment, n: int) -> str:
    """An order number is unique only within the application that gave it."""
    number, *namespace = [orc.clean(n, part) for part in orc.parts(n)[:3]]
    return "^".join(filter(None, (number, next(filter(None, namespace), "")))) if number else ""


def _name(sent: Sent) -> str:
    """What tells one drug from another in an id. It does not depend on the site file."""
    codings = sum(sent.parts, sent.codes)
    for coding in codings:
        if known := _identified(*coding)[0]:
            return known
    return f"{codings[0].code}/{codings[0].label[:40].lower()}" if codings else ""


def _order(context: Context, orc: Segment, rest: list[Segment]) -> None:
    sent = _ordered(context, rest)
    if not sent and any(segment.name == "OBR" for segment in rest):
        return
    filler = _number(orc, 3)
    order = _number(orc, 2) or filler or (f"{context.stay}/{_name(sent)}" if sent else "")
    control, status, facts = orc.get(1), orc.get(5), context.parsed.facts
    changed_at = context.time(orc, 15) or context.time(orc, 9) or context.known_at
    stopped = control in STOPS or status in STOPPED
    in_process = control == "SC" and status == "IP"  # how a sender that holds by ORC-5 ends the hold
    start, end = _period(context, orc, rest) if sent else (None, None)
    # An order that is first heard of when it is complete, as one given in an emergency is, was still carried out.
    done = control == "NW" and status == "CM"
    if order and not done and (stopped or in_process or control in RELEASES):
        facts.append(
            Medication(
                **context.shared,
                id=f"{order}/stop",
                at=changed_at,
                withdrawn=not stopped,
                status="stopped",
                order=order,
                filler=filler,
            )
        )
    if sent and (done or not (stopped or control in RELEASES)):
        at, how = start or changed_at, of_order([orc, *rest], sent)
        once = end == at or (done and not end)
        how["from_home"] |= not once and _is_outpatient(context, orc, at)
        facts.append(
            Medication(
                **context.shared,
                id=order,
                at=at,
                ends_at=end,
                **how,
                once=once,
                order=order,
                filler=filler,
                sent=sent,
            )
        )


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
    rxe = next((segment for segment in rest if segment.name == "RXE"), context.absent)
    for segment, n in ((rxe, 1), (orc, 7)):
        steps = [Segment(segment.name, [""] * n + [step], segment.delimiters) for step in _steps(segment, n)]
        start, end = context.time(steps[0], n, 4), context.end(steps[-1], n, 5)
        if start or end:
            return start, end
    return None, None


def _steps(segment: Segment, n: int) -> list[str]:
    return segment.raw(n).split(segment.delimiters.repeat)


def _dose(context: Context, orc: Segment, rxa: Segment, segments: list[Segment]) -> None:
    own, ordered = rxa.concept(5), _ordered(context, segments)
    sent = context.sent(own, *(ordered.parts if ordered else ()))
    if ordered and context.codes.drug(own).unread:
        sent = context.sent((*own, *ordered.codes), *ordered.parts)
    written = context.written(rxa, 3)
    completion = rxa.get(20).upper()
    in_words = completion not in GIVEN and any(dosing.NOT_GIVEN.match(w) for c in rxa.concept(20) for w in c[:2])
    has_rate = bool(rxa.get(12)) and completion in GIVEN  # an infusion may be charted with no amount yet
    refused = (completion not in GIVEN and bool(rxa.concept(18))) or (_is_zero(rxa.get(6)) and not has_rate)
    context.parsed.facts.append(
        Medication(
            **context.shared,
            id=f"{_name(sent)}@{int((written or context.known_at).timestamp())}",
            at=(written and context.time(rxa, 3)) or context.known_at,
            withdrawn=completion in NOT_GIVEN or in_words or refused or rxa.get(21) == "D",
            **of_dose(rxa, segments, sent),
            status="given",
            order=_number(orc, 2),
            filler=_number(orc, 3),
            sent=sent,
        )
    )


def _is_zero(amount: str) -> bool:
    return "0" in amount and not amount.strip("0.")
