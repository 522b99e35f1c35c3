from datetime import UTC

import pytest

from models.notes.detector import Detector
from streams.offline.loose_notes import loose_note, verdict

FILLER = "".join(f"- {line}\n" for line in ["Lives alone in a flat", "Walks with a stick", "Wears glasses to read"] * 6)


@pytest.mark.parametrize(
    ("text", "fall"),
    [
        (f"PRIOR TO ADMISSION\n{FILLER}- Fell in the bathroom", False),
        (f"Falls history:\n{FILLER}- Found on the floor beside the bed", False),
        (f"Notify the provider for:\n{FILLER}- Patient found on floor", False),
        (f"Falls history:\n{FILLER}Patient fell: Yes", False),
        (f"PRIOR TO ADMISSION\n{FILLER}\nOVERNIGHT\n{FILLER}- Fell in the bathroom", True),
        (f"Past history:\n{FILLER}\nFound on the floor beside the bed at 0300.", True),
        (f"Background:\n{FILLER}- Fell in the ward bathroom this shift", True),
        ("Morning risk screen\nFall in past 24 h: Yes", True),
        ("Previous admission: hip repair, with a fall on the ward on day 2", False),
        ("What to do when you find that a patient has fallen\nPatient found on floor\n- Check the airway", False),
        ("Post-fall protocol:\nPt was found on the floor by the aide.", True),
        ("Has the patient fallen? Yes\nDetails: at home, two weeks ago", False),
        ("PRIOR FUNCTION\nAid: stick\nFalls: 2", False),
        ("ACTIONS IN CASE OF A FALL\nStay with them\nECG\nUnwitnessed fall: neuro obs", False),
        ("What to do after an inpatient fall\nPatient found on floor\n- Check the airway", False),
        ("Person involved: visitor\nEvent: fell in the corridor", False),
        ("Person involved: [x] Patient [ ] Visitor\nEvent: fell in the corridor", True),
        ("Time of fall: 0215\nWitnessed: no\nLocation: home", False),
        ("1. Pneumonia\n2. AKI\n3. Unwitnessed fall PTA", False),
        ("Fell twice PTA and again here at 0200.", True),
        ("Pt fell with PTA in the gym at 1015.", True),
        ("She had a bad fall last time she was in here, slid off the bed.", False),
        ("Paged for fall. CT ordered.", True),
        ("Daughter would like to be informed of a fall.", False),
        ("Ambulance called for fall. Admitted with a broken hip.", False),
        ("Nil further falls since the one at 0400 this morning. Neuro obs normal.", True),
        ("[ ] Pulled out line\n[x] Slid from the wheelchair during a transfer", True),
    ],
)
def test_a_heading_or_a_detail_places_the_fall(detector: Detector, text: str, fall: bool) -> None:
    (reading,) = detector.read([text])
    assert reading.fall is fall
    assert all(mention.evidence in text for mention in reading.mentions)


@pytest.mark.parametrize(
    "text",
    [
        "Patient fall: Yes\nAddendum: the above was charted on the wrong patient.",
        "Fall this shift: Yes [VOID]",
        "Status: entered in error\nFound on the floor at 0300.",
        "FALL DRILL\nPatient found on floor at 1400",
        "~~Patient fell: Yes~~\nSlept well.",
    ],
)
def test_a_retracted_fall_only_waits_for_review(detector: Detector, text: str) -> None:
    (reading,) = detector.read([text])
    assert reading.mentions
    assert not reading.fall


@pytest.mark.parametrize(
    "text",
    [
        "Fall this shift: Yes\nWeight of 92 kg entered in error",
        "Fall this shift: No [entered in error]\nFall this shift: Yes",
        "Fall this shift: Yes\nWrong patient: No",
        "Fall this shift: Yes\nPrevious value: No (uncharted 1422)",
        "Fall this shift: Yes\nRestraints: Yes [VOID]",
        "Found on the floor at 0300. She chose to disregard the call bell.",
        "Found on the floor at 0300. Bed was left raised in error.",
        "Found on the floor at 0300. Hoisted to the commode and voided.",
        "Found on the floor at 0300 in the wrong patient's bathroom.",
    ],
)
def test_another_mistake_does_not_retract_a_fall(detector: Detector, text: str) -> None:
    assert detector.read([text])[0].fall


@pytest.mark.parametrize(
    "text",
    [
        "Falls since last review: see the form",
        "Shift | Falls\nDay | 0\nNight | ask Jo",
        "Safety: [x] Fall [ ] Other",
        "Any incident (e.g. a fall)? Yes",
    ],
)
def test_an_answer_that_cannot_be_read_is_never_taken_for_no(detector: Detector, text: str) -> None:
    assert detector.read([text])[0].mentions


WARD_NOTE = (
    "NURSING NOTE\n\nCame by ambulance. Lives at home.\n\n{}\n\nDischarge planning\nSetting: home\nTransport: car"
)


@pytest.mark.parametrize(
    ("form", "fall"),
    [
        ("Fell: Yes\nInjury: wrist\nPain: 3\nFootwear: boots\nSplint: on\nWhere did it happen? Ice rink", False),
        ("Fell: Yes\nInjury: wrist\nPain: 3\nFootwear: boots\nSplint: on\nWhere did it happen? Corridor", True),
        ("Fall: Yes\nLocation: 3 Park Wing", True),
        ("Site: Park View\nFall: Yes", True),
        ("Location: ward 5\nReferrer: Dr Amin\nFell: Yes\nWhere: golf club", False),
        ("Fall: Yes\nMechanism: slipped in a pool of urine", True),
        ("Fall: Yes\nEmployer: Acme Freight", False),
        ("Ambulance handover\nFall: Yes", False),
        ("Ambulance handover\nFall since arrival: Yes", True),
        ("Trauma ICU flowsheet\nFall: Yes", True),
        ("Fall: Yes\nRecurrence since admission: no", False),
        ("Fall: Yes\nPrevious falls this admission: 0", True),
        ("Falls this admission: 0\nNarrative: At 0540 pt found on floor beside bed.", True),
        ("Bed lowered to floor: Yes", False),
        ("Slid up the bed: x2 with slide sheet\nFalls: 0", False),
        ("Falls this admission\n+------+------+\n| Date | Harm |\n+------+------+\n|      |      |", False),
        ("Falls this admission\n+------+------+\n| Date | Harm |\n+------+------+\n| 4 May | graze |", True),
        ("when,kind,harm\n0220,patient fall,none", True),
        ("Alerts\nDate | Category | Set by\n2/2 | Fall | RN", False),
        ("Loud crash from room at 0320. Pt in bed. Confirms he did not get up or fall.", False),
        ("Loud crash from room at 0320. Pt on the floor by the sink. Says he did not fall.", True),
    ],
)
def test_a_whole_form_decides_and_the_note_around_it_does_not(detector: Detector, form: str, fall: bool) -> None:
    assert detector.read([WARD_NOTE.format(form)])[0].fall is fall


@pytest.mark.parametrize(
    "text",
    [
        "Wrist still sore since she fell on the 12th.",
        "She fell on 6/8 and again on 6/12.",
        "He fell on 12/06 getting out of bed.",
        "She slid off the bed on Friday and has been sore since.",
        "She fell on hospital day 9 and broke her hip.",
        "Fall: Yes\nDate of fall: 6/12",
    ],
)
def test_the_admission_decides_whose_stay_a_day_was_in(detector: Detector, text: str) -> None:
    (reading,) = detector.read([text])
    for admitted_at, fall in [("2026-06-02", True), ("2026-06-13", False), ("2026-06-12T21:00", False)]:
        note = loose_note({"id": 1, "text": text, "admitted_at": admitted_at, "written_at": "2026-06-17"}, UTC)
        assert verdict(note, reading, UTC)["fall"] is fall


def test_a_date_in_another_field_decides_whose_stay_the_fall_was_in(detector: Detector) -> None:
    text = "Mechanism: fall from standing\nSide: left\nDate of injury: 17/03/2026 03:15"
    (reading,) = detector.read([text])
    for admitted_at, fall in [("2026-03-09", True), ("2026-03-18", False)]:
        note = loose_note({"id": 1, "text": text, "admitted_at": admitted_at, "written_at": "2026-03-18"}, UTC)
        assert verdict(note, reading, UTC)["fall"] is fall
