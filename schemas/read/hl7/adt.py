"""ADT and BAR: who the patient is, where the stay stands, and its diagnoses and procedures."""

from datetime import datetime
from typing import Any

from schemas.codes.stays import DEATHS, SEXES
from schemas.read.flags import flagged
from schemas.read.hl7.context import Context
from schemas.read.hl7.er7 import Segment
from schemas.read.hl7.reasons import read_admit_reason
from schemas.read.hl7.timestamps import has_clock_time, parse_date
from schemas.read.parsed import Unreadable, changed
from schemas.read.times import LAST_PLACEHOLDER_BIRTH
from schemas.records.events import (
    END_OF_TIME,
    Admission,
    Cancellation,
    Demographics,
    Diagnosis,
    Discharge,
    FinalCoding,
    Leave,
    Merge,
    Procedure,
    Reassignment,
    Renumbering,
    Return,
    Setting,
    StayUpdate,
    Transfer,
)
from schemas.records.sent import Coding, Visit

MOVEMENTS: dict[str, Any] = {
    "A01": Admission,
    "A02": Transfer,
    "A03": Discharge,
    "A04": StayUpdate,
    "A06": Admission,
    "A07": StayUpdate,
    "A08": StayUpdate,
    "A17": Transfer,
    "A21": Leave,
    "A22": Return,
}
STAY_TIMES = {"admitted_at": 44, "discharged_at": 45}
CANCELS = {
    "A11": "admission",
    "A23": "admission",
    "A12": "transfer",
    "A13": "discharge",
    "A52": "leave",
    "A53": "return",
}
PATIENT_MERGES = frozenset({"A18", "A30", "A34", "A36", "A39", "A40", "A46", "A47"})
STAY_MERGES = frozenset({"A35", "A36", "A40", "A41", "A42", "A49", "A50"})
FORMER_NAMES = frozenset({"M", "B", "A", "N", "BAD", "NOUSE"})  # table 0200: maiden, birth, alias, nickname, unused
CLASS_CHANGES: dict[str, Setting] = {"A06": "inpatient", "A07": "outpatient"}
NOT_FINAL = frozenset({"A", "W", "ADMITTING", "WORKING"})  # DG1-6, table 0052
FINAL = frozenset({"F", "FINAL"})
STAY_MOVES = frozenset({"A44", "A45"})
NEED_AN_MRG = PATIENT_MERGES | STAY_MERGES | STAY_MOVES


def read_adt(context: Context, trigger: str) -> None:
    recorded = context.time(context["EVN"], 2) or context.known_at
    occurred = context.time(context["EVN"], 6) or recorded
    _demographics(context, recorded)
    if trigger in MOVEMENTS or trigger in CANCELS:
        _movement(context, trigger, occurred, recorded)
    for segment in context.segments:
        if segment.name == "DG1":
            _diagnosis(context, segment, is_billing=not trigger)
        elif segment.name == "PV2":
            read_admit_reason(context, segment)
        elif segment.name == "PR1":
            _procedure(context, segment)
        elif segment.name == "MRG":
            _merge(context, segment, trigger, recorded)
    if "MRG" not in context.first and trigger in NEED_AN_MRG:
        raise Unreadable("bad_merge", f"an {trigger} needs an MRG segment, and this has none")


def _demographics(context: Context, recorded: datetime) -> None:
    pid = context["PID"]
    born, sex, flag = pid.update(7), pid.update(8), pid.update(30)
    if born and not (born := parse_date(born)):
        context.parsed.warnings.append("PID-7 is not a date, so it was left out")
    elif born and born <= LAST_PLACEHOLDER_BIRTH:
        born = None
        context.parsed.warn_of_time("PID-7 is a placeholder, so it was left out")
    died_at = context.end(pid, 29, by=recorded)
    current = min(pid.repeats(5), key=lambda parts: "".join(parts[6:7]) in FORMER_NAMES, default=[])
    context.parsed.facts.append(
        Demographics(
            **changed(context.shared, stay=""),
            id=context.origin,
            at=died_at or recorded,
            assigner=context.assigner() or None,
            name=_name(pid, current) or None,
            birth_date=born,
            sex=None if sex is None else SEXES.get(sex.lower(), ""),
            race=pid.update(10),
            died=True if died_at or flag == "Y" else None if flag is None and pid.update(29) is None else False,
        )
    )


def _name(pid: Segment, parts: list[str]) -> str:
    """The first subcomponent of the family name is all of it, and the others only take it apart."""
    family = "".join(parts[:1]).partition(pid.delimiters.subcomponent)[0]
    given = " ".join([pid.clean(5, part) for part in parts[1:3]]).strip()
    return ", ".join(filter(None, (pid.clean(5, family), given)))


def _movement(context: Context, trigger: str, occurred: datetime, recorded: datetime) -> None:
    visit = context["PV1"]
    admitted_at = context.time(visit, 44)
    discharged_at = context.end(visit, 45, by=occurred if trigger == "A03" else END_OF_TIME)
    if trigger == "A04" and context.setting() == "inpatient":
        return
    if trigger == "A01":
        if admitted_at and not has_clock_time(visit.get(44)) and 0 <= (occurred - admitted_at).days < 1:
            admitted_at = occurred
    elif trigger == "A06":
        admitted_at = None  # PV1-44 may be the arrival in the emergency department
    elif trigger == "A03":
        occurred = discharged_at or occurred
    times = {"admitted_at": admitted_at if trigger != "A01" else None, "discharged_at": discharged_at}
    dates_only = [name for name, n in STAY_TIMES.items() if times[name] and not has_clock_time(visit.get(n))]
    ward, bed = context.place()
    details = {
        "id": context.origin + context.stay,
        "recorded_at": recorded,
        "amended": trigger == "A07",
        "setting": _setting(context, trigger),
        "visit": _visit(context, has_class=trigger not in CLASS_CHANGES),
        "facility": "".join(visit.parts(3)[3:4]).partition("&")[0][:80] or context.sender.facility or None,
        "ward": ward,
        "bed": bed,
        "service": "" if visit.update(10) == "" else None,
        "source": "" if visit.update(14) == "" else None,
        "admitted_at": admitted_at,
        "discharged_at": discharged_at if trigger == "A08" and discharged_at and discharged_at <= recorded else None,
        "dates_only": tuple(dates_only),
        "alias": context["PID"].get(18),
    }
    if (trigger == "A03" or details["discharged_at"]) and visit.get(36):
        details["died"] = any(part.strip().lower() in DEATHS for part in visit.parts(36)[:2])
    if trigger in CANCELS:
        fact = Cancellation(**context.shared, **details, at=recorded, cancels=CANCELS[trigger])  # type: ignore[arg-type]
        fact.cancels_at = context.time(context["EVN"], 6)
    else:
        fact = MOVEMENTS[trigger](**context.shared, **details, at=occurred)
    context.parsed.facts.append(fact)


def _setting(context: Context, trigger: str) -> Setting | None:
    if trigger == "A07" and context.setting() == "emergency":
        return "emergency"
    return CLASS_CHANGES.get(trigger) or ("inpatient" if trigger == "A01" else None)


def _visit(context: Context, has_class: bool) -> Visit:
    visit = context["PV1"]
    return Visit(
        patient_class=visit.concept(2) if has_class else (),
        patient_type=visit.get(18) if has_class else "",
        service=visit.concept(10),
        source=visit.concept(14),
        ward=visit.get(3),
        sender=context.sender.facility,
    )


def _diagnosis(context: Context, dg1: Segment, is_billing: bool) -> None:
    """A diagnosis is known by DG1-20 where it has one, since an update may change its code."""
    concept, own_id = dg1.concept(3), dg1.get(20)
    if description := dg1.delimiters.unescape(dg1.raw(4)[:200]).strip('" '):
        first = concept[0] if concept else Coding("", "", "local")
        concept = (first._replace(label=first.label or description), *concept[1:])
    deleted = dg1.get(21) == "D"
    if not concept and not (own_id and deleted):
        return
    if concept and not concept[0].system and dg1.raw(2):
        concept = (concept[0]._replace(system=dg1.get(2)), *concept[1:])
    shared = changed(
        context.shared,
        message=context.origin if dg1.raw(21) else "",
        id=f"{context.stay}/#{own_id}" if own_id else f"{context.stay}/{context.codes.diagnosis(concept).code}",
        at=context.time(dg1, 5) or context.known_at,
        withdrawn=deleted,
        amended=deleted,
    )
    # The flag is a fact of its own, since a later list that leaves DG1-26 empty does not take it back.
    stage = dg1.get(6).upper()
    if dg1.raw(26) and stage not in NOT_FINAL and (flags := flagged(context.codes, concept, dg1.get(26), shared["id"])):
        context.parsed.facts.append(FinalCoding(**shared, flagged=flags))
    context.parsed.facts.append(
        Diagnosis(
            **shared,
            code="",
            sent=context.sender.sent(concept) if concept else None,
            listed=context.sender.site.diagnosis_lists == "replace" and not dg1.raw(21),
            final=stage in FINAL or (is_billing and stage not in NOT_FINAL),
        )
    )


def _procedure(context: Context, pr1: Segment) -> None:
    if concept := pr1.concept(3):
        code, _, system = concept[0]
        at = context.time(pr1, 5)
        context.parsed.facts.append(
            Procedure(
                **changed(context.shared, message=""),
                id=f"{context.stay}/{code}/{at.date() if at else ''}",
                at=at or context.known_at,
                withdrawn=pr1.get(20) == "D",
                code=code,
                system=system,
            )
        )


def _merge(context: Context, mrg: Segment, trigger: str, recorded: datetime) -> None:
    facts, shared, survivor = context.parsed.facts, changed(context.shared, at=recorded), context.patient
    authority = survivor.rpartition("|")[0]
    prior = context.keys(mrg, 1, authority) or context.keys(mrg, 4, authority)
    prior_stay = mrg.get(5 if context.sender.site.identity.stay == "PV1-19" else 3)
    renumbers = trigger in STAY_MERGES or trigger in STAY_MOVES or trigger in CLASS_CHANGES
    if renumbers and context.stay and prior_stay not in ("", context.stay):
        facts.append(Renumbering(**shared, id=f"{prior_stay}>{context.stay}", replaces=prior_stay))
    if trigger == "A43" and prior and survivor not in prior:
        raise Unreadable(
            "bad_merge", "an A43 moves a record number between people, and these differ: send an A40 or an A45 instead"
        )
    if trigger in PATIENT_MERGES:
        if not prior:
            raise Unreadable("bad_merge", "MRG-1 and MRG-4 hold no identifier of the patient to be merged")
        if not (retired := [key for key in prior if key != survivor]):
            context.parsed.warnings.append("a merge names the same patient on both sides, and changed nothing")
        visit = prior_stay or context.stay
        for key in retired:
            facts.append(Merge(**changed(shared, patient=key, stay=visit), id=f"{key}>{survivor}", into=survivor))
    elif trigger in STAY_MOVES and prior and survivor not in prior:
        moved = prior_stay or context.stay or mrg.get(3)
        if not moved:
            raise Unreadable("bad_merge", "MRG-3, MRG-5 and PV1-19 do not say which stay is moved")
        becomes = context.stay if prior_stay not in ("", context.stay) else ""
        for key in (prior[0], survivor):
            facts.append(Reassignment(**changed(shared, patient=key, stay=""), id=moved, to=survivor, becomes=becomes))
