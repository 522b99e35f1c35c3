"""Notes that look back on a known fall, correct it or take it back. Only the scores of the model are fixed."""

import base64
import re
from itertools import permutations

import pytest

from models.notes.mentions import Scored as ScoredText
from models.notes.mentions import reading
from models.patient import fall_follow_ups
from models.patient.record import new_record
from schemas.read.reader import Reader
from streams.engine.intake import read_notes
from streams.offline import replay
from tests.messages import Patient, Scored, default_site

P = Patient()  # Hour 0 is 08:00 on Monday 2 March.
FOUND = P.note("Found on the floor beside the bed at 1000.", 2.5)


class SureOfEveryFall:
    """Takes the whole of a note for one sure mention if it has a word for a fall, unless it is an addendum."""

    version = "test"

    def read(self, texts):
        return [reading(text, [ScoredText(0, len(text), self._score(text))], doubtful=0.3, sure=0.6) for text in texts]

    def _score(self, text):
        return float(bool(re.search(r"(?i)f[ae]ll|floor", text)) and not text.startswith("Addendum"))


@pytest.fixture(autouse=True)
def fixed_scores(monkeypatch):
    monkeypatch.setattr(replay, "open_detector", lambda site: SureOfEveryFall())


def outcome(*messages):
    """Return the falls' statuses, and how many times someone was told of a suspected fall."""
    scored = Scored(P.admit(), *messages)
    statuses = [fall["status"] for fall in sorted(scored.falls, key=lambda fall: fall["at"])]
    return statuses, scored.alerts.count(("suspected_fall", "raised", "notify"))


def notes(text, *hours):
    return [P.note(text.format(clock=P.time(one).strftime("%H%M")), one, f"N{one}") for one in hours]


LOOK_BACKS = [
    ("Post fall neuro obs at {clock}: GCS 15, PEARL.", [4, 8, 14, 20, 26]),
    ("{clock} post-fall vitals stable.", [4, 8, 32, 56, 80, 104]),
    ("Neuro checks following fall done at {clock}, unchanged.", [6, 10]),
    ("Post-fall huddle held at {clock}.", [4]),
    ("CT head done at {clock} after this morning's fall.", [3.75]),
    ("Seen by physio at {clock} following her fall.", [27]),
    ("Started on paracetamol for pain since the fall.", [100]),
    ("Post-fall protocol in place.", [20, 44]),
    ("Hip sore today since the fall.", [100]),
    ("Walked in the corridor for the first time since the fall.", [50]),
    ("Stay was complicated by an inpatient fall without injury.", [200]),
    ("Hospital course c/b delirium and a mechanical fall on the ward.", [200]),
    ("Her admission was complicated by a fall on 2 March.", [200]),
    ("She had one fall during this admission.", [200]),
    ("During her stay she fell once, with no injury.", [200]),
    ("Patient fell on hospital day 1.", [200]),
    ("Complications: inpatient fall.", [200]),
    ("Ortho: 86F who fell on the ward and sustained a left femoral neck fracture.", [33]),
    ("86 yo woman with an inpatient fall and a wrist fracture.", [26, 150]),
    ("Thank you for referring this lady who fell on the ward.", [40]),
    ("CT HEAD INDICATION: Inpatient fall with head strike.", [11]),
    ("Clinical history: fell on ward, hip pain.", [26]),
    ("Fall during this admission: Yes", [8, 20, 32, 56, 104, 300]),
    ("Has the patient fallen since admission? Y", [8, 20]),
    ("Falls this admission: 1", [8, 20]),
]


@pytest.mark.parametrize(("text", "hours"), LOOK_BACKS)
def test_looking_back_on_a_known_fall_adds_no_fall_and_tells_no_one(text, hours):
    assert outcome(FOUND, *notes(text, *hours)) == (["suspected"], 1)
    assert outcome(P.report_fall(2), *notes(text, *hours)) == (["reported"], 0)


@pytest.mark.parametrize(("text", "hours"), LOOK_BACKS)
def test_looking_back_with_no_known_fall_raises_one(text, hours):
    assert outcome(*notes(text, *hours))[0] == ["suspected"]


@pytest.mark.parametrize(
    ("text", "hours"),
    [
        ("Post fall neuro obs at {clock}, after she fell again.", 10),
        ("Neuro obs started after a fall at 1730.", 10),
        ("{clock} called to see patient after unwitnessed fall.", 10),
        ("At {clock} she reported hip pain after a fall.", 30),
        ("{clock} vitals stable after unwitnessed fall.", 30),
        ("Stay was complicated by a second fall.", 200),
        ("Stay was complicated by a fall on 6 March.", 200),
        ("Ortho: 86F who fell on the ward this morning.", 98),
        ("Asked to see 86F who fell on the ward.", 30),
        ("INDICATION: New fall with head strike.", 30),
        ("Fall during this admission: Yes. Found on the floor by staff.", 30),
        ("Fall this shift: Yes", 30),
        ("86F with dementia had an unwitnessed fall.", 30),
        ("PT consult placed as the patient fell.", 30),
        ("Found on the floor, her first fall this admission.", 30),
        ("Transfer to the chair was complicated by a fall.", 30),
    ],
)
def test_a_further_fall_among_such_words_is_raised(text, hours):
    assert outcome(FOUND, *notes(text, hours))[0] == ["suspected", "suspected"]


@pytest.mark.parametrize(
    ("text", "hours"),
    [
        ("Post fall neuro obs at {clock}: GCS 15.", [150, 154, 158]),
        ("Neuro obs post fall at {clock}: GCS 15.", [8, 12, 16]),
        ("Post-fall huddle held at {clock}.", [30]),
        ("Post fall obs commenced at {clock}.", [8]),
        ("Post fall review at {clock}: no injuries.", [100]),
        ("Called to see patient after unwitnessed fall.", [50]),
        ("Sore after last night's fall.", [96, 120]),
        ("Post fall obs at {clock} after her fall in the bathroom.", [10]),
        ("Ortho: 86F who fell in the bathroom.", [30]),
        ("Ortho: 86F who fell on the ward and fractured her hip.", [200, 224]),
        ("86F who fell while reaching for her frame.", [30]),
        ("CT head done at {clock} after this morning's fall.", [99]),
        ("INDICATION: Inpatient fall.", [100]),
        ("She had two falls during this admission.", [200]),
        ("Patient fell on hospital day 6.", [200]),
        ("Stay was complicated by two inpatient falls.", [200]),
        ("She fell twice during this admission.", [200]),
        ("Falls this admission: 2", [32, 44, 56]),
        ("Fall during this admission: Yes x2", [56, 68]),
        ("Post fall neuro obs at {clock}: laceration to forehead, bleeding.", [40, 44]),
        ("New skin tear to elbow post fall.", [100]),
        ("INDICATION: Fall, hit head.", [45]),
        ("INDICATION: Recurrent fall, on apixaban.", [30]),
        ("Post fall neuro obs restarted at {clock}.", [40]),
        ("Neuro obs at {clock} following new fall.", [40, 44]),
        ("Neuro obs at {clock} after her latest fall.", [40]),
        ("Post-fall (bathroom) obs at {clock}.", [14]),
    ],
)
def test_a_look_back_that_does_not_fit_the_known_fall_is_one_possible_fall_for_review(text, hours):
    first, possible = Scored(P.admit(), FOUND, *notes(text, *hours)).falls
    assert (first["status"], possible["status"], possible["may_be"]) == ("suspected", "doubtful", first["fall"])


@pytest.mark.parametrize(
    ("text", "added"),
    [
        ("She fell on the ward and was not hurt.", []),
        ("She was found on the floor beside her bed.", []),
        ("She fell in the shower.", ["doubtful"]),
        ("She fell on 6 March.", ["suspected"]),
    ],
)
def test_a_discharge_summary_looks_back_however_it_is_worded(text, added):
    assert outcome(FOUND, P.note(text, 200, "D2").replace(b"|PN|", b"|DS|"))[0] == ["suspected", *added]


def test_an_injury_that_the_known_fall_has_already_is_no_sign_of_another():
    hurt = P.note("Found on the floor at 1000, with a laceration to her forehead.", 2.5)
    assert outcome(hurt, *notes("Post fall obs at {clock}: forehead laceration dry.", 40)) == (["suspected"], 1)


def test_a_place_in_a_later_check_is_not_taken_for_the_place_of_the_fall():
    check, referral = notes("Post fall obs stable, resting in the lounge.", 8), notes("86F who fell in the lounge.", 30)
    assert outcome(FOUND, *check, *referral) == (["suspected", "doubtful"], 1)


def test_each_check_after_a_fall_is_compared_with_only_a_few_others(monkeypatch):
    sizes, fits = [], fall_follow_ups._fits
    monkeypatch.setattr(fall_follow_ups, "_fits", lambda *them: sizes.append(len(them[2].passages)) or fits(*them))
    (fall,) = Scored(P.admit(), FOUND, *notes("Post fall neuro obs at {clock}.", *range(4, 19))).falls
    assert (len(fall["accounts"]), max(sizes)) == (16, 2)


def test_a_count_of_falls_that_are_all_known_adds_none():
    summary = notes("Stay was complicated by two inpatient falls.", 200)
    assert outcome(P.report_fall(2), P.report_fall(50, "I2"), *summary) == (["reported"] * 2, 0)


def test_a_report_that_bears_the_time_of_its_entry_takes_the_look_backs_before_it():
    assert outcome(*notes("Post fall neuro obs at {clock}.", 4), P.report_fall(6))[0] == ["reported"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Pt fell overnight, CT head negative.", ["suspected"]),
        ("Fell last night, no fracture on x-ray.", ["suspected"]),
        ("Pt fell overnight, CT head ordered.", ["suspected", "doubtful"]),
        ("Pt fell overnight.", ["suspected", "doubtful"]),
    ],
)
def test_words_that_come_back_each_day_are_a_copy_if_they_give_a_scans_result(text, expected):
    assert outcome(*notes(text, 25, 49, 73, 97)) == (expected, 1)


@pytest.mark.parametrize("hours", [8, 60])
@pytest.mark.parametrize("change", [{"trigger": "T08"}, {"trigger": "T10", "document": "D2", "parent": "D1"}])
def test_a_correction_that_keeps_the_time_keeps_the_fall_wherever_it_now_puts_it(change, hours):
    mended = P.note("Pt slipped and fell in the bathroom at 1000. Skin tear.", hours, **change)
    assert outcome(FOUND, mended) == (["suspected"], 1)
    assert len({fall["fall"] for fall in Scored(P.admit(), FOUND, mended).of("fall")}) == 1


def addendum(text, document="A1", parent="D1"):
    return P.note(f"Addendum: {text}", 3, document, "T06", parent)


WRONG_PATIENT = addendum("above note entered on wrong patient. This patient did not fall.")


@pytest.mark.parametrize(
    "taken_back",
    [
        WRONG_PATIENT,
        addendum("Entered in error.", "D1", ""),
        addendum("Please disregard the previous note."),
        addendum("This entry was meant for another patient."),
        addendum("On review she did not fall, she knelt to pray."),
    ],
)
def test_an_addendum_that_takes_a_fall_back_clears_its_alert_and_leaves_it_for_review(taken_back):
    scored = Scored(P.admit(), FOUND, taken_back, until=P.time(48))
    (fall,) = scored.falls
    assert (fall["status"], fall["accounts"][0]["outdated"]) == ("doubtful", True)
    assert [alert[:2] for alert in scored.alerts if "fall" in alert[0]] == [
        ("suspected_fall", "raised"),
        ("suspected_fall", "cleared"),
    ]


@pytest.mark.parametrize(
    "other",
    [
        addendum("Family informed."),
        addendum("Time of fall entered in error, it was 0950."),
        addendum("Catheter removal documented in error."),
        addendum("Weight charted on wrong patient."),
        addendum("She did not fall again this shift."),
        addendum("She did not fall on her hip."),
        addendum("Wrong patient.", parent="D9"),
    ],
)
def test_any_other_addendum_leaves_the_fall_suspected(other):
    assert outcome(FOUND, other) == (["suspected"], 1)


def test_an_addendum_takes_back_neither_a_report_nor_a_later_account():
    assert outcome(FOUND, P.report_fall(2, sent=2.75), WRONG_PATIENT)[0] == ["reported"]
    assert outcome(FOUND, WRONG_PATIENT, *notes("Patient was found on the floor.", 8)) == (["doubtful", "suspected"], 2)


def test_a_look_back_that_fits_only_a_fall_that_was_taken_back_raises_its_own():
    assert outcome(FOUND, WRONG_PATIENT, *notes("INDICATION: Inpatient fall.", 100)) == (["doubtful", "suspected"], 2)


@pytest.mark.parametrize(
    "signed",
    [
        P.note("Found on the floor beside the bed at 1000.", 5, trigger="T04"),
        P.note("Addendum: above note entered on wrong patient. This patient did not fall.", 5, "A1", "T04"),
    ],
)
def test_signing_the_note_or_its_addendum_later_leaves_the_fall_taken_back(signed):
    header, _, rest = signed.partition(b"TXA")
    as_written = header + b"TXA" + rest.replace(P.stamp(5).encode(), P.stamp(2.5).encode())
    assert outcome(FOUND, WRONG_PATIENT, as_written) == (["doubtful"], 1)


def test_a_fall_that_is_written_into_a_note_after_its_addendum_is_raised():
    edited = P.note("Pt fell in the shower at 1500.", 8, trigger="T08")
    assert outcome(FOUND, WRONG_PATIENT, edited)[0] == ["suspected"]


def test_cancelling_the_addendum_brings_the_fall_back():
    assert outcome(FOUND, WRONG_PATIENT, P.note("", 4, "A1", "T11"))[0] == ["suspected"]


def test_a_fhir_document_that_appends_can_take_a_fall_back():
    def document(name, hours, text, **more):
        attachment = {"contentType": "text/plain", "data": base64.b64encode(text.encode()).decode()}
        subject = {"identifier": {"system": "ELM", "value": P.mrn}}
        own = {
            "id": name,
            "subject": subject,
            "date": P.time(hours).isoformat(),
            "content": [{"attachment": attachment}],
        }
        return {"resourceType": "DocumentReference", "status": "current", **own, **more}

    appends = [{"code": "appends", "target": {"reference": "DocumentReference/d1"}}]
    first = document("d1", 2.5, "Found on the floor at 1000.")
    assert outcome(first, document("d2", 3, "Addendum: wrong chart.", relatesTo=appends)) == (["doubtful"], 1)


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        ([*notes("Post fall obs at {clock}.", 8, 14), *notes("INDICATION: Inpatient fall.", 11)], ["suspected"]),
        ([*notes("Falls this admission: 2", 32, 44), *notes("Ortho: 86F who fell.", 30)], ["suspected", "doubtful"]),
        ([WRONG_PATIENT, *notes("Patient was found on the floor.", 8)], ["doubtful", "suspected"]),
    ],
)
def test_the_falls_are_the_same_in_whatever_order_the_notes_are_folded(later, expected):
    reader, detector = Reader(default_site()), SureOfEveryFall()
    admission, *found = [reader.read(raw).facts for raw in (P.admit(), FOUND, *later)]
    for order in permutations(read_notes(detector, [facts[-1] for facts in found], default_site().zone)):
        record = new_record(P.key)
        for facts in (admission, *order):
            record.fold(facts)
        assert [fall.status for fall in record.falls] == expected
