"""Writes a stay's care plan as a FHIR R4 CarePlan, whose id is the same for as long as the stay is."""

import re
from collections.abc import Iterator

from schemas.read.fhir.context import Json
from schemas.records.outputs import OPEN, Plan, Risk, Ticked, Written, digest
from schemas.settings.site import Site
from schemas.write.charted import charted
from schemas.write.fhir import concept, period, present, resource

INTERVENTIONS = "urn:fallwatch:intervention"
STATUSES = {"discharged": "completed", "cancelled": "entered-in-error", "merged": "revoked"}
ACTIVITY_STATUSES = {
    "to_do": "not-started",
    "in_place": "in-progress",
    "declined": "cancelled",
    "not_needed": "cancelled",
}
STATES = {"in_place": "In place", "declined": "Declined", "not_needed": "Not needed"}
MARKDOWN = re.compile(r"[\\`*_\[\]<>#|~&]")
LINE_MARK = re.compile(r"^[ \t]*(?:\d+(?=[.)](?:\s|$))|(?=[-+=]))", re.MULTILINE)
"""What follows this at the start of a line would make a list, a rule or a heading."""
REOPENED = ". It is to do again, for a reason that this tick did not cover."


def is_taken_up(plan: Plan | None) -> bool:
    """Until a nurse has ticked or typed something, a plan is only Fallwatch's proposal."""
    return bool(plan and (plan.ticks or plan.notes))


def items_in(plan: Plan, site: Site) -> Iterator[tuple[str, str, Ticked | None]]:
    """Yield each item with its state and its tick. They are in the table's order, so that a tick moves no row."""
    ticks = {tick.item: tick for tick in plan.ticks}
    for item in dict.fromkeys([*site.intervention_table, *plan.to_do, *ticks]):
        if item in plan.to_do:
            yield item, "to_do", ticks.get(item)
        elif tick := ticks.get(item):
            yield item, tick.state, tick


def care_plan(risk: Risk, site: Site) -> Json:
    plan, name = risk.plan or Plan(), digest(["CarePlan", risk.patient, risk.stay])
    status = "on-hold" if risk.status == "on_leave" else "active" if is_taken_up(plan) else "draft"
    ended = None if risk.status in OPEN else max(risk.discharged_at or risk.as_of, risk.admitted_at or risk.as_of)
    return resource(
        "CarePlan",
        name,
        charted(risk, name, site),
        site,
        status=STATUSES.get(risk.status, status),
        intent="plan",
        category=[concept("urn:fallwatch:care-plan", "falls", "Falls prevention")],
        title=f"{'SIMULATED ' if risk.simulated else ''}Falls prevention plan",
        period=period(risk.admitted_at, ended) if risk.admitted_at else None,
        activity=[_activity(item, state, tick, plan, risk, site) for item, state, tick in items_in(plan, site)],
        note=[_annotation(note, note.text) for note in plan.notes],
    )


def _activity(item: str, state: str, tick: Ticked | None, plan: Plan, risk: Risk, site: Site) -> Json:
    """A reason is given by its label alone, since its detail may come from a note or a report."""
    row = site.intervention(item)
    kinds = dict.fromkeys(reason.partition("/")[0] for reason in plan.reasons)
    labels = [site.factor_label(kind) for kind in kinds if kind in row.factors]
    labels += [site.measure_table[kind].label for kind in kinds if kind in row.items]
    is_over = state == "in_place" and risk.status == "discharged"
    detail = {
        "code": concept(INTERVENTIONS, item, row.label),
        "reasonCode": [{"text": label} for label in labels],
        "status": "completed" if is_over else ACTIVITY_STATUSES[state],
        "statusReason": {"text": STATES[state]} if state in ("declined", "not_needed") else None,
        "description": row.action,
    }
    since = REOPENED if state == "to_do" else ""
    said = [_annotation(one, STATES[one.state] + since) for one in (*tick.differs, tick)] if tick else []
    return present({"progress": said, "detail": present(detail)})


def _annotation(entry: Written | Ticked, text: str) -> Json:
    """An annotation is Markdown, and what a nurse typed must stay text."""
    escaped = LINE_MARK.sub(r"\g<0>\\", MARKDOWN.sub(r"\\\g<0>", text))
    return present({"authorString": entry.by, "time": entry.at, "text": escaped})
