import json
from collections import Counter
from datetime import UTC, datetime
from itertools import takewhile

import numpy as np
import pytest

from models.bundle import Bundle
from models.dataset.rows import BETWEEN, MIDNIGHT, hashed
from models.features.context import CONTEXT
from models.features.schema import day_of_stay
from models.features.view import view_at
from models.patient.stays import current_stay
from models.simulation import feed, simulate
from schemas.settings.site import Site
from streams.feeds.files import received_in_order
from streams.offline.replay import Replay
from streams.offline.training.history import replay_history
from tests.messages import Patient


def written(folder, messages):
    messages = [message if isinstance(message, bytes) else json.dumps(message).encode() for message in messages]
    for name, start in (("feed.hl7", b"M"), ("feed.ndjson", b"{")):
        (folder / name).write_bytes(b"\n".join(message for message in messages if message[:1] == start))
    return [folder]


def examples_of(folder, *messages, site=None, **options):
    return replay_history(written(folder, messages), site or Site(), **options)


def features(rows, n):
    row = rows.features[[n]]
    return {rows.names[c]: x for c, x in zip(row.indices, row.data, strict=True) if rows.names[c] not in CONTEXT}


def assert_rows_equal_the_live_features(paths, site):
    rows, replay = replay_history(paths, site).rows, Replay(site, Bundle(), notes=False)
    messages = list(received_in_order(paths, site, print))
    for second in np.unique(rows["at"]):
        now = datetime.fromtimestamp(second, UTC)
        due = list(takewhile(lambda message, now=now: message.at <= now, messages))
        del messages[: len(due)]
        list(replay.run(due, now))
        records = [state.record for state in replay.engine.states.values() if state.in_bed]
        inputs = [view_at(record, current_stay(record.stays), now, site).inputs for record in records]
        live = [{k: np.float32(x) for k, x in (i.features | {"day": day_of_stay(i)}).items()} for i in inputs]
        for n in np.flatnonzero(rows["at"] == second):
            live.remove(features(rows, n))
    return rows


def test_every_row_has_the_features_that_the_live_engine_had(tmp_path):
    stays = list(simulate(120, 4, days=120, fall_rate=20))
    assert sum(stay.patient.earlier_stays > 0 for stay in stays) > 5
    paths = written(tmp_path, [message for _, message in feed(iter(stays), "mixed")])
    rows = assert_rows_equal_the_live_features(paths, Site(timezone="America/New_York"))
    assert len(rows) > 1200
    reported = sum(fall.reported for stay in stays for fall in stay.falls)
    assert reported - 2 <= rows["ends_in_fall"].sum() <= reported  # reports 15 minutes apart are of one fall


def test_rows_follow_the_live_engine_through_a_merge_a_correction_and_a_long_absence(tmp_path):
    known, unknown, again = Patient(), Patient("900001", born="", visit="V2"), Patient(visit="V3")
    messages = [
        known.admit(),
        known.diagnose("G30.9", 0.5),
        known.diagnose("F03.90", 1),
        known.result("52552-7", 1, 2),
        known.discharge(20),
        unknown.admit(100),
        unknown.morse(80, 101, order="A"),
        unknown.morse(30, 101, sent=120, status="C", order="A"),
        unknown.merge_into(Patient(visit="V2"), 130),
        Patient(visit="V2").discharge(170),
        Patient("5").adt("A04", 1900, f2="O"),  # the clock runs only while the feed does
        again.admit(2000),
        again.discharge(2030),
    ]
    rows = assert_rows_equal_the_live_features(written(tmp_path, messages), Site())
    seen = [features(rows, n) for n in np.flatnonzero(rows["clock"] == MIDNIGHT)]
    assert [
        (row.get("age"), row.get("morse"), row.get("has:dementia"), row.get("fell_in_past_year")) for row in seen
    ] == [
        (84, None, 1, 1),
        (None, 80, None, None),
        (84, 30, 1, 1),
        (84, 30, 1, 1),
        (85, None, 1, 1),
    ]
    assert [row.get("icd:G309") for row in seen[-2:]] == [1, None]  # a shrunk chart keeps a group's latest code
    assert len(set(rows["patient"])) == 1


def test_rows_are_cut_every_twelve_hours_at_a_fall_and_at_its_report(tmp_path):
    patient = Patient()  # admitted at 08:00
    found = examples_of(tmp_path, patient.admit(), patient.report_fall(20, sent=23), patient.discharge(45))
    rows = found.rows
    assert list(zip(rows["start"], rows["stop"], rows["ends_in_fall"], rows.feature("falls"), strict=True)) == [
        (0, 4, False, 0),
        (4, 16, False, 0),
        (16, 20, True, 0),
        (20, 23, False, 0),
        (23, 28, False, 1),
        (28, 40, False, 1),
        (40, 45, False, 1),
    ]
    assert list(rows.fell[rows["clock"] == MIDNIGHT]) == [True, False]
    assert list(rows.at_landmark[rows["clock"] == MIDNIGHT]) == [True, False]  # the history ends five hours later
    assert [(fall.inputs.now, fall.inputs.fall_count) for fall in found.falls] == [(patient.time(20), 0)]


def test_a_fall_that_is_dated_and_known_at_midnight_is_not_its_own_predictor(tmp_path):
    patient = Patient()
    rows = examples_of(tmp_path, patient.admit(), patient.report_fall(40), patient.discharge(100)).rows
    assert rows.fell.any() and not rows.feature("falls")[rows.fell].any()


def test_the_order_of_the_files_and_repeats_change_nothing(tmp_path):
    patient = Patient()
    messages = [patient.admit(), patient.morse(50, 2), patient.order("lorazepam", 7), patient.discharge(90)]
    one, other = (examples_of(tmp_path, *order).rows for order in (messages, messages[::-1] * 2))
    assert one.table.tobytes() == other.table.tobytes() and (one.features != other.features).nnz == 0
    new = one.feature("has:new_sedative") == 1
    assert (one["start"][new].min(), one["stop"][new].max()) == (7, 55)


def test_leave_a_cancelled_stay_and_a_late_discharge_give_no_rows(tmp_path):
    away, wrong = Patient(), Patient("700102", visit="V2")
    late = away.adt("A03", 200, f45=away.stamp(60))
    messages = away.admit(), wrong.admit(), away.adt("A21", 10), wrong.adt("A11", 30), away.adt("A22", 50), late
    rows = examples_of(tmp_path, *messages).rows
    assert list(zip(rows["start"], rows["stop"], strict=True)) == [(0, 4), (4, 10), (50, 52), (52, 60)]


def test_a_stay_whose_discharge_was_lost_is_followed_for_14_days(tmp_path):
    found = examples_of(tmp_path, Patient().admit(), Patient("700102", visit="V2").admit(5000))
    assert found.rows["stop"].max() == 14 * 24 and found.counts["stays_unended"] == 2


def test_injuries_coded_after_the_discharge_change_no_row(tmp_path):
    stays = list(simulate(100, 5, noise=True, fall_rate=20))
    messages = [message for _, message in feed(iter(stays), "hl7")]
    late = [
        {
            "type": "diagnosis",
            "patient": f"{stay.patient.hospital.name}|{stay.patient.mrn}",
            "id": f"injury-{n}",
            "stay": stay.visit,
            "code": "T14.90",
            "at": datetime.fromtimestamp(fall.at, UTC).isoformat(),
            "known_at": known_at,
        }
        for stay in stays
        for fall in stay.falls
        for n, known_at in enumerate((datetime.fromtimestamp(stay.discharge, UTC).isoformat(), "1900-01-01T00:00:00Z"))
    ]
    without, added = examples_of(tmp_path, *messages), examples_of(tmp_path, *messages, *late)
    assert len(late) > 20 and added.counts["dead_letters"] == 0
    assert added.rows.names == without.rows.names and (added.rows.features != without.rows.features).nnz == 0


def test_a_fhir_bulk_export_gives_rows_but_not_its_undated_diagnoses(tmp_path):
    updated, subject = {"lastUpdated": "2026-06-01T00:00:00Z"}, {"reference": "Patient/p"}

    def condition(code, **dates):
        coding = [{"system": "http://hl7.org/fhir/sid/icd-10-cm", "code": code}]
        about = {"subject": subject, "encounter": {"reference": "Encounter/e"}}
        return {"resourceType": "Condition", "id": code, "code": {"coding": coding}} | about | dates

    identifier = [{"system": "urn:elm", "value": "7"}]
    period = {"start": "2026-03-02T08:00:00Z", "end": "2026-03-04T08:00:00Z"}
    rows = examples_of(
        tmp_path,
        {"resourceType": "Patient", "id": "p", "meta": updated, "identifier": identifier, "birthDate": "1940-01-01"},
        {"resourceType": "Encounter", "id": "e", "meta": updated, "status": "finished", "class": {"code": "IMP"}}
        | {"subject": subject, "period": period},
        condition("S72.001A"),
        condition("F05", recordedDate="2026-03-03T09:00:00Z"),
    ).rows
    assert list(rows["stop"]) == [4, 16, 25, 28, 40, 48] and set(rows.feature("age")) == {86}
    assert rows["start"][rows.feature("has:delirium") == 1].min() == 25 and "icd:S720" not in rows.names


def test_a_hospital_with_no_fall_reports_is_left_out(tmp_path):
    stays = list(simulate(300, 6, fall_rate=40))
    messages = [message for _, message in feed(iter(stays), "mixed") if b'"AdverseEvent"' not in message]
    found = examples_of(tmp_path, *messages)
    assert {found.rows.names[n] for n in found.rows["hospital"]} == {"hospital=ELM", "hospital=OAK"}
    days = sum(stay.discharge - stay.admit for stay in stays if stay.patient.hospital.name == "ASH") / 86400
    assert found.counts["days_unreported"] == pytest.approx(days, rel=0.02)


def test_nothing_counts_as_followed_past_the_end_of_the_fall_reports(tmp_path):
    patient = Patient()
    complete = {"type": "reports_complete", "until": patient.time(50).isoformat()}
    rows = examples_of(tmp_path, patient.admit(), patient.discharge(200), complete).rows
    assert rows["stop"].max() == 50 and list(rows["start"][rows["followed"] & (rows["clock"] != BETWEEN)]) == [4, 16]


def test_notes_are_gathered_with_their_labels_and_their_stays_falls(tmp_path):
    patient, warnings = Patient(), []
    notes = [patient.note(f"Round {n}.", n, f"D{n}") for n in range(1, 30)]
    messages = patient.admit(), *notes, patient.report_fall(5), patient.discharge(40), patient.diagnose("W19.XXXA", 90)
    assert examples_of(tmp_path, *messages).notes == []
    found = examples_of(
        tmp_path, *messages, note_labels={"D5": True, "D6": False, "X": True}, warn=warnings.append
    ).notes
    assert Counter(note["label"] for note in found) == {None: 27, True: 1, False: 1}
    assert (found[0]["text"], found[0]["coded_fall"]) == ("Round 1.", True)
    assert found[0]["stay_falls"] == (patient.time(5).timestamp(),)
    assert warnings == ["Labels whose id matches no note of an inpatient stay: 1 of 3."]


def test_an_incident_export_gives_the_falls_from_when_they_were_entered(tmp_path):
    patient = Patient()
    (tmp_path / "incidents.csv").write_text(
        "Incident ID,MRN,Incident Date,Date Entered,Harm Level,Export Date\n"
        "7,700101,2026-03-03 04:00,2026-03-03 07:00,Major,2026-04-01\n"
    )
    found = examples_of(tmp_path, patient.admit(), patient.discharge(90), site=Site(incidents={"authority": "ELM"}))
    rows = found.rows
    assert list(rows["stop"][rows["ends_in_fall"]]) == [20] and rows["start"][rows.feature("falls") == 1].min() == 23
    assert [fall.harmful for fall in found.falls] == [True]


def test_a_report_that_moved_to_another_record_number_is_the_fall_of_that_patient_alone(tmp_path):
    wrong, right = Patient(), Patient("700102", visit="V2")
    stays = [wrong.admit(), right.admit(), wrong.discharge(90), right.discharge(90)]
    at = wrong.time(20).isoformat()
    report = {"type": "fall_report", "id": "7", "register": "ELM", "at": at, "known_at": at}
    versions = [report | {"patient": one.key, "version": n} for n, one in enumerate((wrong, right), 1)]
    rows = examples_of(tmp_path, *stays, *versions).rows
    assert list(rows["patient"][rows["ends_in_fall"]]) == [hashed(right.key)]


def test_hours_and_falls_in_the_emergency_department_are_left_out(tmp_path):
    ann, waiting = Patient(), {"f2": "E", "f3": "ED"}
    visitor = Patient(mrn="2", visit="E2")
    in_department = [ann.adt("A04", 0, **waiting), ann.report_fall(1, "I1"), ann.adt("A06", 6, f3="ED")]
    in_department += [ann.report_fall(9, "I2"), visitor.adt("A04", 10, **waiting), visitor.adt("A03", 11, **waiting)]
    examples = examples_of(tmp_path, *in_department, ann.adt("A02", 12), ann.report_fall(40, "I3"), ann.discharge(60))
    assert examples.rows["at"].min() == ann.time(12).timestamp()
    assert len(examples.falls) == 1
