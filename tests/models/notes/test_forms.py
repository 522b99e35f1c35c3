import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from models.notes import manifest
from models.notes.detector import Detector
from models.notes.forms import parts_of, words_of
from models.notes.forms.cues import FALL, unsettled
from models.notes.reading import MAX_EVIDENCE_CHARS
from models.notes.skimming import Skimmer

# In each, {a} is the box for a fall, and {b} another.
BOXES = [("[ ]", "[x]"), ("[]", "[X]"), ("( )", "(x)"), ("☐", "☒"), ("☐", "☑"), ("□", "■"), ("○", "●"), ("[_]", "[✓]")]
LAYOUTS = [
    "Events this shift\n{a} Patient fell\n{b} None of these",
    "{a} Found on floor  {b} Uneventful night",
    "Patient fell {a}\nSlept well {b}",
    "Fall this shift: {a} Yes {b} No",
    "Fall this shift: Yes {a} No {b}",
    "Restraints: {b} Yes {a} No   Fall: {a} Yes {b} No",
    "Did the patient fall?\n{a} Yes\n{b} No",
    "Safety events: {a} Fall {b} Elopement",
    "Y N\n{a} {b} Patient fell\n{b} {a} Slept well",
    "Event        Yes   No\nFall         {a}   {b}",
    "| Time | Fall | Pain |\n|---|---|---|\n| 0400 | {a} | 2 |",
]
ANSWERED = [
    "Pain: 2/10\nFall this shift: {}\nSkin intact: Yes",
    "Has the patient fallen since admission? {}",
    "Pain 0; Falls: {}; Restraints: No",
    "Patient found on floor ........ {}",
    "Any falls overnight - {}",
    "Q3. Did the patient have a fall today?\nA: {}",
    "Fall this shift\n{}\nPain\n3",
    "03/02 0800 Fall this shift {} RN123",
    "Fall (Y/N) = {}",
    "Fall occurred | No | No | {}",
    "Patient fell\t0800 No\t1200 {}",
    "Time\tPain\tFall\n0800\t2\tNo\n1200\t0\t{}",
    "Time   Rounded   Fall   Initials\n0800   Yes       No     JS\n1000   Yes       {}    JS",
    "date,shift,fall,restraint\n3/2,day,{},No",
    "Post-fall huddle completed: {}",
    "{} - Patient fell\nYes - Bell in reach",
    "RESTRAINT_FLAG=N\nFALL_FLAG={}",
    '{{"patientFell": "{}", "pain": 2}}',
    "<FallOccurred>{}</FallOccurred>",
    "Indicator,Occurred\nFall,{}",
    "Has the patient fallen:\n- this shift? {}",
    "Awake | Y | N\nFallen | N | {}",
    "Row     0800   1200   1600\nPatient Fell   No   {}   No",
]
NO_FALL = [
    "Number of falls this shift: 0",
    "Falls this shift: none reported",
    "Fall this shift: Yes / No",
    "Fall this shift: Yes / (No)",
    "Patient fell: ____",
    "Fall this shift:\nPain: 2",
    "Did the patient fall?",
    "Free from falls: Yes",
    "History of falling: Yes (25)",
    "Fall in the last 12 months: Yes",
    "Fall in the past year? Yes - fell over the dog",
    "Fall this shift: Pt denies",
    "Patient found: on floor / in chair / other",
    "Have you fallen in the past year? Yes\nHow often? 2\nWhat happened? Fell getting out of bed",
    "Seizure     X\nPatient fall     _",
    "Key: S=sleeping, F=on the floor\n0100 S",
    "Asked to see @NAME@, who is @AGE@, after a fall.",
    "Fall risk: Yes",
    "Falls sensor on this shift: Yes",
    "Care plans active\nSkin: No\nFalls: Yes",
    "Falls on the unit this month: 4",
    "Fall led to this admission: Yes",
    "Fall this shift: near miss",
    "Example: 0230, found on floor by the bed",
    "Post-fall observations\nTime | GCS | BP\n | |",
    "POST FALL ASSESSMENT\nDate:\nTime:\nGCS: /15",
    "Patient fell  Y___  N_X_",
    "Precautions: [x] Fall [ ] Seizure",
    "Visitor fall: Yes",
    "Precautions this shift\n[x] Fall",
    "Events leading to this admission\nPatient fell: Yes",
    "Event | Yes | No\nFound on floor | | X",
    "___ Patient fell\n_X_ No events",
    "POST-FALL NOTE\nPatient was found on the floor at *** by ***.\nTime of fall: ____",
    "Pt fell at [time] in [location].",
    "Type of fall: [ ] Witnessed [ ] Unwitnessed",
]
A_FALL = [
    "Number of falls this shift: 2",
    "Fall this shift: (Yes) / No",
    "Free from falls this shift: No",
    "Event | Yes | No\nFound on floor | X |",
    "_X_ Patient fell\n___ No events",
    "Type of fall: [ ] Witnessed [x] Unwitnessed",
    "Reason for call (•) Patient on floor ( ) Chest pain",
    "Post-fall checklist\n[x] Vitals taken\n[ ] Family told",
    "                  Yes   No\nFall this stay     X\nRestraint                X",
    "Fall Type\t--\tAssisted",
    "Any fall since admission?\n(Count assisted ones too.)\nYes",
    "Incident type: Slip/trip/fall\nWard: 4W",
    "Post-fall record\nPlace: day room\nDoctor informed: 0915",
    "Reason: (X) Fall ( ) Seizure",
    "History of falls this admission: Yes",
    "PT FELL   Y_X_  N___",
    "Falls this week: 2",
    "Fall this shift: unwitnessed",
    "Tick all that occurred\nVisitors: sister\n[x] Fall",
    "Session | Task | Event\nAM | Chair | none\nPM | Shower | assisted fall",
    "Time | Position | Pain\n0100 | Bed | N\n0200 | Floor | Y",
    "Falls log\nDate | Place | Injury\n14/03 | Bay C | Graze",
    "FALLS SWARM\nWhat was the patient doing? Reaching\nHarm: low",
    "EVENT RECORD\nDiscovered: on bathroom tiles\nWitnessed: No\nLifted with: hoist",
    "Event code: 03 (02 skin, 03 fall)",
]


def falls(detector: Detector, *texts: str) -> list[bool]:
    return [reading.fall for reading in detector.read(texts)]


def words(text: str) -> list[str]:
    return [words_of(text, part) for part in parts_of(text)]


def names_a_fall(text: str) -> bool:
    """Say whether any word of a fall is left once the plain answers are settled."""
    return any(FALL.search(unsettled(part)) for part in words(text))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_ticked_box_is_a_fall_and_an_empty_one_is_not(detector: Detector, layout: str) -> None:
    for empty, ticked in BOXES:
        assert falls(detector, layout.format(a=ticked, b=empty)) == [True], ticked
        assert not names_a_fall(layout.format(a=empty, b=ticked)), ticked
        assert falls(detector, layout.format(a=empty, b=empty)) == [False], empty


@pytest.mark.parametrize("layout", ANSWERED)
def test_a_yes_is_a_fall_and_a_no_is_not(detector: Detector, layout: str) -> None:
    for yes, no in [("Yes", "No"), ("Y", "N"), ("YES", "nil")]:
        assert falls(detector, layout.format(yes), layout.format(no)) == [True, False], yes


@pytest.mark.parametrize("text", NO_FALL)
def test_an_unfilled_field_or_another_question_is_not_a_fall(detector: Detector, text: str) -> None:
    assert falls(detector, text) == [False]


@pytest.mark.parametrize("text", A_FALL)
def test_other_ways_to_record_a_fall(detector: Detector, text: str) -> None:
    assert falls(detector, text) == [True]


def test_an_everyday_shift_form_never_reaches_the_encoder() -> None:
    form = (
        "Fall this shift: No\nFalls since admission: 0\nFall risk: High\nMorse Fall Scale: 60\n"
        "History of falling: Yes (25)\n"
        "Fall precautions: Yes\nFree from falls: Met\nDid the patient fall? [ ] Yes [x] No\n[ ] Found on floor\n\n"
        "Row | 0800 | 1200\nFall since last assessment | No | No\nPain: 2 Patient fell: N Restraints: N"
    )
    (skim,) = Skimmer(manifest.SHIPPED)([form])
    assert (skim.cued, skim.passed) == ([], {})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Place: [ ] Home [x] Ward  Hurt: [ ] Y [x] N", ["Place: Ward; Hurt: No"]),
        ("Time | Fall | Place\n0200 | X | Bay 2\n0400 | |", ["Time: 0200; Fall: Yes; Place: Bay 2", "blank"]),
        ("Time of fall: __:__\nWitnessed: {YES/NO:63}", ["Time of fall: blank", "Witnessed: blank"]),
        ("Key: B bed, F fall\n0900 B\n0945 F\nTemp 98.6 F", ["0900 bed", "0945 fall", "Temp 98.6 F"]),
        ("Recent fall: [Yes]  No", ["Recent fall: Yes"]),
    ],
)
def test_a_field_is_rewritten_as_plain_words(text: str, expected: list[str]) -> None:
    assert words(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Found on floor at 0300, injury: none",
        "Pt fell out of bed - no injury",
        "Witnessed fall, no LOC, no head strike.",
        "Post fall review: no LOC",
        "[ ] Restraints. Slept until 0300. Then found on the floor. [x] Bell in reach",
        "Found on the floor. Bed alarm on: [ ] Yes [x] No",
        "Sitting on the floor by the bed, alarm on: no",
        "On [DATE] the resident fell from her bed.",
        "Fell in the bathroom. Head strike: No",
        "Fall this shift: No. At 0640 she was found on the floor.",
        "Mr. ___ was found on the floor by RN ___.",
        "Found on floor at 0300 by ***.",
        "● Fell beside the bed",
        "Unwitnessed fall:\nTime: 0300",
        "Pt found on floor\n[ ] Injury\n[ ] Doctor told",
        "Pt found on floor at 0300 [ ] Doctor told [ ] Family told",
        "Pt found on floor at 0300, doctor told [ ]",
        "Fall: No | No | Yes",
        "Free From Falls: No",
        "Found on the floor at 0300. POA: yes, son told",
    ],
)
def test_an_account_beside_a_field_is_left_for_the_encoder(text: str) -> None:
    assert names_a_fall(text)


@pytest.mark.parametrize(
    ("layout", "fall", "no_fall"),
    [
        ("Key: B bed, C chair, F fall\n0900 C\n0945 {}\nTemp 98.6 F", "F", "B"),
        ("Codes: 1=asleep 2=toilet 4=fall\n0100 1\n0200 {}\nRounds done 4", "4", "2"),
        ("Event code: {} (01 drug, 02 skin, 03 fall)", "03", "02"),
        ("Code | S | {} | S\n(S = sleeping, FL = found on floor)", "FL", "S"),
        ("Fall this shift (1=Yes, 2=No): {}", "1", "2"),
        ("Any falls since admission\nKey: 0 = No, 1 = Yes\nCode entered: {}", "1", "0"),
        ("Diagnosis | Present on admission\nSepsis | Y\nFall from chair | {}", "N", "Y"),
        ("W06.XXXA Fall from bed, POA: {}", "No", "Yes"),
        ("Cause: fall\nSite: left shin\nHospital acquired: {}", "Yes", "No"),
        ("Falls (early/late/night): 0/{}/0", "1", "0"),
        ("Falls: Mon 0, Tue {}, Wed 0", "2", "0"),
        ("Falls this stay: {}", "0 / (1) / 2+", "(0) / 1 / 2+"),
        ("Falls this stay: {}", "[ ] 0 [ ] 1 [x] 2+", "[x] 0 [ ] 1 [ ] 2+"),
        ("Fall this shift: {}", "No (corrected to Yes)", "Yes -> No"),
        ("Cramps (+) Fall ({}) Nausea (-)", "+", "-"),
        ("Goal: stays free of falls\nOutcome: {}", "Not met", "Met"),
        ("Trigger: Weekly ☐ After a fall {}", "☑", "☐"),
        ("Post-fall part (complete only if there was one)\n{} Doctor told\n□ Family told", "■", "□"),
        ("{}Fall witnessed? No", "", "Fall this shift: No\n"),
        ("Where did the patient fall?\n{}", "Day room", "Was anyone there?"),
        ("Falls: 3{}", "", " (all at home)"),
        ("After a fall\n{}", "Yes", "1. Call for help"),
    ],
)
def test_a_code_a_count_or_a_flag_decides(detector: Detector, layout: str, fall: str, no_fall: str) -> None:
    assert falls(detector, layout.format(fall), layout.format(no_fall)) == [True, False]


def test_a_definition_is_no_fall_but_a_timed_account_in_its_words_is(detector: Detector) -> None:
    definition = "A fall is an unplanned descent to the floor.\nAssisted fall: staff ease the patient down."
    assert falls(detector, definition, "Fall: unplanned descent to the floor at 0300.") == [False, True]


@settings(max_examples=40)
@given(
    st.lists(
        st.sampled_from([*"|\t\n\n:?,_☐x", "  ", "[x]", "[ ]", "Yes", "No", "Y N", "Fall", "0200", "---", "a " * 90])
    )
)
def test_the_parts_of_any_layout_are_in_order_and_short_enough_to_quote(pieces: list[str]) -> None:
    parts = parts_of("".join(pieces))
    edges = [edge for part in parts for edge in part[:2]]
    assert edges == sorted(edges)
    assert all(0 < part.end - part.start <= MAX_EVIDENCE_CHARS for part in parts)
