"""Drug orders and doses: ORM, OMP, RDE and RAS."""

from schemas.events import Medication
from schemas.hl7.context import Context
from schemas.hl7.er7 import Segment

# ORC-1 (table 0119) and ORC-5 (table 0038).
STOPS = frozenset({"DC", "OD", "DR", "CA", "OC", "CR", "HD", "OH", "HR", "RP"})
STOPPED = frozenset({"DC", "CA", "HD", "RP"})
RELEASES = frozenset({"RL", "OE", "OR"})
NOT_GIVEN = frozenset({"RE", "NA"})  # table 0322
DRUG_FIELDS = {"RXE": 2, "RXO": 1, "RXC": 2}


def read_orders(context: Context) -> None:
    groups: list[list[Segment]] = [[context.absent]]
    for segment in context.segments:
        if segment.name == "ORC":
            groups.append([])
        groups[-1].append(segment)
    for orc, *rest in groups:
        if doses := [segment for segment in rest if segment.name == "RXA"]:
            for rxa in doses:
                _dose(context, orc, rxa)
        else:
            _order(context, orc, rest)


def _drug(context: Context, places: list[tuple[Segment, int]]) -> tuple[str, tuple[str, ...]] | None:
    """The drug and its classes, with those of a mixture's components."""
    concepts = [concept for segment, n in places if (concept := segment.concept(n))]
    found = [drug for concept in concepts if (drug := context.codes.drug(concept))]
    if not found:
        context.parsed.unmapped += [("drugs", *concept[0][:2]) for concept in concepts[:1]]
        return None
    classes = tuple(sorted({name for _, classes in found for name in classes}))
    return ("/".join(sorted({name for name, _ in found})), classes) if classes else None


def _order(context: Context, orc: Segment, rest: list[Segment]) -> None:
    places = [(segment, DRUG_FIELDS[segment.name]) for segment in rest if segment.name in DRUG_FIELDS]
    drug = _drug(context, places)
    if not drug and (places or any(segment.name == "OBR" for segment in rest)):
        return
    order = orc.get(2) or orc.get(3) or (f"{context.stay}/{drug[0]}" if drug else "")
    control, facts = orc.get(1), context.parsed.facts
    changed_at = context.time(orc, 15) or context.time(orc, 9) or context.known_at
    stopped = control in STOPS or orc.get(5) in STOPPED
    in_process = control == "SC" and orc.get(5) == "IP"  # how a sender that holds by ORC-5 ends the hold
    if order and (stopped or in_process or control in RELEASES):
        facts.append(
            Medication(
                **context.shared,
                id=f"{order}/stop",
                at=changed_at,
                withdrawn=not stopped,
                status="stopped",
                order=order,
            )
        )
    if drug and not stopped and control not in RELEASES:
        first = {segment.name: segment for segment in reversed(rest)}
        tq1, rxe = first.get("TQ1", context.absent), first.get("RXE", context.absent)
        facts.append(
            Medication(
                **context.shared,
                id=order,
                at=context.time(tq1, 7) or context.time(rxe, 1, 4) or context.time(orc, 7, 4) or changed_at,
                ends_at=context.end(tq1, 8) or context.end(rxe, 1, 5) or context.end(orc, 7, 5),
                drug=drug[0],
                classes=drug[1],
                order=order,
            )
        )


def _dose(context: Context, orc: Segment, rxa: Segment) -> None:
    if drug := _drug(context, [(rxa, 5)]):
        at = context.time(rxa, 3) or context.known_at
        context.parsed.facts.append(
            Medication(
                **context.shared,
                id=f"{drug[0]}@{int(at.timestamp())}",
                at=at,
                withdrawn=rxa.get(20) in NOT_GIVEN or rxa.get(21) == "D",
                status="given",
                drug=drug[0],
                classes=drug[1],
            )
        )
