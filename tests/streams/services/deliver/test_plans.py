"""Which CarePlans the chart is sent, from the engine's real records."""

import json

import msgspec
from fhir.resources.R4B.careplan import CarePlan
from markdown_it import MarkdownIt

from schemas.records.events import PlanNote, PlanTick
from schemas.records.outputs import Risk, to_json
from schemas.settings.site import Site
from streams.services.deliver.ledger import Ledger
from streams.services.deliver.plans import Plans, SentPlan
from tests.messages import START, Patient, Scored
from tests.streams.engine.test_care_plan import P, entry

BEGUN = P.admit(), P.morse(60, 1)
TICK = entry(PlanTick, "T", 2, item="low_bed", state="in_place", covers=("scale_high",), by="ann")


def sent(*messages, times=1, **settings):
    """Each record is taken by a policy that starts from what was stored, as after a restart."""
    site, stored, resources = Site(**settings), {}, []
    risks = [msgspec.convert(risk, Risk) for risk in Scored(*messages, site=site, notes=False).of("risk")]
    for n, risk in [*enumerate(risks)] * times:
        risk.sequence = n + 1
        entries = {key: msgspec.json.decode(raw, type=SentPlan) for key, raw in stored.items()}
        ledger = Ledger(START, entries, lambda key, plan: stored.update({key: to_json(plan)}))
        Plans(site, ledger, lambda change: resources.append(to_json(change.resource))).take(
            risk, risk.as_of, risk.as_of
        )
    for raw in resources:
        CarePlan.model_validate_json(raw)
    return [json.loads(raw) for raw in resources]


def activities(plan):
    return {one["detail"]["code"]["coding"][0]["code"]: one["detail"]["status"] for one in plan["activity"]}


def test_a_plan_is_sent_once_taken_up_again_on_each_change_and_completed_on_discharge():
    declined = entry(PlanTick, "D", 4, item="footwear", state="declined", covers=("scale_high",))
    note = entry(PlanNote, "N", 5, text="Mat <b>left</b> *side*", by="bo")
    steps = TICK, P.morse(65, 3), declined, note, P.adt("A21", 6), P.adt("A22", 7), P.discharge(8)
    plans = sent(*BEGUN, *steps, times=2)
    assert [plan["status"] for plan in plans] == ["active", "active", "active", "on-hold", "active", "completed"]
    assert len({plan["id"] for plan in plans}) == 1
    assert activities(plans[1]) == {
        "call_bell": "not-started",
        "help_to_walk": "not-started",
        "low_bed": "in-progress",
        "footwear": "cancelled",
    }
    last = plans[-1]
    assert activities(last) == activities(plans[1]) | {"low_bed": "completed"}
    assert last["activity"][2]["progress"] == [
        {"authorString": "ann", "time": "2026-03-02T10:00:00Z", "text": "In place"}
    ]
    assert last["note"][0]["text"] == r"Mat \<b\>left\</b\> \*side\*"
    assert (last["period"]["end"], last["subject"]["identifier"]["value"]) == ("2026-03-02T16:00:00Z", P.mrn)


def test_a_plan_that_no_nurse_has_touched_is_sent_only_if_the_site_asks_and_then_as_a_draft():
    assert sent(*BEGUN, P.discharge(8)) == []
    plans = sent(*BEGUN, TICK, deliver={"fhir": {"care_plan": "all"}})
    assert [plan["status"] for plan in plans] == ["draft", "active"]


def test_a_plan_is_ended_when_its_stay_is_merged_cancelled_or_followed_by_another():
    def story(*messages):
        plans = sent(*BEGUN, TICK, *messages)
        return [(plan["subject"]["identifier"]["value"], plan["status"]) for plan in plans[1:]]

    assert story(P.merge_into(Patient("100", P.born), 3)) == [(P.mrn, "revoked"), ("100", "active")]
    assert story(P.adt("A11", 3)) == [(P.mrn, "entered-in-error")]
    assert story(Patient(born=P.born, visit="V2").admit(900)) == [(P.mrn, "completed")]


def test_a_plan_is_sent_where_there_is_no_score():
    (plan,) = sent(P.admit(), P.diagnose("F05", 1), TICK, mode="assessment")
    assert plan["activity"][0]["detail"]["reasonCode"] == [{"text": "delirium"}]


def test_a_tick_that_a_new_reason_has_reopened_does_not_read_as_in_place():
    plan = sent(*BEGUN, TICK, P.diagnose("F05", 3))[-1]
    [bed] = [one for one in plan["activity"] if "progress" in one]
    assert bed["detail"]["status"] == "not-started" and "to do again" in bed["progress"][0]["text"]


def test_the_start_of_a_typed_line_stays_text():
    text = "Two to transfer\n---\n+ frame\n1. check\n2.5 mg"
    [plan] = sent(*BEGUN, entry(PlanNote, "N", 5, text=text, by="bo"))
    assert MarkdownIt().render(plan["note"][0]["text"]) == f"<p>{text}</p>\n"
