"""A patient's facts and what Fallwatch made of them, in the order that they happened."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import Any

from msgspec import Struct

from models.patient.chart import SECTIONS, Chart
from schemas.records import events
from schemas.records.events import UNDATED, AnyFact, Demographics, Merge, Movement
from schemas.records.outputs import Alert, AnyOutput, Fall, Risk
from schemas.records.signals import signal_named


class Happening(Struct):
    at: datetime | None
    known_at: datetime | None
    kind: str
    detail: str
    withdrawn: bool = False


def _joined(*parts: object) -> str:
    return ", ".join(str(part) for part in parts if part)


def _signal(fact: events.SignalValue) -> str:
    if fact.withdrawn:
        return fact.signal
    signal = signal_named(fact.signal)
    said = f"{fact.value:g} {signal.unit}" if signal.answer is None else signal.answer or "another answer"
    return f"{signal.code} {said}".rstrip()


DETAILS: dict[type, Callable[[Any], str]] = {
    **dict.fromkeys(Movement.__subclasses__(), lambda m: _joined(m.stay, m.setting, m.ward, m.bed, m.service)),
    events.Cancellation: lambda fact: _joined(fact.stay, f"of the {fact.cancels}"),
    events.Renumbering: lambda fact: f"{fact.replaces} is now {fact.stay}",
    events.Reassignment: lambda fact: f"stay {fact.id} belongs to {fact.to}",
    events.Merge: lambda fact: f"{fact.patient} into {fact.into}",
    events.Demographics: lambda _: "died",
    events.Diagnosis: lambda fact: _joined(
        fact.code, *fact.groups, fact.resolved and "resolved", fact.unread and "not known"
    ),
    events.FinalCoding: lambda fact: _joined(
        *(f"{one.code or one.diagnosis} on admission: {one.on_admission}" for one in fact.flagged)
    ),
    events.Procedure: lambda fact: fact.code,
    events.Medication: lambda fact: _joined(
        fact.drug or fact.order, fact.status, *fact.classes, fact.unread and "not known"
    ),
    events.Observation: lambda fact: fact.measure if fact.withdrawn else f"{fact.measure} {fact.value:g}",
    events.SignalValue: _signal,
    events.FallReport: lambda r: _joined(r.id, r.until and "time not given", r.harm and f"harm {r.harm}"),
    events.Note: lambda fact: _joined(fact.id, fact.unread and f"not read: {fact.unread}"),
    events.Doubt: lambda fact: fact.id,
    events.Concern: lambda fact: _joined(fact.reason, fact.by),
    events.Acknowledgement: lambda fact: _joined(fact.plan, fact.by),
    events.PlanTick: lambda fact: _joined(fact.item, fact.state, fact.by),
    events.PlanNote: lambda fact: _joined(fact.text, fact.by),
    events.FallCheck: lambda fact: _joined(fact.check, fact.state, fact.note, fact.by),
    events.HuddleAnswer: lambda fact: _joined(fact.question, fact.text, fact.by),
    events.FallCorrection: lambda fact: _joined(fact.fall, fact.harm and f"harm {fact.harm}", fact.reviewer),
    events.Verdict: lambda fact: _joined("confirmed" if fact.confirmed else "dismissed", fact.reviewer),
}


def timeline_of(facts: Iterable[AnyFact], outputs: Iterable[AnyOutput]) -> list[Happening]:
    """Return each fact once, in its current version.

    A chart of its own is used, as the engine's keeps only recent values.
    """
    chart = Chart()
    for fact in facts:
        chart.add(fact)
    current = [fact for section in dict.fromkeys(SECTIONS.values()) for fact in getattr(chart, section).values()]
    happenings = [
        Happening(dated(f.at), dated(f.known_at), f.__struct_config__.tag, DETAILS[type(f)](f), f.withdrawn)
        for f in current
        if _is_news(f)
    ]
    return sorted([*happenings, *_results(outputs)], key=lambda happening: happening.at or UNDATED)


def dated(time: datetime) -> datetime | None:
    return time if time > UNDATED else None


def _is_news(fact: AnyFact) -> bool:
    if isinstance(fact, Demographics):
        return bool(fact.died) and not fact.withdrawn
    if isinstance(fact, events.Discharge | events.Leave):  # an open Encounter holds a withdrawn one of each
        return not fact.withdrawn
    return not (isinstance(fact, Merge) and fact.link)


def _results(outputs: Iterable[AnyOutput]) -> Iterator[Happening]:
    last: dict[str, str] = {}
    for output in outputs:
        if isinstance(output, Alert):
            detail = f"{output.kind} {output.state} ({output.priority}): {output.reason}"
            yield Happening(output.as_of, output.as_of, "alert", detail)
        elif isinstance(output, Fall) and last.get(output.fall) != output.status:
            last[output.fall] = output.status
            yield Happening(None if output.between else output.at, output.as_of, "fall", output.status)
        elif isinstance(output, Risk) and output.status == "admitted":
            kind, band = "band", _joined(output.band, *output.criteria)
            if output.band == "none":
                left = output.assessment.after_fall + output.assessment.outstanding if output.assessment else ()
                kind, band = "outstanding", ", ".join(left) or "nothing"
            if last.get(output.stay) != band:
                last[output.stay] = band
                yield Happening(dated(output.as_of), dated(output.as_of), kind, band)
