import gzip
import json
from datetime import date, datetime, time, timedelta
from itertools import permutations

import openpyxl
import pytest
from typer.testing import CliRunner

from models.bundle import Bundle
from schemas.codes.falls import HARM_LEVELS
from schemas.errors import UserError
from schemas.records.outputs import to_json
from schemas.settings.site import Site
from streams.cli import app
from streams.feeds.files import messages_in, received_in_order, sources_in
from streams.offline.replay import Replay
from tests.messages import Patient, Scored, latest

HEADER = "Incident ID,MRN,Incident Date,Incident Time,Date Entered,Incident Type,Person Affected,Harm,Status,Narrative"
ROW = {
    "id": "I1",
    "mrn": "700101",
    "date": "2026-03-02",
    "time": "14:05",
    "entered": "2026-03-02 15:00",
    "type": "Fall",
    "person": "Patient",
    "harm": "Minor",
    "status": "Open",
    "narrative": "PRIVILEGED",
}
LATER = {"id": "I9", "mrn": "700109", "date": "2026-03-09", "entered": "2026-03-09 15:00"}
DATED = HEADER.replace("Narrative", "Export date")
MONDAY, TUESDAY = {"narrative": "2026-03-16 06:00"}, {"narrative": "2026-03-17 06:00"}
ODILE = Patient()
at = datetime.fromisoformat


def site_with(timezone="UTC", identity=None, **incidents):
    return Site(timezone=timezone, identity=identity or {}, incidents={"authority": "ELM"} | incidents)


@pytest.fixture
def export(tmp_path):
    def write(*changes, name="falls.csv", header=HEADER):
        (tmp_path / name).write_text("\n".join([header, *(",".join((ROW | row).values()) for row in changes)]))
        return tmp_path / name

    return write


def events(file, site=None, warn=lambda _: None):
    return [json.loads(raw) for raw, _ in messages_in(file, site or site_with(), warn)]


def scored(*files, site=None):
    """As when the files are published one at a time."""
    site = site or site_with()
    return Scored(ODILE.admit(), *(event for file in files for event in events(file, site)), site=site)


def test_rows_become_reports_in_the_order_they_were_entered_and_then_say_how_far_they_reach(export):
    found = events(export(LATER, {}), site_with("Australia/Brisbane"))
    assert [event.pop("version", 0) > 0 for event in found] == [True, True, False]
    assert found[0] == {
        "type": "fall_report",
        "patient": "ELM|700101",
        "id": "I1",
        "at": "2026-03-02T04:05:00Z",
        "known_at": "2026-03-02T05:00:00Z",
        "harm": "minor",
        "register": "ELM",
    }
    assert found[2] == {"type": "reports_complete", "until": "2026-03-09T05:00:00Z"}


def test_a_workbook_and_a_gzipped_table_saved_another_way_give_the_same_events(export, tmp_path, clock):
    clock.step = timedelta()
    book = openpyxl.Workbook()
    book.active.append(["Falls by ward"])
    book.active.append(HEADER.split(","))
    book.active.append(
        ["I1", 700101, date(2026, 3, 2), time(14, 5), at("2026-03-02T15:00"), "Fall", "Patient", "Minor"]
    )
    book.save(tmp_path / "falls.xlsx")
    text = (
        f"Falls\n\n{HEADER.upper().replace(',', ';')}\nI1;700101.0;2 Mar 2026;2:05 PM;02-MAR-26 15:00;FALL;;minor;;\n"
    )
    (tmp_path / "falls.csv.gz").write_bytes(
        gzip.compress(f"{text}\nTotal: 1\nGrand total;700101\n".encode("utf-8-sig"))
    )
    assert events(tmp_path / "falls.xlsx") == events(tmp_path / "falls.csv.gz") == events(export({}))


def test_with_no_time_a_fall_counts_from_the_start_of_its_day_and_is_known_at_the_end(export):
    report, complete = events(export({"date": "2026-03-03", "time": "", "entered": ""}), site_with("America/New_York"))
    assert report["at"] == complete["until"] == "2026-03-03T05:00:00Z"
    assert report["until"] == report["known_at"] == "2026-03-04T05:00:00Z"


def test_a_mistyped_year_does_not_make_the_export_complete_far_ahead(export):
    file = export({"entered": ""}, {"id": "I2", "date": "2062-03-02", "entered": ""})
    assert events(file)[-1]["until"] == "2026-03-02T14:05:00Z"


def test_a_stated_time_of_completeness_is_used_less_the_delay_in_posting(export):
    site = site_with(complete_until="2026-03-09T00:00Z", posting_hours=48)
    assert events(export(), site) == [{"type": "reports_complete", "until": "2026-03-07T00:00:00Z"}]
    file = export({"narrative": "2026-03-08 06:00"}, header=HEADER.replace("Narrative", "Export date"))
    assert events(file)[-1]["until"] == "2026-03-08T06:00:00Z"


@pytest.mark.parametrize(
    "change",
    [
        {"person": "Staff member"},
        {"person": "Non-patient"},
        {"type": "Visitor fall"},
        {"type": "Fall - near miss"},
        {"type": "Not a fall"},
        {"type": "Medication error"},
        {"harm": "Near miss - no harm"},
        {"status": "DELETED"},
    ],
)
@pytest.mark.parametrize("new_rows", [[LATER], []])
def test_a_row_that_is_no_longer_a_patients_fall_is_withdrawn_in_either_order(export, change, new_rows):
    first, second = export({}, name="a.csv"), export(change, *new_rows, name="b.csv")
    assert scored(first, second).risk["falls"] == 0
    first, second = (
        export(MONDAY, name="a.csv", header=DATED),
        export(*(row | TUESDAY for row in (change, *new_rows)), name="b.csv", header=DATED),
    )
    assert scored(first).risk["falls"] == 1
    for files in permutations([first, second]):
        assert scored(*files).risk["falls"] == 0


@pytest.mark.parametrize(
    "change",
    [{"type": "Fall witnessed by staff"}, {"type": "Slip/Trip/Fall"}, {"harm": "No harm or near miss"}, {"person": ""}],
)
def test_words_that_only_resemble_an_exclusion_leave_the_fall(export, change):
    assert scored(export(change)).risk["falls"] == 1


@pytest.mark.parametrize(("cell", "harm"), [*HARM_LEVELS.items(), ("None", "none"), ("N/A", None), ("", None)])
def test_each_usual_word_for_harm_is_read_and_a_placeholder_is_unknown(export, cell, harm):
    assert [fall["harm"] for fall in scored(export({"harm": cell})).falls] == [harm]


def test_a_later_exports_correction_wins_in_any_order_and_any_number_of_times(export):
    first = export({"id": "0042", "harm": "Severe"} | MONDAY, name="b.csv", header=DATED)
    second = export(
        {"id": "42", "time": "11:00", "harm": "2 - Moderate harm"} | TUESDAY,
        LATER | TUESDAY,
        name="a.csv",
        header=DATED,
    )
    for files in permutations([first, second, first]):
        falls = [fall for fall in scored(*files).falls if fall["patient"] == ODILE.key]
        assert [(fall["at"], fall["harm"]) for fall in falls] == [("2026-03-02T11:00:00Z", "moderate")]


@pytest.mark.parametrize(
    ("rows", "settings", "patients"),
    [
        ([{"mrn": "700102"}], {}, ["ELM|700102"]),
        ([{"mrn": "", "person": "Visitor"}], {}, []),
        ([{"id": "I0", "mrn": "700100", "time": "01:00"}], {}, ["ELM|700100", "ELM|700101"]),
        ([{"id": "I0", "mrn": "700100", "time": "01:00"}], {"missing_rows": "withdraw"}, ["ELM|700100"]),
        ([], {"missing_rows": "withdraw"}, ["ELM|700101"]),  # the later export does not reach back to it
    ],
)
def test_exports_named_together_withdraw_what_moved_or_vanished(export, rows, settings, patients):
    site, files = site_with(**settings), [export(*rows, LATER, name="a.csv"), export({}, name="b.csv")]
    messages = [raw for source in sources_in(files, site, lambda _: None) for raw, _ in source]
    for ordered in (messages, messages[::-1]):
        assert sorted(fall["patient"] for fall in Scored(*ordered, site=site).falls) == [*patients, "ELM|700109"]


def test_a_witnesss_row_does_not_undo_the_patients(export):
    assert scored(export({}, {"mrn": "", "person": "Staff"})).risk["falls"] == 1


@pytest.mark.parametrize(
    ("number", "settings", "key"),
    [
        ("700101.0", {"record_number_digits": 8}, "ELM|00700101"),
        ('"=""00700101"""', {}, "ELM|00700101"),
        ("00700101", {"identity": {"strip_leading_zeros": True}}, "ELM|700101"),
        ("700\N{NO-BREAK SPACE}101", {}, "ELM|700101"),
        ("#700101", {}, "ELM|#700101"),
        ("A7.0", {"identity": {"aliases": {"ELM": "OAK"}}}, "OAK|A7.0"),
    ],
)
def test_record_numbers_are_keyed_as_the_feed_keys_them(export, number, settings, key):
    assert events(export({"mrn": number}), site_with(**settings))[0]["patient"] == key


def test_the_sites_own_headings_and_words_are_used(export):
    row = {"type": "STF", "person": "PT1", "harm": "ISR 2", "status": "Rejected by ward"}
    file = export(row, header=HEADER.replace("MRN", "Chart #").replace("Harm", "Outcome"))
    site = site_with(
        columns={"record_number": "chart", "harm": "Outcome"},
        types={"stf": "fall"},
        persons={"pt1": "patient"},
        harm={"isr 2": "major"},
        statuses={"Rejected by ward": "standing"},
    )
    assert [fall["harm"] for fall in scored(file, site=site).falls] == ["major"]
    with pytest.raises(UserError, match=r"column for record_number .*\[incidents.columns\]"):
        events(file)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"id": ""}, "no incident id"),
        ({"mrn": "unknown"}, "no record number"),
        ({"mrn": "7.00101E+11"}, "rounded"),
        *(({"mrn": error}, "spreadsheet's error") for error in ("#REF!", "#N/A", "#DIV/0!", "#BEZUG!", "####")),
        *(({"id": error}, "spreadsheet's error") for error in ("#VALUE!", "#NAME?", "Err:502")),
        ({"type": "#REF!"}, "[incidents.types]"),
        ({"date": "2026-02-30"}, "is not a date"),
        ({"time": "night"}, "not a time of day"),
        ({"date": "2062-03-02"}, "after the report was entered"),
        ({"type": "Unwitnessed"}, "[incidents.types]"),
        ({"person": "Other"}, "[incidents.persons]"),
        ({"type": "PRIVILEGED, PRIVILEGED"}, "shifted"),
    ],
)
def test_a_row_that_cannot_be_used_is_listed_and_becomes_a_dead_letter(export, change, cause):
    said = []
    found = events(export({}, {"id": "I2"} | change), warn=said.append)
    result = Scored(ODILE.admit(), *found, site=site_with())
    (letter,) = result.of("dead_letter")
    assert (letter["code"], result.risk["falls"]) == ("bad_incident_row", 1)
    assert all(any("row 3" in line and cause in line for line in lines) for lines in ([letter["reason"]], said))
    assert "PRIVILEGED" not in json.dumps([found, said])
    assert "700101" not in json.dumps([letter["reason"], said])


def test_an_export_with_no_usable_fall_is_not_taken_as_complete(export):
    found = events(export({"date": "soon"}), site_with(complete_until="2026-03-09T00:00Z"))
    assert [event["type"] for event in found] == ["unusable_incident_row"]


def test_the_order_of_day_and_month_is_stated_or_settled_and_never_guessed(export):
    row = {"date": "02/03/2026"}
    with pytest.raises(UserError, match=r"row 2 of column 'Incident Date' is ambiguous.*incidents\.date_order"):
        events(export(row))
    assert events(export(row), site_with(date_order="month_first"))[0]["at"].startswith("2026-02-03")
    settled = export(row, LATER | {"entered": "13/03/2026"})
    assert events(settled)[0]["at"].startswith("2026-03-02")
    with pytest.raises(UserError, match=r"day first by row 3 of column 'Date Entered', and month first by incidents"):
        events(settled, site_with(date_order="month_first"))


def test_a_spreadsheet_needs_the_site_files_table_and_an_authority(export, tmp_path):
    file, said = export({}), []
    with pytest.raises(UserError, match=r"\[incidents\]\nauthority"):
        sources_in([file], Site(), said.append)
    assert sources_in([tmp_path], Site(), said.append) == []
    assert said == [f"{file}: left out, as a spreadsheet needs an [incidents] table in the site file"]
    with pytest.raises(UserError, match=r"set incidents\.authority"):
        events(file, Site(incidents={}))


def test_score_takes_an_export_and_lists_the_rows_that_match_no_stay(export, tmp_path):
    (tmp_path / "adt.hl7").write_bytes(ODILE.admit())
    (tmp_path / "site.toml").write_text('[incidents]\nauthority = "ELM"\n')
    export({}, LATER)
    options = ["--site", str(tmp_path / "site.toml"), "--complete-until", "2026-03-10"]
    result = CliRunner().invoke(app, ["score", str(tmp_path), *options])
    assert [record for record in map(json.loads, result.stdout.splitlines()) if record["type"] == "risk"][-1][
        "falls"
    ] == 1
    assert "taken as complete until 2026-03-10T00:00:00Z" in result.stderr
    assert "Fall report I9 matches no inpatient stay" in result.stderr
    assert "Fall report I1" not in result.stderr


def test_a_weekly_export_does_not_make_a_reported_fall_look_undocumented(export, tmp_path):
    """Both patients' notes describe a fall. One fall is reported three days late, and the other never."""
    other, note = (
        Patient("700102", visit="V2"),
        "Found on the floor beside the bed at 14:05. Unwitnessed fall. No injury.",
    )
    feed = tmp_path / "feed.hl7"
    feed.write_bytes(b"".join([ODILE.admit(), other.admit(), ODILE.note(note, 7), other.note(note, 7, "D2")]))
    weekly, site = export({"entered": "2026-03-05 09:00"}), site_with(complete_until="2026-03-09T06:00Z")

    def alerts(*files):
        batches = Replay(site, Bundle()).run(received_in_order(files, site, lambda _: None), at("2026-03-10T00:00Z"))
        return [json.loads(to_json(output)) for batch in batches for output in batch if hasattr(output, "kind")]

    assert {"suspected_fall"} == {alert["kind"] for alert in alerts(feed)} - {"high_risk"}
    after = alerts(feed, weekly)
    undocumented = [(alert["patient"], alert["as_of"]) for alert in after if alert["kind"] == "undocumented_fall"]
    assert undocumented == [(other.key, "2026-03-09T06:00:00Z")]
    assert latest(after, "patient", "kind")[ODILE.key, "suspected_fall"]["reason"] == "A report matches the fall"


@pytest.mark.parametrize("entered", ["2027-03-02 15:00", "2099-01-01", "1900-01-01"])
@pytest.mark.parametrize("year", [2026, 2100])
def test_a_wrong_entry_time_neither_extends_the_export_nor_delays_its_fall(export, clock, entered, year):
    clock.at = clock.at.replace(year=year)
    first, _, complete = events(export({"entered": entered}, LATER))
    assert (first["known_at"], complete["until"]) == ("2026-03-02T14:05:00Z", "2026-03-09T15:00:00Z")
    assert events(export({"entered": entered}))[-1]["until"] == "2026-03-02T14:05:00Z"


def test_a_fall_dated_by_a_placeholder_is_a_dead_letter(export):
    found = events(export({"date": "1900-01-01", "time": "00:00"}))
    assert [(event["type"], event["cause"]) for event in found] == [("unusable_incident_row", "bad_date")]


def test_an_export_whose_types_are_not_understood_is_not_taken_as_complete(export):
    def is_complete(word, **types):
        return events(export({"type": word}), site_with(types=types))[-1]["type"] == "reports_complete"

    assert not is_complete("Sturz")
    assert is_complete("Sturz", Sturz="fall") and is_complete("Dekubitus", Dekubitus="other")
    assert is_complete("Medication error")
