"""Condition, Procedure and AdverseEvent."""

from schemas.codes.falls import HARM_LEVELS
from schemas.meaning.codebook import look_up
from schemas.read.fhir.coding import read_condition_flag
from schemas.read.fhir.context import ERROR, Context, Json, codes_of, concept, short
from schemas.records.events import Diagnosis, FallReport, Procedure
from schemas.records.sent import Sent

RESOLVED = frozenset({"inactive", "remission", "resolved"})
FINAL_ROLES = frozenset({"billing", "DD"})
"""These are the diagnosis roles of a billing and a discharge diagnosis."""


def read_condition(context: Context) -> None:
    resource = context.resource
    coded = context.coded(resource.get("code"))
    withdrawn = bool(codes_of(resource.get("verificationStatus")) & {ERROR, "refuted"}) or _is_excluded(resource)
    if not coded and not withdrawn:
        return
    fact = context.fact(context.time("onsetDateTime", "onsetPeriod.start"), context.time("recordedDate"), withdrawn)
    fact["amended"] |= ERROR in codes_of(resource.get("verificationStatus"))
    resolved = bool(codes_of(resource.get("clinicalStatus")) & RESOLVED) or "abatementDateTime" in resource
    if is_flagged := "extension" in resource and read_condition_flag(context, fact):
        fact["first_known_at"] = None  # or a bulk export would show the diagnosis before its flag
    diagnosis = Diagnosis(**fact, code="", sent=Sent(coded) if coded else None, resolved=resolved, flagged=is_flagged)
    diagnosis.resolved_at = context.end(context.time("abatementDateTime", "abatementPeriod.end"))
    diagnosis.final = any(FINAL_ROLES & codes_of(one) for one in resource.get("category") or () if type(one) is dict)
    context.parsed.facts.append(diagnosis)


def _is_excluded(condition: Json) -> bool:
    """Return whether a German diagnosis has the certainty (Diagnosesicherheit) A, which means that it was excluded."""
    return any(
        "diagnosesicherheit" in extension.get("url", "").lower()
        and (extension.get("valueCoding") or {}).get("code") == "A"
        for coding in (condition.get("code") or {}).get("coding") or ()
        for extension in coding.get("extension", ())
    )


def read_procedure(context: Context) -> None:
    coded, status = concept(context.resource.get("code")), context.resource.get("status")
    if coded or status == ERROR:
        at = context.time("performedDateTime", "performedPeriod.start")
        code, _, system = coded[0] if coded else ("", "", "")
        fact = context.fact(at, withdrawn=status in ("not-done", "preparation"))
        context.parsed.facts.append(Procedure(**fact, code=code, system=system))


def read_adverse_event(context: Context) -> None:
    """R4's AdverseEvent has no status: a later version that is a near miss, or no longer a fall, withdraws it."""
    resource = context.resource
    coded = context.coded(resource.get("event"))
    is_coded_fall = context.codes.is_fall(coded)
    if coded and not is_coded_fall:
        context.parsed.unmapped.append(("falls", *coded[0][:2]))
    is_fall = is_coded_fall and resource.get("actuality") != "potential"
    at, recorded = context.time("date", "detected"), context.time("recordedDate")
    fact = context.fact(at, recorded, withdrawn=not is_fall)
    extensions: Json = {extension.get("url"): extension for extension in resource.get("extension", ())}
    harm = short(extensions.get("urn:fallwatch:harm_level", {}).get("valueCode"))
    score = extensions.get("urn:fallwatch:harm_score", {}).get("valueInteger")
    assisted = extensions.get("urn:fallwatch:assisted", {}).get("valueBoolean")
    context.parsed.facts.append(
        FallReport(
            **fact,
            until=context.until(at),
            harm=HARM_LEVELS.get(harm) or look_up(HARM_LEVELS, concept(resource.get("severity"))),
            harm_score=int(score) if score in range(1, 10) else None,
            assisted=assisted if isinstance(assisted, bool) else None,
            sent=Sent(coded),
        )
    )
