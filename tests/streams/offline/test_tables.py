"""Rows of a warehouse's tables, scored as messages are."""

import json
import shlex
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from schemas.read.reader import Reader
from schemas.settings.site import Site, load_site
from streams.cli import app
from streams.feeds.files import received_in_order, sources_in, split_inputs
from tests.faulty import score
from tests.manual import Page, blocks

TABLES = {
    "patients": """patient,birth_date,sex,died_at
        1,1941-03-14,F,
        6,1900-01-01,M,2026-03-04
        11,,F,2026-03-03 00:00:00.000
        12,,F,2026-03-02 07:00
        13,,F,2026-03-02 09:00""",
    "stays": """patient,stay,admitted_at,discharged_at,known_at,ward,withdrawn
        1,A,2026-03-02 08:00,2026-03-05 10:00,,4W,
        1,A,2026-03-02 08:00,2026-03-04 10:00,,4W,
        1,B,2026-04-02 08:00,9999-12-31,,4W,
        2,C,2026-03-02 08:00,,,4W,
        3,D,2026-03-02 08:00,2026-03-03 08:00,2026-03-02 08:00,4W,
        3,D,2026-03-02 08:00,,2026-03-03 09:00,4W,
        4,E,2026-03-02 08:00,,2026-03-02 08:00,4W,
        4,E,2026-03-02 08:00,,2026-03-02 09:00,4W,Y
        5,F,2026-03-02 08:00,,,4W,
        6,G,2026-03-02 08:00,,,4W,
        7,H,2026-03-02 08:00,,,4W,
        ,I,2026-03-02 08:00,,,4W,
        8,J,2026-03-02 08:00,2026-03-02 00:00,,4W,
        9,K,2026-03-02 08:00,2026-03-05 08:00,,4W,
        9,L,2026-03-03 08:00,2026-03-04 08:00,,OR,
        10,M,2026-03-02 08:00,2026-03-03 08:00,,4W,
        10,N,2026-03-02 08:00,2026-03-04 08:00,,4W,
        11,O,2026-03-02 08:00,2026-03-03 15:00,,4W,
        12,P,2026-03-02 08:00,2026-03-03 15:00,,4W,
        13,Q,2026-03-02 08:00,2026-03-20 15:00,,4W,""",
    "observations": """patient,id,happened_at,known_at,code,value,withdrawn
        2,,2026-03-02 12:00,2026-03-02 12:00,59460-6,30,
        2,,2026-03-02 12:00,2026-03-02 13:00,59460-6,55,
        2,,2026-03-02 12:00,2026-03-02 12:00,59460-6,30,
        2,,2026-03-02 09:00,2026-03-02 14:00,59460-6,10,
        2,r1,2026-03-02 15:00,2026-03-02 15:00,59460-6,125,
        2,r1,,2026-03-02 16:00,,,Y
        5,,2026-03-02,,59460-6,80,
        7,,2026-03-02 09:00,,CAM,Positive,
        7,,2026-03-02 10:00,,CAM,???,
        7,,2026-03-02 11:00,,CAM,Unable to assess,
        7,,noon,2026-03-02 12:00,CAM,Negative,
        7,,2026-03-02 12:00,,31001,4,
        7,,2026-03-02 13:00,,31001,5,""",
    "orders": """patient,id,happened_at,stopped_at,label,frequency
        1,o1,2026-03-02 09:00,2026-03-03 09:00,Lorazepam 1 mg tablet,TID
        5,o2,2026-03-02 09:00,,Morphine,Q4H PRN
        5,o3,2026-03-02 09:00,,Zolpidem,QHS PRN""",
    "doses": """patient,happened_at,order_id,status
        5,2026-03-02 10:00,o2,Given
        5,2026-03-02 22:00,o3,Held
        5,2026-03-02 22:10,o3,Due
        5,2026-03-02 22:20,o3,MAR Unhold
        5,2026-03-02 22:30,o3,Automatically Held
        5,2026-03-02 22:40,o3,In Error""",
    "diagnoses": """patient,stay,happened_at,code,system
        1,A,2026-03-02 08:00,F03.90,ICD-10-CM
        2,C,2026-03-02 08:00,F05,ICD-10-CM
        1,,2026-03-03,I95.1,ICD-10-CM""",
    "falls": """patient,happened_at,harm,assisted
        5,2026-03-03,Minor,Not known
        05,2026-03-03,Minor,""",
}
SITE = '[tables]\nauthority = "ELM"\n' + "".join(f'{name} = "FROM {name}"\n' for name in TABLES)


@pytest.fixture(scope="module")
def extract(tmp_path_factory):
    folder = tmp_path_factory.mktemp("extract")
    for name, text in TABLES.items():
        (folder / f"{name}.csv").write_text("\n".join(map(str.strip, text.splitlines())))
    (site := folder / "site.toml").write_text(SITE)
    scored = score(folder, site=site)

    def changes(stay, part):
        """Return each value that a part of the stay's records took, with the day and time that it took it."""
        seen = []
        for risk in scored.of("risk"):
            if risk["stay"] == stay and (not seen or seen[-1][1] != part(risk)):
                seen.append((risk["as_of"][5:16], part(risk)))
        return seen

    return SimpleNamespace(folder=folder, site=site, scored=scored, changes=changes)


def factors(risk):
    return {factor["name"] for factor in risk["factors"]}


def test_a_correction_stands_and_a_repeated_late_or_withdrawn_row_does_not(extract):
    totals = extract.changes("C", lambda risk: risk["scales"].get("morse"))
    hours = [("08:00", None), ("12:00", 30), ("13:00", 55), ("15:00", 125), ("16:00", 55)]
    assert totals == [(f"03-02T{hour}", total) for hour, total in hours]


@pytest.mark.parametrize(
    ("stay", "later"),
    [
        ("A", [("03-04T10:00", "discharged")]),
        ("D", [("03-03T08:00", "discharged"), ("03-03T09:00", "admitted")]),
        ("E", [("03-02T09:00", "cancelled")]),
        ("J", [("03-02T08:00", "discharged")]),
        ("K", [("03-03T08:00", "discharged"), ("03-04T08:00", "admitted"), ("03-05T08:00", "discharged")]),
        ("G", [("03-04T23:59", "discharged")]),
        ("O", [("03-03T15:00", "discharged")]),
        ("P", [("03-03T15:00", "discharged")]),
        ("Q", [("03-02T09:00", "discharged")]),
    ],
)
def test_a_stay_ends_when_its_last_version_says_and_not_before(extract, stay, later):
    assert extract.changes(stay, lambda risk: risk["status"]) == [("03-02T08:00", "admitted"), *later]


def test_two_stays_that_begin_together_are_both_scored(extract):
    assert {"M", "N"} <= {risk["stay"] for risk in extract.scored.of("risk") if risk["status"] == "admitted"}


def test_nothing_is_known_sooner_than_it_can_have_been(extract):
    assert extract.changes("A", lambda risk: factors(risk) & {"dementia", "orthostatic_hypotension"})[1:] == []
    assert extract.changes("B", lambda risk: (risk["age"], "dementia" in factors(risk))) == [
        ("04-02T08:00", (85, True))
    ]
    assert extract.changes("C", lambda risk: "delirium" in factors(risk)) == [("03-02T08:00", False)]
    assert extract.changes("F", lambda risk: risk["scales"].get("morse"))[1:] == [("03-02T23:59", 80)]
    assert extract.changes("F", lambda risk: risk["falls"])[1:] == [("03-03T23:59", 1)]
    assert "known only once their stay had ended" in extract.scored.stderr
    assert "1 of 3 rows are left out, as the stay has not ended" in extract.scored.stderr


def test_an_order_counts_until_it_is_stopped_and_an_as_needed_one_once_it_is_given(extract):
    assert extract.changes("A", lambda risk: risk["drugs"])[1:] == [("03-02T09:00", ["lorazepam"]), ("03-03T09:00", [])]
    waiting = extract.changes("F", lambda risk: risk["as_needed"])
    assert waiting[1:3] == [("03-02T09:00", ["morphine", "zolpidem"]), ("03-02T10:00", ["zolpidem"])]
    assert all("zolpidem" in drugs for _, drugs in waiting[1:])


def test_what_cannot_be_read_is_shown_and_is_never_a_no(extract):
    assert extract.changes("H", lambda risk: "delirium" in factors(risk))[1:] == [("03-02T09:00", True)]
    assert max(count for _, count in extract.changes("H", lambda risk: len(risk["unread"]))) == 2
    letters = {letter["source"]: letter["code"] for letter in extract.scored.of("dead_letter")}
    assert letters == {
        "tables#stays:12": "no_patient_id",
        "tables#observations:9": "bad_value",
        "tables#observations:11": "bad_row",
    }
    assert "falls: 1 of 2 rows lack a detail, as `assisted` is neither" in extract.scored.stderr
    assert "falls: 1 of 2 rows are of patients with no row in `stays`" in extract.scored.stderr
    assert "cam with no answer (1)" in extract.scored.stderr and "not mapped: 2." in extract.scored.stderr


def test_what_is_published_gives_the_facts_that_the_tables_do(extract):
    site = load_site(extract.site)
    (messages,), reader = sources_in([extract.folder], site, print), Reader(site)
    sent = [fact for raw, _ in messages for fact in reader.read(raw).facts]
    read = [fact for message in received_in_order([extract.folder], site, print) for fact in message.parsed.facts]
    for fact in read:
        fact.arrived = 0
    assert sent == read and len(sent) > 30


def test_a_wrong_name_for_the_only_table_is_pointed_out(extract):
    split_inputs([extract.folder / "stays.csv"], Site(tables={"stays": "FROM stayz"}), (said := []).append)
    assert "No file has the name of a table that [tables] reads: stayz." in said[-1]


def test_the_manual_leads_from_an_extract_to_a_score(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Page("tables", tmp_path) as page:
        page.write("site.toml", blocks("tables", "toml")[0])
        page.write("extract/patient.csv", "PAT_ID,PAT_MRN_ID,BIRTH_DATE,SEX", "Z1,00700101,3/14/1941,Female")
        stays = "PAT_ID,PAT_ENC_CSN_ID,HOSP_ADMSN_TIME,HOSP_DISCH_TIME,DEPARTMENT_NAME", "Z1,9,3/2/2026 8:00 AM,NULL,4W"
        page.write("extract/pat_enc_hsp.csv", *stays)
        page.write(
            "extract/flowsheets.csv",
            "PAT_ID,PAT_ENC_CSN_ID,RECORDED_TIME,ENTRY_TIME,FLO_MEAS_ID,DISP_NAME,MEAS_VALUE",
            "Z1,9,3/2/2026 1:00 PM,3/2/2026 1:10 PM,305001,Falls total,60",
            *(f"Z1,9,3/2/2026 {hour}:00 AM,,8,Pulse,70" for hour in (9, 10, 11)),
        )
        lines = [page.command("fallwatch profile") + " --json", page.command("fallwatch score").partition(">")[0]]
    lines.append("fallwatch explain 00700101 extract --site site.toml --no-notes")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    profile, scores, explained = (CliRunner().invoke(app, shlex.split(line)[1:]).stdout for line in lines)
    assert json.loads(profile)["unmapped"]["observations"] == [{"count": 3, "code": "8", "label": "Pulse"}]
    risk = [record for record in map(json.loads, scores.splitlines()) if record["type"] == "risk"][-1]
    assert (risk["patient"], risk["age"], risk["ward"]) == ("ELM|00700101", 84, "4W")
    assert (risk["band"], risk["as_of"]) == ("high", "2026-03-02T18:10:00Z")
    assert "Morse 60" in explained
