"""Reads how a Dosage says that a drug is to be taken, and how a dose was."""

from typing import Any

from schemas.codes.dosing import Route, amount_of, is_as_needed, is_once, route_of, times_a_day, times_in
from schemas.codes.remembering import remembered
from schemas.read.fhir.context import Json, concept
from schemas.read.fhir.remembering import remembered_by_json
from schemas.records.sent import Sent

WORDS_READ = 500


def words_of(*concepts: Json | None) -> str:
    return " | ".join([f"{coding.code} {coding.label}" for one in concepts for coding in concept(one)])


def _instruction_of(step: Json) -> str:
    coded = words_of((step.get("timing") or {}).get("code"), *step.get("additionalInstruction", ()))
    return " | ".join([coded, *(str(step.get(name) or "")[:WORDS_READ] for name in ("text", "patientInstruction"))])


def _is_as_needed(step: Json) -> bool:
    if isinstance(stated := step.get("asNeededBoolean"), bool):
        return stated
    return bool(step.get("asNeededCodeableConcept")) or is_as_needed(_instruction_of(step))


@remembered
def _label(sent: Sent) -> str:
    codings = (*sent.codes, *(coding for _, described in sent.included[:1] for coding in described.codes))
    return " | ".join([coding.label for coding in codings if coding.label])


def _amount(quantity: Json | None, sent: Sent) -> dict[str, Any]:
    quantity = quantity or {}
    amount, unit = amount_of(
        str(quantity.get("value")), str(quantity.get("unit") or quantity.get("code") or ""), _label(sent)
    )
    return {"amount": amount, "unit": unit}


@remembered_by_json
def _route(route: Json | None) -> Route:
    return route_of(words_of(route))


def _per_day(step: Json) -> float:
    repeat = (step.get("timing") or {}).get("repeat") or {}
    stated = times_in(repeat.get("frequency", 1), repeat.get("period"), str(repeat.get("periodUnit")))
    listed = repeat.get("timeOfDay") or repeat.get("when") or ()
    return stated or float(len(listed)) or times_a_day(_instruction_of(step))


def _is_once(step: Json) -> bool:
    timing = step.get("timing") or {}
    repeat = timing.get("repeat") or {}
    if "count" in repeat:
        return bool(repeat.get("countMax", repeat["count"]) == 1)
    patterns = [word for coding in concept(timing.get("code")) for word in coding[:2]] or [str(step.get("text"))]
    return not _per_day(step) and is_once(patterns, _instruction_of(step))


def _undated(step: Json) -> Json:
    """Leave out the times of a step, since they differ in every order and say nothing of how it is taken."""
    repeat = (step.get("timing") or {}).get("repeat")
    if not repeat or "boundsPeriod" not in repeat:
        return step
    return step | {"timing": step["timing"] | {"repeat": repeat | {"boundsPeriod": None}}}


def instructions_of(steps: list[Json]) -> list[str]:
    return _instructions([_undated(step) for step in steps])


@remembered_by_json
def _instructions(steps: list[Json]) -> list[str]:
    return [_instruction_of(step) for step in steps]


def of_order(steps: list[Json], sent: Sent) -> dict[str, Any]:
    return _of_steps([_undated(step) for step in steps], sent)


@remembered_by_json
def _of_steps(steps: list[Json], sent: Sent) -> dict[str, Any]:
    """An order with several steps is as needed only if each is, and otherwise its first regular step stands for it."""
    regular = [step for step in steps if not _is_as_needed(step)]
    first = next(iter(regular or steps), {})
    dose: Json = next(iter(first.get("doseAndRate") or ()), {})
    routes = {_route(step.get("route")) for step in steps}
    return _amount(dose.get("doseQuantity") or (dose.get("doseRange") or {}).get("low"), sent) | {
        "as_needed": not regular if steps else is_as_needed(_label(sent)),
        "per_day": _per_day(first),
        "route": routes.pop() if len(routes) == 1 else "",
        "once": len(steps) == len(regular) == 1 and _is_once(first),
    }


def of_dose(dosage: Json, sent: Sent) -> dict[str, Any]:
    return _amount(dosage.get("dose"), sent) | {"route": _route(dosage.get("route"))}
