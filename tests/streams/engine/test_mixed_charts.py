"""A chart that mixes people has no band while it does, its falls go to their own stays, and no one inherits it."""

import pytest
from typer.testing import CliRunner

from streams.cli import app
from streams.engine.engine import Engine
from streams.engine.packing import pack_state, unpack_state
from tests.messages import Patient, Scored, latest

PEOPLE = [Patient("555", born=f"194{n}0101", visit=f"V{n}") for n in range(5)]
ADMITTED = [person.admit(n, f3=f"W{n}^1^A") for n, person in enumerate(PEOPLE)]
IN_TURN = [one for n, who in enumerate(PEOPLE) for one in (who.admit(300 * n), who.discharge(300 * n + 9))][:-1]
UNDATED = [Patient("555", born="", visit=f"V{n}").admit(n) for n in range(10)]
ALIKE = [Patient("555", visit=f"V{n}").admit(n) for n in range(10)]
FIRST, LAST = PEOPLE[0], PEOPLE[-1]


def moved(person, mrn, hours):
    return Patient(mrn, person.born, visit=person.visit).adt("A44", hours, f"MRG|555^^^ELM^MR||||{person.visit}")


def in_bed(scored):
    risks = latest(scored.of("risk"), "patient", "stay").values()
    return {(risk["patient"][4:], risk["stay"]): risk["band"] for risk in risks if risk["status"] == "admitted"}


def pages(scored):
    return [(one["kind"], one["stay"], one["ward"]) for one in scored.of("alert") if one["priority"] == "notify"]


def letters(scored):
    return [(letter["patient"], letter["reason"]) for letter in scored.of("dead_letter")]


@pytest.mark.parametrize(
    ("messages", "hours"),
    [
        (ADMITTED, 10),
        (ADMITTED, 250),
        ([*ADMITTED, *(person.discharge(20) for person in PEOPLE[:-1])], 60),
        ([*ADMITTED, moved(FIRST, "200", 6)], 60),
        (IN_TURN, 1260),
        (UNDATED, 60),
        ([*UNDATED, Patient("555", visit="V10").admit(200)], 260),
        (ALIKE, 60),
    ],
)
def test_a_chart_has_no_band_for_as_long_as_it_mixes_people(messages, hours):
    scored = Scored(*messages, LAST.morse(85, hours))
    assert (scored.risk["band"], [one["kind"] for one in scored.risk["unread"]]) == ("unknown", ["patient"])
    assert not pages(scored)
    ended = [risk for risk in latest(scored.of("risk"), "stay").values() if risk["status"] == "discharged"]
    assert {(risk["age"], risk["sex"]) for risk in ended} == {(None, None)}


@pytest.mark.parametrize(
    "messages",
    [
        [Patient("555", person.born, visit="V4").adt("A08" if n else "A01", n) for n, person in enumerate(PEOPLE)],
        [*ADMITTED, *(moved(person, f"20{n}", 6) for n, person in enumerate(PEOPLE[:-1]))],
        [*IN_TURN, *(Patient("555", LAST.born, visit=one.visit).adt("A08", 1201) for one in PEOPLE[:-1])],
        [*IN_TURN, LAST.discharge(1209), Patient("555", FIRST.born, visit="V5").admit(1220)],
    ],
    ids=["mistyped in one stay", "the others were moved", "each visit was corrected", "readmitted"],
)
def test_a_chart_that_is_one_persons_is_scored_again(messages):
    hours = 1260 if messages[1] in IN_TURN else 60
    scored = Scored(*messages, Patient("555", visit="").morse(85, hours))
    assert len(letters(scored)) == 1
    assert all(risk["age"] for risk in latest(scored.of("risk"), "stay").values() if risk["status"] == "discharged")
    assert [band for (mrn, _), band in in_bed(scored).items() if mrn == "555"] == ["high"]


@pytest.mark.parametrize("place", ["W0^1^A", ""])
@pytest.mark.parametrize("before", [ADMITTED, ADMITTED[:2], [*ADMITTED, LAST.discharge(5)]])
def test_a_fall_and_its_page_go_to_the_stay_that_the_report_names(before, place):
    scored = Scored(*before, FIRST.report_fall(8).replace(b"4W^12^A", place.encode()))
    assert [(fall["stay"], fall["ward"]) for fall in scored.falls] == [("V0", "W0")]
    assert pages(scored) == [("post_fall", "V0", "W0")]


def test_two_people_who_fall_at_once_have_a_fall_each_and_a_discharge_clears_ones_alert():
    falls = [person.report_fall(8, f"I{n}") for n, person in enumerate(PEOPLE[:2])]
    scored = Scored(*ADMITTED, *falls, FIRST.discharge(9))
    assert sorted(pages(scored)) == [("post_fall", "V0", "W0"), ("post_fall", "V1", "W1")]
    assert {one["stay"]: one["state"] for one in scored.of("alert")} == {"V0": "cleared", "V1": "raised"}


def test_a_fall_is_paged_though_someone_else_was_admitted_before_its_report_came():
    scored = Scored(*ADMITTED, Patient("555", visit="V5").admit(7), LAST.report_fall(6, sent=8))
    assert pages(scored) == [("post_fall", "V4", "W4")]


@pytest.mark.parametrize(
    ("ending", "hours", "place"), [([FIRST.discharge(1)], 2, b"W0"), ([], 400, b""), ([], 2, b"4W")]
)
def test_a_report_that_bears_the_number_of_a_stay_that_is_over_goes_by_its_time(ending, hours, place):
    report = FIRST.report_fall(hours + 1).replace(b"4W^12^A", place)
    scored = Scored(ADMITTED[0], *ending, Patient("555", FIRST.born, visit="V1").admit(hours), report)
    assert [(fall["stay"], fall["ward"]) for fall in scored.falls] == [("V1", "4W")]


def merged(mrn, visit):
    real = Patient(mrn, LAST.born, visit=visit)
    own = [PEOPLE[1].diagnose("F03.90", 5), FIRST.report_fall(6), LAST.morse(10, 7)]
    return [*ADMITTED, *own, LAST.merge_into(real, 8), LAST.merge_into(real, 9)]


@pytest.mark.parametrize("mrn", ["200", "800"])
def test_a_merge_from_a_shared_number_moves_only_the_visit_that_it_names(mrn):
    scored = Scored(*merged(mrn, "V4")[:-1])
    own = [risk for risk in scored.of("risk") if risk["patient"] == f"ELM|{mrn}"]
    assert {risk["stay"] for risk in own} == {"V4"} and ("555", "V4") not in in_bed(scored)
    assert (own[-1]["scales"]["morse"], own[-1]["unread"]) == (10, [])
    assert [factor["name"] for factor in own[-1]["factors"]] == ["age_80"]
    assert [fall["patient"] for fall in scored.falls] == ["ELM|555"]
    assert letters(scored)[-1][0] == "ELM|555" and "only the visit" in letters(scored)[-1][1]


@pytest.mark.parametrize("mrn", ["200", "800"])
def test_a_merge_that_names_none_of_its_visits_is_refused_and_the_real_patient_is_still_scored(mrn):
    real = Patient(mrn, visit="R1")
    scored = Scored(real.admit(), *merged(mrn, "R1"), real.morse(85, 11))
    assert in_bed(scored) == {(mrn, "R1"): "high", ("555", "V4"): "unknown"}
    assert ["not merged" in reason for _, reason in letters(scored)] == [False, True, True]


def test_a_shared_number_that_is_sent_beside_a_real_one_is_not_linked_to_it():
    both = Patient("200^^^ELM^MR~555", visit="R1")
    scored = Scored(*ADMITTED, both.admit(6), both.morse(85, 7))
    assert in_bed(scored) == {("200", "R1"): "high", ("555", "V4"): "unknown"} and len(letters(scored)) == 2


@pytest.mark.parametrize("mrn", ["200", "800"])
def test_a_chart_that_is_merged_into_a_shared_number_is_shared_too(mrn):
    real = Patient(mrn, visit="R1")
    scored = Scored(real.admit(), *ADMITTED, real.merge_into(LAST, 6), LAST.morse(85, 60))
    assert in_bed(scored) == {("555", "V4"): "unknown"}


def test_the_results_are_the_same_if_the_state_is_reloaded_before_each_entry(monkeypatch):
    messages = [*merged("800", "V4"), PEOPLE[3].morse(85, 40)]
    kept, apply = Scored(*messages).records, Engine.apply

    def reloading(engine, *arguments):
        engine.states |= {key: unpack_state(pack_state(state)) for key, state in engine.states.items()}
        engine._assessors.clear()
        apply(engine, *arguments)

    monkeypatch.setattr(Engine, "apply", reloading)
    assert Scored(*messages).records == kept


def test_score_and_profile_count_a_shared_number_and_only_its_dead_letter_names_it(tmp_path):
    (file := tmp_path / "feed.hl7").write_bytes(b"\n".join([*ADMITTED, LAST.discharge(5)]))
    score = CliRunner().invoke(app, ["score", "--no-notes", str(file)])
    profile = CliRunner().invoke(app, ["profile", str(file)])
    assert '"truncated":true,"patient":"ELM|555"' in score.stdout
    for text in (score.stderr, profile.stdout):
        assert "Dead letters: 1." in text and "shared_record_number" in text and "several people share" in text
        assert "555" not in text
    assert "Census at the end: 0" in profile.stdout
