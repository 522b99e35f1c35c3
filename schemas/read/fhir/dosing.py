"""Reads how a Dosage says that a drug is to be taken, and how a dose was."""

from typing import Any

from schemas.codes.dosing import amount_of, is_as_needed, route_of, times_a_day, times_in
from schemas.read.fhir.context import Json, concept
from schemas.records.sent import Sent

WORDS_READ = 500


def words_of(*concepts: Json | None) -> str:
    return " | ".join([f"{coding.code} {coding.label}" for one in concepts for coding in concept(one)])


def instruction_of(step: Json) -> str:
    coded = words_of((step.get("timing") or {}).get("code"), *step.get("additionalInstruction", ()))
    return " | ".join([coded, *(str(step.get(name) or "")[:WORDS_READ] for name in ("text", "patientInstruction"))])


def _is_as_needed(step: Json) -> bool:
    if isinstance(stated := step.get("asNeededBoolean"), bool):
        return stated
    return bool(step.get("asNeededCodeableConcept")) or is_as_needed(instruction_of(step))


def _label(sent: Sent) -> str:
    codings = (*sent.codes, *(coding for _, described in sent.included[:1] for coding in described.codes))
    return " | ".join([coding.label for coding in codings if coding.label])


def _amount(quantity: Json | None, sent: Sent) -> dict[str, Any]:
    quantity = quantity or {}
    amount, unit = amount_of(
        str(quantity.get("value")), str(quantity.get("unit") or quantity.get("code") or ""), _label(sent)
    )
    return {"amount": amount, "unit": unit}


def _per_day(step: Json) -> float:
    repeat = (step.get("timing") or {}).get("repeat") or {}
    stated = times_in(repeat.get("frequency", 1), repeat.get("period"), str(repeat.get("periodUnit")))
    return stated or len(repeat.get("timeOfDay") or repeat.get("when") or ()) or times_a_day(instruction_of(step))


def of_order(steps: list[Json], sent: Sent) -> dict[str, Any]:
    """An order with several steps is as needed only if each is, and otherwise its first regular step stands for it."""
    regular = [step for step in steps if not _is_as_needed(step)]
    first = next(iter(regular or steps), {})
    dose: Json = next(iter(first.get("doseAndRate") or ()), {})
    routes = {route_of(words_of(step.get("route"))) for step in steps}
    return _amount(dose.get("doseQuantity") or (dose.get("doseRange") or {}).get("low"), sent) | {
        "as_needed": not regular if steps else is_as_needed(_label(sent)),
        "per_day": _per_day(first),
        "route": routes.pop() if len(routes) == 1 else "",
    }


def of_dose(dosage: Json, sent: Sent) -> dict[str, Any]:
    return _amount(dosage.get("dose"), sent) | {"route": route_of(words_of(dosage.get("route")))}
