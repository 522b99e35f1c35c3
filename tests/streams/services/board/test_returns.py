"""A line for each fall, and rates by unit type, from the board and from the command line."""

import csv
import io
import json
import tomllib
import urllib.request

import pytest
from openpyxl import load_workbook

from schemas.codes.falls import was_assisted
from schemas.errors import UserError
from schemas.records.events import Account, Mention
from schemas.records.outputs import Before, Fall
from schemas.records.outputs.anonymous import anonymous
from schemas.settings.site import Site
from streams.services.board.database import board_file
from streams.services.board.returns.timing import timing_of
from tests.manual import Page, blocks
from tests.measure import FALL, HIP, MEMBERS, claim, coded, encounter, patient, run, value_set, write
from tests.messages import Patient, segment
from tests.streams.engine.test_coded_falls import billed, dg1
from tests.streams.services.board.served import Served, noted_fall

ANN, BEA, CY, DI = (Patient(mrn=mrn) for mrn in ("007", "700102", "700103", "700104"))
SITE = """
timezone = "America/New_York"
stale_hours = 8000
unit_types = { 4w = "medical", "=5E" = "=surgical" }
facilities.OAK.unit_types = { 4W = "rehabilitation" }
codes.observations = { DOCTOR = "post_fall_medical_assessment", LIFT = "post_fall_safe_lifting" }
"""
DETAILS = [
    segment("OBX", f2="ST", f3=code, f5=said, f11="F")
    for code, said in (("harm_level", "minor"), ("assisted", "Unassisted"))
]
DATED = [segment("OBR", f1=1, f3="I2"), segment("OBX", f2="ST", f3="1912002^Fall^SCT", f5="Y", f11="F", f14="20260304")]
MESSAGES = [
    *(ANN.admit(), BEA.admit(f3="=5E^1"), CY.admit(), DI.admit(0.5, f3="4W^1^^OAK")),
    *(ANN.morse(30, 1), BEA.morse(10, 1), CY.adt("A02", 5, f3="6N^1")),
    *(ANN.result("DOCTOR", "Y", 100.5, kind="ST"), ANN.result("LIFT", "N", 100.5, kind="ST")),
    *(ANN.morse(80, 101), ANN.report_fall(100, sent=102, rows=DETAILS), BEA.message("ORU^R01", 90, *DATED)),
    *(one.adt("A03", 120, f3="", f45=one.stamp(120)) for one in (ANN, BEA, CY, DI)),
    billed(130, dg1(FALL), dg1(HIP), who=CY),
    Patient(mrn="9", visit="").report_fall(131, "I9"),
]
MESSAGES.sort(key=lambda raw: raw.split(b"|")[6])


def rows(text):
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))


def picked(row, expected):
    assert {name: row[name] for name in expected} == expected


def ticked(name, hours):
    at = ANN.time(hours).isoformat()
    named = {"type": "plan_tick", "patient": ANN.key, "stay": ANN.visit, "id": name, "at": at, "known_at": at}
    return named | {"item": name, "state": "in_place"}


@pytest.fixture(scope="module")
def hospital(tmp_path_factory):
    folder = tmp_path_factory.mktemp("returns")
    (folder / "site.toml").write_text(f'{SITE}board.data = "{folder}"\nkafka.prefix = "board"\n')
    board = Served(folder, Site(**tomllib.loads((folder / "site.toml").read_text())))
    board.play(*MESSAGES, until=131)
    board.from_messages = board.fetch("/returns/falls.csv").body
    board.take(noted_fall(DI, 50, "Fell.", "confirmed") | {"facility": "OAK", "harm": "major"})
    yield board
    board.close()


def test_each_line_says_what_is_known_and_no_more(hospital):
    dated, timed, by_code, stray = rows(hospital.from_messages)
    picked(timed, {"record_number": "'007", "unit_type": "medical", "date": "2026-03-06", "time": "07:00"})
    picked(timed, {"harm": "minor", "assisted": "no", "found_by": "incident report", "counted_as": "reported"})
    picked(timed, {"last_scale": "Morse", "last_score": "30.0", "score_age_hours": "99.0", "band_before": "moderate"})
    picked(timed, {"medical_assessment": "done", "medical_assessment_minutes": "30", "safe_lifting": "not done"})
    picked(timed, {"injury_check": "unknown", "plan_in_place": "none recorded", "head_strike": "unknown"})
    picked(dated, {"date": "2026-03-04", "time": "", "harm": "unknown", "assisted": "unknown", "unit": "'=5E"})
    picked(dated, {"score_age_hours": "39.0", "score_age_hours_at_most": "63.0", "latest": "2026-03-04 18:59"})
    picked(by_code, {"date": "", "time": "", "earliest": "2026-03-02 03:00", "unit": "unknown", "harm": "unknown"})
    picked(by_code, {"found_by": "final coding", "counted_as": "not yet reviewed", "band_before": "unknown"})
    assert [line["check_harm"] for line in (timed, by_code)] == ["", "an injury is coded"]
    picked(stray, {"counted_as": "left out: in no stay", "last_scale": "unknown", "plan_in_place": "unknown"})


def test_a_notes_own_time_is_not_given_as_the_falls():
    def noted(span):
        account = Account(id="a", source="D1", at=ANN.time(9), passage=Mention("Fell.", 1, True, span=span))
        before = Before(at=ANN.time(2), until=ANN.time(9), band="low")
        named = {"fall": "f", "patient": ANN.key, "stay": "V1", "ward": "4W", "status": "confirmed"}
        return Fall(**named, at=ANN.time(9), accounts=(account,), before=before)

    timed = noted((ANN.time(9), ANN.time(9)))
    assert (timing_of(timed).at, timing_of(anonymous(timed)).at) == (ANN.time(9), None)
    for span in (None, (ANN.time(2), ANN.time(9))):
        assert timing_of(noted(span))[1:4] == (ANN.time(2), ANN.time(9), None)


def test_the_plan_is_the_one_before_the_fall(tmp_path):
    earlier, later = list(Site().intervention_table)[:2]
    (tmp_path / "feed.hl7").write_bytes(b"\n".join([ANN.admit(), ANN.morse(80, 1), ANN.report_fall(5, sent=8)]))
    write(tmp_path / "ticks.ndjson", ticked(earlier, 2), ticked(later, 6))
    [line] = rows(run("returns", tmp_path).stdout)
    assert line["plan_in_place"] == Site().intervention(earlier).label


def test_rates_are_sums_of_the_quality_page(hospital):
    rates = {row["unit_type"]: row for row in rows(hospital.fetch("/returns/rates.csv").body) if row["month"] == "all"}
    picked(rates["medical"], {"units": "4W", "patient_days": "5.21", "reported": "1", "rate_reported": "192.0"})
    picked(rates["rehabilitation"], {"units": "4W (OAK)", "rate_reported": "0.0", "rate_with_found": "200.84"})
    picked(rates["rehabilitation"], {"injurious_rate_reported": "0.0", "injurious_rate_with_found": "200.84"})
    picked(rates["unknown"], {"not_yet_reviewed": "1", "rate_if_all_are_confirmed": ""})
    quality = rows(hospital.fetch("/quality.csv").body)
    same = {"reported": "reported", "found_by_fallwatch": "notes_only", "not_yet_reviewed": "unreviewed"}
    for ours, theirs in (same | {"patient_days": "patient_days", "injurious_reported": "injurious"}).items():
        assert float(rates["all units"][ours]) == pytest.approx(sum(float(row[theirs]) for row in quality), abs=0.02)
    page = hospital.fetch("/returns")
    assert "6N" in page.part("untyped")
    assert page.rows[-1] == "all units Part 20 2 100.10 3 150.16 1 50.05 2 100.10 1 1"


def test_months_and_wards_narrow_the_files(hospital):
    assert [
        len(rows(hospital.fetch(f"/returns/falls.csv?{query}").body))
        for query in ("from=2026-04", "to=2026-03", "ward=%3D5E")
    ] == [0, 5, 1]
    assert [hospital.fetch(f"/returns?{query}").status for query in ("from=March", "from=2026-04&to=2026-03")] == [
        400,
        400,
    ]


def test_text_stays_text_in_a_workbook(hospital):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
        f"http://127.0.0.1:{hospital.port}/returns/falls.xlsx"
    ) as reply:
        book = load_workbook(io.BytesIO(reply.read()))
    assert book.sheetnames == ["Falls", "Rates", "About"]
    cells = {cell.value: cell.data_type for sheet in book for row in sheet for cell in row}
    assert [cells[value] for value in ("007", "=5E", "=surgical", 99)] == ["s", "s", "s", "n"]
    assert hospital.audited[-1]["action"] == "export_falls" and ANN.key in hospital.audited[-1]["patients"]


def last_audited(hospital):
    return json.loads(board_file(hospital.site, ".audit.jsonl").read_text().splitlines()[-1])


def test_the_command_gives_the_boards_lines_from_its_history_or_from_messages(hospital):
    folder = hospital.file.parent
    (folder / "feed.hl7").write_bytes(b"\n".join(MESSAGES))
    site = "--site", folder / "site.toml"
    assert run("returns", folder / "feed.hl7", *site).stdout_bytes.decode() == hospital.from_messages
    run("returns", *site, "--out", folder / "falls.csv")
    assert (folder / "falls.csv").read_bytes().decode() == hospital.fetch("/returns/falls.csv").body
    assert (folder / "falls.csv").stat().st_mode & 0o077 == 0
    assert last_audited(hospital)["action"] == "export_falls"
    for words, cause in ((["--out", "falls.pdf"], ".csv or .xlsx"), (["--from", "3/26"], "like 2026-03")):
        with pytest.raises(UserError, match=cause):
            run("returns", *site, *words)


def test_a_user_with_no_name_is_audited_by_number(hospital, monkeypatch):
    """A container may run under any user id, with no line for it in /etc/passwd."""
    for name in ("LOGNAME", "USER", "LNAME", "USERNAME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("os.getuid", lambda: 987654)
    run("returns", "--site", hospital.file.parent / "site.toml")
    assert last_audited(hospital)["user"] == "987654 (command line)"


@pytest.mark.parametrize(
    ("answer", "kind", "expected"),
    [
        ("Y", "Unassisted fall", True),
        ("Not assisted", "", False),
        ("", "Fall - assisted to floor", True),
        ("", "Unwitnessed, unassisted fall", False),
        *(
            ("", kind, None)
            for kind in ("", "Unwitnessed fall", "Fell while assisted to toilet", "Assisted back to bed")
        ),
        ("Unknown", "Fall", None),
    ],
)
def test_a_fall_is_assisted_or_not_only_if_that_is_said(answer, kind, expected):
    assert was_assisted([answer], [kind]) is expected


@pytest.mark.slow
def test_the_manuals_commands_work(tmp_path):
    with Page("falls", tmp_path) as page:
        page.write("site.toml", blocks("falls", "toml")[0])
        page.write("feed/feed.hl7", *MESSAGES)
        page.run("fallwatch returns")
        assert load_workbook(tmp_path / "falls.xlsx")["Falls"].max_row == 5
        write(tmp_path / "value-sets.json", *map(value_set, MEMBERS))
        write(tmp_path / "fhir/all.ndjson", patient(), encounter(reasonCode=[coded(FALL)]), claim((HIP, "N")))
        page.run("fallwatch cms1017")
        assert json.loads(page.read("report.json"))["group"][0]["population"][3]["count"] == 1
