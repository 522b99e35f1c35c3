"""The care plan and the entries after a fall, as the engine keeps them."""

from itertools import permutations

import pytest

from schemas.records.events import FallCheck, FallCorrection, HuddleAnswer, PlanNote, PlanTick
from schemas.records.outputs import Risk, to_json
from schemas.settings.factors import FACTORS
from schemas.settings.measures import MEASURES
from schemas.settings.site import Site
from tests.messages import Patient, Scored, open_alerts
from tests.streams.services.agents.patients import Log, entries

P = Patient(born="19700101")
NO_SCORE = Site(mode="assessment", codes={"observations": {"LIFT": "post_fall_safe_lifting"}})


def entry(kind, name, hours, patient=P, **fields):
    at = patient.time(hours)
    return to_json([kind(patient=patient.key, stay=patient.visit, id=name, at=at, known_at=at, **fields)])


def plan(*messages, **options):
    return Scored(*messages, notes=False, **options).risk["plan"]


def test_every_factor_and_every_scored_item_leads_to_an_intervention():
    items = {name for name, row in MEASURES.items() if row.kind in ("scale_item", "question")}
    assert set(Site().interventions_by_reason) == {*FACTORS, *items}


@pytest.mark.parametrize("site", [Site(), NO_SCORE], ids=["score", "assessment"])
def test_a_blind_amputee_with_parkinsons_gets_a_plan_of_their_own(site):
    conditions = (P.diagnose(code, 1) for code in ("H54.0", "Z89.511", "G20"))
    items = P.result("59457-2^IV^LN", 20, 2), P.result("59456-4^Aid^LN", 0, 2)
    to_do = plan(P.admit(), *conditions, *items, site=site)["to_do"]
    assert {"sight", "night_light", "prosthesis", "transfers", "drugs_on_time", "stand_slowly", "lines"} < {*to_do}
    assert "walking_aid" not in to_do
    assert plan(P.admit(), P.morse(0, 1), site=site) is None


def test_a_new_reason_reopens_only_its_own_part_and_a_tick_outlives_its_reason():
    start = P.admit(), P.morse(60, 1), P.order("lorazepam", 1)
    first = plan(*start)
    seen = {"state": "in_place", "covers": tuple(first["reasons"])}
    start += tuple(entry(PlanTick, item, 2, item=item, **seen) for item in first["to_do"])
    assert "to_do" not in plan(*start, P.morse(30, 3))
    assert plan(*start, P.diagnose("R32", 3))["to_do"] == ["toileting"]
    second = plan(*start, P.order("morphine", 3, "O2"))
    assert second["to_do"] == ["help_to_walk", "toileting", "sedative_review", "medication_review"]
    assert {tuple(tick.get("reopened_by", ())) for tick in second["ticks"]} == {(), ("new_sedative/morphine",)}
    lapsed = plan(*start, P.morse(0, 60))
    assert ("reasons" in lapsed, [tick["item"] for tick in lapsed["ticks"]]) == (False, first["to_do"])


def test_a_further_fall_reopens_the_plan_and_a_corrected_time_does_not():
    start = P.admit(), P.report_fall(5)
    tick = entry(PlanTick, "T", 6, item="low_bed", state="in_place", covers=tuple(plan(*start)["reasons"]))
    assert "low_bed" not in plan(*start, tick, P.report_fall(4, sent=7, status="C"))["to_do"]
    assert "low_bed" in plan(*start, tick, P.report_fall(1, "I2", sent=7))["to_do"]
    assert "low_bed" in plan(*start, tick, P.report_fall(5, sent=7, status="D"), P.report_fall(9, "I2"))["to_do"]


def test_entries_made_at_once_all_stand_in_any_order_until_someone_has_seen_them():
    made = [
        entry(PlanNote, "A", 1, text="Low bed"),
        entry(PlanNote, "B", 2, text="Low bed, mat", replaces=("A",)),
        entry(PlanNote, "C", 2.1, text="Low bed, sitter", replaces=("A",)),
    ]
    for order in permutations(made):
        assert [note["text"] for note in plan(P.admit(), *order)["notes"]] == ["Low bed, mat", "Low bed, sitter"]
    assert plan(P.admit(), *made, entry(PlanNote, "D", 3, text="", replaces=("B", "C"))) is None
    states = {"Ann": "declined", "Bo": "in_place", "Cy": "in_place"}
    ticks = [entry(PlanTick, by, n + 1, item="low_bed", state=states[by], by=by) for n, by in enumerate(states)]
    (tick,) = plan(P.admit(), *ticks)["ticks"]
    assert (tick["by"], [other["by"] for other in tick["differs"]]) == ("Cy", ["Ann"])
    undo = entry(PlanTick, "U", 5, item="low_bed", state="to_do", replaces=("Cy", "Ann"))
    assert plan(P.admit(), *ticks, undo) is None


def test_the_plan_outlives_a_leave_a_renumbering_a_merge_and_a_restart_but_not_the_stay():
    renumbered, survivor = Patient(born=P.born, visit="V2"), Patient("100", P.born, visit="V3")
    log = Log()
    log.apply(entries(P.admit(), entry(PlanNote, "A", 1, text="Low bed")))
    for step in (
        [P.adt("A21", 2)],
        [P.adt("A22", 3)],
        [renumbered.adt("A50", 4, f"MRG|{P.mrn}^^^ELM^MR||||V1")],
        [survivor.admit(5), P.merge_into(survivor, 6)],
        [survivor.discharge(7)],
    ):
        log = log.restarted()
        last = [one for one in log.apply(entries(*step)) if isinstance(one, Risk) and one.status != "merged"][-1]
        assert [note.text for note in last.plan.notes] == ["Low bed"]
    again = Patient("100", P.born, visit="V4")
    assert log.apply(entries(again.admit(9)))[-1].plan is None


def test_a_plan_that_is_ticked_for_months_stays_small_and_loses_nothing():
    ticks = [
        entry(PlanTick, f"T{n}", 2 + n, item="low_bed", state="in_place", replaces=(f"T{n - 1}",)) for n in range(520)
    ]
    scored = Scored(P.admit(), entry(PlanNote, "A", 1, text="Mat"), *ticks, notes=False)
    assert (scored.risk["plan"]["notes"][0]["text"], scored.risk["plan"]["ticks"][0]["id"]) == ("Mat", "T519")
    assert len(scored.states[P.key].record.chart.care) == 200


def test_a_site_changes_adds_and_turns_off_interventions():
    site = Site(
        factors={"frailty": {"action": "Refer to the frailty team.", "diagnoses": ["R54"]}},
        interventions={"low_bed": {"factors": []}, "hip_pads": {"action": "Offer them.", "factors": ["osteoporosis"]}},
    )
    found = plan(P.admit(), P.diagnose("R54", 1), P.diagnose("M81.0", 1), site=site)
    assert found["to_do"] == ["fragile_bones", "hip_pads", "for_frailty"]
    assert site.intervention("for_frailty").action == "Refer to the frailty team."


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ({"factors": ["delirium"]}, "interventions.own: give the action"),
        ({"action": "Do it.", "factors": ["dilirium"]}, "interventions.own.factors: use one of"),
        ({"action": "Do it.", "items": ["morse_ivv"]}, "interventions.own.items: use a measure"),
    ],
)
def test_a_mistake_in_an_intervention_is_refused(row, words):
    with pytest.raises(ValueError, match=words):
        Site(interventions={"own": row})


def test_checks_on_the_board_clear_the_alert_and_close_one_that_was_charted_as_no():
    start = P.admit(), P.report_fall(1), P.result("LIFT", "No", 1.2, kind="ST")

    def after(*checks):
        scored = Scored(*start, *checks, site=NO_SCORE, notes=False)
        states = [(one["check"], one["state"], one["source"]) for one in scored.falls[0]["checks"]]
        return scored.falls[0]["fall"], states, len(open_alerts(scored.of("alert")))

    fall, *charted = after()
    assert charted == [[("safe_lifting", "not_done", "chart")], 1]
    done = [entry(FallCheck, n, 2, fall=fall, check=n, state="done") for n in ("injury_check", "medical_assessment")]
    assert after(*done)[2] == 1
    closed = entry(FallCheck, "L", 3, fall=fall, check="safe_lifting", state="not_done", note="Got up alone")
    _, states, alerts = after(*done, closed)
    assert (states[1], alerts) == (("safe_lifting", "not_done", "board"), 0)
    assert after(
        *done, closed, entry(FallCheck, "U", 4, fall=fall, check="safe_lifting", state="to_do", replaces=("L",))
    )[2]


def test_answers_follow_their_fall_through_a_link_and_a_split():
    log = Log()
    outputs = log.apply(entries(P.admit(), P.report_fall(1), P.report_fall(9, "I2")))
    first, second = falls = [one for one in outputs if type(one).__name__ == "Fall"]

    def answers(*made):
        log.apply(entries(*made))
        held = log.partition.engine.states[P.key].published.falls.values()
        return [[text.text for answer in fall.huddle for text in answer.texts] for fall in held]

    def correction(name, hours, accounts):
        return entry(FallCorrection, f"correction/{name}", hours, fall=name, accounts=accounts)

    made = [
        entry(HuddleAnswer, text, 10, fall=fall.fall, accounts=fall.reports, question="activity", text=text)
        for fall, text in zip(falls, ("Dressing", "Toilet"), strict=True)
    ]
    assert answers(*made) == [["Dressing"], ["Toilet"]]
    assert answers(correction(first.fall, 11, first.accounts + second.accounts)) == [["Dressing", "Toilet"]]
    parted = correction(first.fall, 12, first.accounts), correction("another id", 12, second.accounts)
    assert answers(*parted) == [["Dressing"], ["Toilet"]]
