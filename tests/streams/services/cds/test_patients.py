"""The card on opening a chart, finding that chart, and what is said when it cannot be trusted."""

import time

import pytest
from markdown_it import MarkdownIt

from streams.services.board.board import patient_url
from streams.services.cds import markup
from streams.services.cds.calls import Refusal
from streams.services.cds.follower import LATE_SECONDS, Follower, Progress
from tests import resources
from tests.messages import Patient
from tests.streams.services.cds.ehr import OLD, YOUNG, Ehr, call, changelog, draft, number, sent, site_with

HIGH, LEFT, RETIRED, STRANGER = (Patient(f"70040{n}", visit=f"W{n}") for n in range(4))
INPATIENT, CLINIC = resources.encounter(), resources.encounter(kind="AMB")
UNCHECKED = ["unchecked"]


@pytest.fixture
def ward(tmp_path):
    feed = [*(one.admit() for one in (OLD, YOUNG, HIGH, LEFT)), RETIRED.merge_into(HIGH, 1), LEFT.morse(60, 1)]
    return Ehr(tmp_path, *feed, LEFT.discharge(2), HIGH.diagnose("F05", 3), HIGH.order("Zqxorvil", 3))


def test_only_a_patient_who_is_high_gets_a_card_and_it_says_why_and_what_is_outstanding(ward):
    [card] = ward.cards(HIGH)
    assert (card["summary"], card["indicator"]) == ("High risk of a fall: delirium", "warning")
    assert "**Why**\n\n- delirium: diagnosis F05" in card["detail"] and "drug: Zqxorvil" in card["detail"]
    assert card["links"][0]["url"] == "https://board.example" + patient_url(HIGH.key, HIGH.visit)
    assert all(reason["display"] for reason in card["overrideReasons"])
    assert ward.cards(OLD) == ward.cards(YOUNG) == ward.cards(LEFT) == ward.cards(HIGH, userId="Patient/e1") == []


def test_what_a_nurse_has_put_in_place_is_no_longer_outstanding(ward, tmp_path):
    at = HIGH.time(3.5).isoformat()
    tick = {"type": "plan_tick", "patient": HIGH.key, "stay": HIGH.visit, "id": "t1", "at": at, "known_at": at}
    tick |= {"item": "closer_watch", "state": "in_place", "by": "nurse", "covers": ["delirium"]}
    assert "- Closer watch" in ward.cards(HIGH)[0]["detail"].partition("**Outstanding**")[2]
    [card] = Ehr(tmp_path, HIGH.admit(), HIGH.diagnose("F05", 3), tick).cards(HIGH)
    assert "**Outstanding**" in card["detail"] and "Closer watch" not in card["detail"]


def test_an_unreported_fall_is_on_the_one_card_even_after_discharge(tmp_path):
    for feed, summary in (
        ([], ". High risk of a fall: a fall or suspected fall in this stay"),
        ([OLD.discharge(4)], ""),
    ):
        [card] = Ehr(tmp_path, OLD.admit(), OLD.morse(10, 3), *feed, noted=(OLD, 3, "Found on the floor.")).cards(OLD)
        assert card["summary"] == f"A note describes a fall that has no report{summary}"
        assert "Found on the floor." in card["detail"] and "- Report the fall" in card["detail"]


def test_each_look_is_audited_and_nothing_is_shown_that_cannot_be(ward):
    [card], _, _ = ward.cards(HIGH), ward.cards(OLD), ward.cards(OLD)
    first, *others = ward.audited()
    assert (first["user"], first["action"], first["cards"]) == (
        "Practitioner/7",
        "patient-view",
        {card["uuid"]: "patient"},
    )
    assert [(line["patient"], line["stay"]) for line in (first, *others)] == [(HIGH.key, "W0"), *[(OLD.key, "V1")] * 2]
    ward.audit_file.unlink()
    ward.audit_file.mkdir()
    [card] = ward.cards(HIGH)
    assert "cannot record" in card["detail"] and "delirium" not in str(card) and "links" not in card


def test_a_merge_is_followed_from_either_number(ward):
    both = sent(HIGH, identifier=[number(RETIRED.mrn), number(HIGH.mrn)])
    replaced = sent(RETIRED, link=[{"type": "replaced-by", "other": {"reference": "Patient/e9"}}])
    searched = {"resourceType": "Bundle", "entry": [{"resource": sent(HIGH)}]}
    assert [ward.topics(one) for one in (RETIRED, both, replaced, searched)] == [["patient"]] * 4
    assert {line["patient"] for line in ward.audited()} == {HIGH.key}


@pytest.mark.parametrize(
    "patient",
    [
        sent(HIGH, birthDate="1941-03-15"),
        sent(HIGH, id="e2"),
        sent(HIGH, identifier=[number(HIGH.mrn), number(OLD.mrn)]),
        sent(OLD, identifier=[number(OLD.mrn), number(HIGH.mrn, use="old")]),
        sent(HIGH, identifier=[number(HIGH.mrn, system="https://another.example/mrn")]),
        sent(OLD, link=[{"type": "replaced-by", "other": {"reference": "Patient/e9"}}]),
        sent(HIGH, identifier="700400"),
        sent(HIGH, identifier=[]),
        sent(STRANGER),
    ],
)
def test_a_patient_in_doubt_gets_neither_silence_nor_anyones_chart(ward, patient):
    for [card] in (ward.cards(patient), ward.cards(patient, draft("zolpidem"))):
        assert card["summary"].startswith("Falls check not done") and "links" not in card
    assert ward.cards(patient, draft("amoxicillin 500 mg")) == []


def test_with_no_prefetch_only_an_id_from_the_fhir_feed_finds_a_chart(tmp_path):
    ehr = Ehr(tmp_path, resources.patient(), resources.encounter(), resources.morse(60, 3))
    assert ehr.topics(None, patientId="p1") == ["patient"]
    assert ehr.topics(sent(OLD, id="p1", birthDate=None), patientId="p1") == UNCHECKED
    assert ehr.answer(call(None) | {"prefetch": {"patient": None}})[0]["summary"].startswith("Falls check not done")
    with pytest.raises(Refusal) as refusal:
        ehr.cards(None)
    assert refusal.value.status == 412


def test_the_ehrs_encounter_says_whether_a_missing_stay_is_worth_a_card(ward):
    found = [ward.topics(one, encounter=visit) for one in (STRANGER, LEFT) for visit in (INPATIENT, None, CLINIC)]
    assert found == [UNCHECKED, UNCHECKED, [], UNCHECKED, [], []]


def test_a_chart_that_may_be_out_of_date_never_gives_silence(ward):
    def check():
        assert ward.topics(YOUNG) == ward.topics(YOUNG, draft("zolpidem")) == ward.topics(LEFT) == UNCHECKED
        assert ward.cards(HIGH)[0]["summary"] == "May be out of date. High risk of a fall: delirium"
        assert ward.cards(OLD, draft("zolpidem"))[0]["summary"].startswith("May be out of date. A sedative")

    ward.trouble = "Fallwatch is behind."
    check()
    ward.trouble, ward.now = "", OLD.time(5.1)
    check()


def test_an_anticoagulant_gets_no_silence_while_a_note_of_a_fall_may_be_waiting(ward):
    assert ward.topics(YOUNG, draft("apixaban")) == []
    ward.notes_trouble = "Fallwatch is behind with the notes."
    assert ward.topics(YOUNG, draft("apixaban")) == UNCHECKED
    assert ward.topics(YOUNG) == ward.topics(YOUNG, draft("zolpidem")) == []


@pytest.mark.parametrize(("minutes", "is_behind"), [(5, False), (16, True)])
def test_notes_that_wait_are_a_trouble_of_their_own_after_a_quarter_of_an_hour(minutes, is_behind):
    follower, now = Follower(site_with()), time.monotonic()
    for name, progress in follower._progress.items():
        progress.note(now - 60 * minutes, {0: 1}, {0: 1})
        progress.note(now, {0: 2}, {0: 1 if name == "notes" else 2})
    assert (follower.trouble(), bool(follower.notes_trouble())) == ("", is_behind)


@pytest.mark.parametrize(
    "change",
    [{"stale": True}, {"behind": True}, {"scored_at": OLD.time(-10)}, {"shared_until": OLD.time(5)}, {"home": "ELM|1"}],
)
def test_nor_does_one_patients_own_trouble(ward, change):
    state = ward.mirror.state(YOUNG.key)
    for name, value in change.items():
        setattr(state, name, value)
    ward.mirror.take(changelog({YOUNG.key: state}))
    assert (ward.topics(YOUNG), ward.topics(OLD)) == (UNCHECKED, [])


def test_an_erased_patient_is_gone_and_a_failure_is_a_card(ward, monkeypatch):
    ward.mirror.take(changelog({HIGH.key: None}))
    assert "no chart" in ward.cards(HIGH)[0]["detail"]
    monkeypatch.setattr("streams.services.cds.trial.publish", None)
    assert "failed" in ward.cards(OLD)[0]["detail"]


def test_a_reader_is_late_once_a_record_has_waited_however_fast_it_reads():
    progress = Progress()
    assert progress.is_late(0)
    for now in range(100):  # it is always two seconds behind
        progress.note(now, {0: 10 * now + 20}, {0: 10 * now})
        assert progress.is_late(now) == (now < 2)
    for now in range(100, 101 + LATE_SECONDS):
        progress.note(now, {0: 5000}, {0: 10 * now})
    assert progress.is_late(now)
    progress.note(now, {0: 5000}, {0: 5000})
    assert not progress.is_late(now)


@pytest.mark.parametrize(
    "text",
    [
        "[click](https://evil.example) ![x](//evil.example/x.png) <img src=x onerror=y> <https://evil.example>",
        "# **bold** _it_ `code` ~~gone~~ &lt; \\* a|b $x$",
        "1. one\n\n---\n    code",
        "- [ ] task\u202e",
        "+ www.evil.example a@evil.example",
    ],
)
def test_text_from_a_chart_stays_text(text):
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(markup.section("Why", [text]))
    _, item = (token for token in tokens if token.type == "inline")
    assert [token.type for token in tokens].count("list_item_open") == 1 and {one.type for one in item.children} == {
        "text"
    }
    shown = "".join(one.content for one in item.children)
    assert shown.replace(markup.WORD_JOINER, "") == " ".join(text.replace("\u202e", "").split())
    assert not any(start in shown for start in ("://", "www.", "a@"))


def test_the_cards_escape_what_they_quote_and_keep_their_summaries_short(tmp_path):
    ehr = Ehr(
        tmp_path, OLD.admit(), OLD.order("<b>Zqxorvil</b>", 3), noted=(OLD, 3, "Fell [here](https://evil.example).")
    )
    [viewed], [ordered] = ehr.cards(OLD), ehr.cards(OLD, draft("<b>[Zqxorvil](x)</b>\n" * 12))
    assert not any(tag in MarkdownIt().render(viewed["detail"]) for tag in ("<a", "<b>"))
    assert len(ordered["summary"]) < 140 and not set(ordered["summary"]) & set("<[\n")


def test_a_record_number_that_the_ehr_types_in_its_own_words_is_known_by_its_aliased_system(ward):
    other = number(OLD.mrn, type={"text": "CEID"}, system="urn:oid:1.2.3")
    assert ward.topics(sent(HIGH, identifier=[other, number(HIGH.mrn, type={"text": "EPI"})])) == ["patient"]
    assert ward.topics(sent(HIGH, identifier=[number(HIGH.mrn, type=resources.coded("AN"))])) == UNCHECKED
