"""The care plan and a fall's page, over HTTP, with each entry going back through the engine."""

import re

import pytest

from streams.engine.erasure import key_digest
from tests.messages import Patient
from tests.streams.services.board.reviewed import Reviewed
from tests.streams.services.board.served import page_of

P = Patient(born="19700101")
PAGE = page_of(P)


def hidden(ward, path, part):
    """The hidden fields of one part of a page, as it now is."""
    markup = re.search(rf'<(\w+)[^>]* id="{part}".*?</\1>', ward.board.fetch(path).body, re.DOTALL)[0]
    return re.findall(r'type="hidden" name="([\w-]+)" value="([^"]*)"', markup)


def tick(ward, item, state, drawn=None):
    return ward.board.fetch(f"{PAGE}/plan", [*(drawn or hidden(ward, PAGE, f"item-{item}")), ("state", state)])


def test_ticks_show_with_their_author_and_a_new_factor_reopens_only_its_part(ward):
    ward.feed(P.admit(), P.morse(30, 1), until=2)
    assert "Plan: 2 to do. Call bell in reach, Feet and footwear" in ward.board.fetch("/wards/4W").rows[0]
    assert (tick(ward, "call_bell", "in_place").status, tick(ward, "footwear", "declined").status) == (303, 303)
    assert "Declined: local, Mon 2 Mar, 10:00" in ward.board.fetch(PAGE).part("item-footwear")
    assert "Plan: nothing to do" in ward.board.fetch("/wards/4W").rows[0]
    assert "footwear" not in ward.board.fetch(f"{PAGE}/poster").text.replace("shoes", "footwear")

    drawn = hidden(ward, PAGE, "item-call_bell")
    ward.feed(P.diagnose("H54.0", 3), until=3)
    tick(ward, "call_bell", "in_place", drawn)
    page = ward.board.fetch(PAGE)
    assert "Poor vision (new)" in page.part("item-call_bell")
    assert (page.part("care-left"), "Look again" in page.part("item-footwear")) == ("3 of 4 to do", False)
    assert "In place" not in ward.board.fetch("/wards/4W/handover").rows[0]
    tick(ward, "footwear", "to_do")
    assert ward.board.fetch(PAGE).part("care-left") == "4 of 4 to do"


def test_a_plan_typed_with_an_alert_outlasts_a_colleague_a_leave_a_page_a_merge_and_a_rebuild(ward, serve):
    survivor = Patient("100", P.born)
    ward.feed(P.admit(), P.morse(60, 1), until=2)
    drawn = hidden(ward, PAGE, "alerts")[:1]
    ward.board.fetch(f"{PAGE}/seen", [*drawn, ("plan", "Mat <left>")])
    assert ward.board.fetch(f"{PAGE}/seen", [*drawn, ("from", "ward")]).status == 303
    assert "Mat <left>" in ward.board.fetch(PAGE).part("alerts")
    for hours, message in enumerate(
        (P.adt("A21", 3), P.adt("A22", 4), P.diagnose("F05", 5), P.merge_into(survivor, 6))
    ):
        ward.feed(message, until=hours + 3.5)
        assert "Mat <left> By local" in ward.board.fetch(PAGE).part("care-note")
    assert "Mat <left>" in ward.board.fetch("/wards/4W/handover").text
    assert "Mat" not in ward.board.fetch("/wards/4W").text

    ward.board.fetch(f"{PAGE}/plan/note", [*hidden(ward, PAGE, "care-note"), ("text", "Mat\r\n right")])
    rebuilt = serve()
    rebuilt.take(ward.scored.risk)
    assert re.findall(r'class="written"><span>([^<]*)', rebuilt.fetch(page_of(survivor)).body) == ["Mat\nright"]


def test_concerns_raised_before_either_is_scored_both_stand_until_someone_has_seen_both(ward):
    ward.feed(P.admit(), until=1)
    ward.is_scoring = False
    for reason in ("Wanders", "Climbs the rails", "Wanders"):
        ward.board.fetch(f"{PAGE}/concern", {"reason": reason})
    ward.is_scoring = True
    ward.feed(until=2)
    assert "Raised by staff: Climbs the rails; Wanders It" in ward.board.fetch(PAGE).part("judgement")
    drawn = hidden(ward, PAGE, "withdraw-form")
    ward.board.fetch(f"{PAGE}/concern", {"reason": "Dizzy"})
    assert ward.board.fetch(f"{PAGE}/concern", [*drawn, ("withdraw", "1")]).status == 409
    ward.feed(until=3)
    ward.board.fetch(f"{PAGE}/concern", [*hidden(ward, PAGE, "withdraw-form"), ("withdraw", "1")])
    assert "nurse_concern" not in ward.scored.risk["criteria"]
    ward.feed(until=4)
    ward.board.fetch(f"{PAGE}/concern", {"reason": "Unsteady"})
    assert "Raised by staff: Unsteady It" in ward.board.fetch(PAGE).part("judgement")


def test_the_huddle_shows_what_was_charted_late_beside_what_staff_saw(ward):
    ward.feed(P.admit(), P.morse(10, 1), P.report_fall(10), P.morse(70, 8, sent=12), P.morse(95, 13), until=14)
    page = ward.board.fetch(f"/falls/{ward.falls[0]['fall']}")
    assert "Band High Scale Morse 70 Mon 2 Mar, 16:00, 2 h before" in page.part("before")
    assert "Staff saw Low Morse 10" in page.part("before")
    assert "Morse 70 Charted Mon 2 Mar, 20:00" in page.part("day")
    assert "95" not in page.part("before") + page.part("day")


def test_the_huddle_of_an_untimed_note_shows_its_doubt(ward):
    charted = P.admit(), P.morse(10, 20), P.morse(80, 33), P.give("lorazepam", 33.5)
    ward.feed(*charted, P.note("Patient found on the floor beside the bed.", 36), until=37)
    page = ward.board.fetch(f"/falls/{ward.falls[0]['fall']}")
    assert "Band Low or High In doubt Scale Morse 10 In doubt" in page.part("before")
    assert "Drugs None known In doubt" in page.part("before")
    assert "Given lorazepam Before or after" in page.part("day")


@pytest.fixture
def unscored(serve, monkeypatch):
    ward = Reviewed(serve(mode="assessment", timezone="Europe/Paris"), monkeypatch)
    ward.feed(P.admit(), P.report_fall(14.75), until=17)  # 23:45 there
    ward.path = f"/falls/{ward.falls[0]['fall']}"
    return ward


def check(ward, name, state, **fields):
    drawn = hidden(ward, ward.path, f"check-{name}")
    return ward.board.fetch(f"{ward.path}/check", [*drawn, ("state", state), *fields.items()])


def test_checks_are_timed_corrected_and_clear_the_alert(unscored):
    ward = unscored
    assert "Record the checks after the fall" in ward.board.fetch(PAGE).part("care-first")
    check(ward, "injury_check", "done", date="2026-03-02", time="23:47")
    check(ward, "safe_lifting", "not_done", note="Got up alone")
    for time, words in (("00:40", "55 min after the fall Over 30 minutes By"), ("00:10", "25 min after the fall By")):
        check(ward, "medical_assessment", "done", date="2026-03-03", time=time)
        assert words in ward.board.fetch(ward.path).part("check-medical_assessment")
    page = ward.board.fetch(PAGE)
    assert (page.part("care-first"), 'id="alerts"' in page.body) == ("", False)
    check(ward, "safe_lifting", "to_do")
    assert "safe lifting" in ward.board.fetch(PAGE).part("alerts")


def test_a_mistaken_entry_is_refused_and_what_was_typed_is_given_back(unscored):
    ward = unscored
    for state, fields, words in (
        ("done", {"date": "2026-03-02", "time": "00:10", "note": "Hip <sore>"}, "had passed. You typed: Hip <sore>"),
        ("done", {"date": "2026-03-03", "time": "09:00"}, "has not come yet"),
        ("done", {"date": "", "time": "23:50"}, "Give the date and the time"),
        ("not_done", {}, "why it was not done"),
        ("maybe", {}, "`state` must be one of"),
    ):
        reply = check(ward, "injury_check", state, **fields)
        assert (reply.status, words in reply.text) == (400, True)
    assert ward.board.fetch(f"{PAGE}/plan", {"item": "prayer", "state": "in_place"}).status == 400
    assert ward.board.fetch(f"{PAGE}/plan/note", {"text": "x" * 1001}).status == 400
    assert len(ward.log) == 2


def test_erasure_leaves_nothing_of_the_plan_or_the_huddle(unscored):
    ward = unscored
    ward.board.fetch(f"{PAGE}/plan/note", {"text": "Daughter Zelda visits"})
    ward.board.fetch(f"{ward.path}/huddle", {"text-activity": "Reaching for Zelda"})
    check(ward, "safe_lifting", "not_done", note="Zelda lifted her")
    assert ward.board.fetch(ward.path).text.count("Zelda") >= 2
    ward.board.store.erase({key_digest(P.key): ward.board.now.timestamp()})
    assert b"Zelda" not in b"".join(file.read_bytes() for file in ward.board.file.parent.iterdir())


@pytest.mark.parametrize(("fell", "held"), [(3, True), (5, False)])
def test_a_concern_counts_before_a_fall_only_until_it_was_withdrawn(ward, fell, held):
    ward.feed(P.admit(), P.morse(10, 1), until=2)
    ward.board.fetch(f"{PAGE}/concern", {"reason": "Wanders"})
    ward.feed(until=4)
    ward.board.fetch(f"{PAGE}/concern", {"withdraw": "1"})
    ward.feed(P.report_fall(fell, sent=6), until=7)
    assert ("Raised by staff" in ward.board.fetch(f"/falls/{ward.falls[0]['fall']}").part("before")) == held
