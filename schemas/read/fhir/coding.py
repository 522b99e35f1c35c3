"""Present-on-admission flags: on a Claim's diagnoses, and in extensions of a Condition or of an Encounter's."""

import re

from schemas.read.fhir.context import Context, Json, codes_of, concept, short
from schemas.read.flags import flagged
from schemas.read.parsed import changed
from schemas.records.events import UNDATED, FinalCoding, Flagged

ON_ADMISSION = re.compile(r"present[-_]?on[-_]?admission|[/:-]poa$", re.IGNORECASE)
"""FHIR R4 has no element for it. This matches QI-Core's extension, and a sender's own that is named likewise."""
NOT_FINAL = frozenset({"AD", "pre-op", "admitting", "differential", "provisional", "unconfirmed"})
"""These roles, types and statuses mark a diagnosis that was made before the stay was coded."""
DIAGNOSES_READ = 100
ENCOUNTERS_READ = 8


def read_claim(context: Context) -> None:
    """Every version is kept, even with no flags, since it may correct an earlier one."""
    resource = context.resource
    if resource.get("use", "claim") != "claim":
        return
    pointed_to: dict[str, set[int]] = {}
    for item in resource.get("item", ()):
        for encounter in item.get("encounter", ()):
            name = context.reference(encounter) or short((encounter.get("identifier") or {}).get("value"))
            pointed_to.setdefault(name, set()).update(item.get("diagnosisSequence", ()))
    stays = list(pointed_to)[:ENCOUNTERS_READ]
    found: list[Flagged] = []
    for one in resource.get("diagnosis", ())[:DIAGNOSES_READ]:
        if (flag := _flag(one.get("onAdmission"))) and _is_final(*one.get("type", ())):
            own = [""] if len(stays) < 2 else [stay for stay in stays if one.get("sequence") in pointed_to[stay]]
            for stay in own:
                found += _flagged(
                    context, flag, one.get("diagnosisCodeableConcept"), one.get("diagnosisReference"), stay
                )
    began = context.time("billablePeriod.start")
    fact = context.fact(began, context.time("created"), resource.get("status", "active") != "active")
    earlier = (one for one in resource.get("related", ()) if codes_of(one.get("relationship")) & {"prior", "replaces"})
    replaces = tuple(filter(None, (context.reference(one.get("claim")) for one in earlier)))[:ENCOUNTERS_READ]
    # A claim is made after its stay, and perhaps during the next, so its own date must never place it.
    fact |= {"stay": stays[0] if len(stays) == 1 else "", "at": began or UNDATED}
    context.parsed.facts.append(FinalCoding(**fact, flagged=tuple(found), replaces=replaces))


def read_condition_flag(context: Context, fact: Json) -> bool:
    """Add the Condition's own flag, and return whether it has one that bears on falls."""
    resource = context.resource
    if not (flag := _extension(resource)) or not _is_final(resource.get("verificationStatus")):
        return False
    return _add(context, fact, flagged(context.codes, context.coded(resource.get("code")), flag, context.name))


def read_encounter_flags(context: Context, fact: Json) -> bool:
    """Add the flags of the Encounter's diagnoses, and return whether it has any that may bear on falls."""
    found: list[Flagged] = []
    for one in context.resource.get("diagnosis", ())[:DIAGNOSES_READ]:
        if (flag := _extension(one)) and _is_final(one.get("use")):
            found += _flagged(context, flag, None, one.get("condition"), "")
    return _add(context, fact, tuple(found))


def _add(context: Context, fact: Json, found: tuple[Flagged, ...]) -> bool:
    if found:
        own = changed(fact, id=f"{context.name}/coding", first_known_at=None)
        own.pop("alias", None)
        context.parsed.facts.append(FinalCoding(**own, flagged=found, part_of=context.name))
    return bool(found)


def _flagged(context: Context, flag: str, code: Json | None, condition: Json | None, stay: str) -> tuple[Flagged, ...]:
    """A Condition that is contained has its code read now. Any other is looked for in the chart."""
    if (reference := short((condition or {}).get("reference"))).startswith("#"):
        code, condition = (context.found(reference) or {}).get("code"), None
    return flagged(context.codes, context.coded(code), flag, context.reference(condition), stay)


def _is_final(*kinds: Json | None) -> bool:
    codes = {code for kind in kinds for code in codes_of(kind)} - {""}
    return not codes or not codes <= NOT_FINAL


def _flag(element: Json | None) -> str:
    return next((coding.code or coding.label for coding in concept(element)), "")


def _extension(element: Json) -> str:
    for one in element.get("extension", ()):
        if ON_ADMISSION.search(one.get("url", "")):
            coded = one.get("valueCodeableConcept") or {"coding": [one.get("valueCoding") or {}]}
            return _flag(coded) or str(one.get("valueCode") or one.get("valueString") or one.get("valueBoolean", ""))
    return ""
