"""A warehouse's files and queries, as people save and write them."""

import gzip

import duckdb
import pytest

from schemas.errors import UserError
from schemas.read.warehouse.catalogue import catalogue_of
from schemas.read.warehouse.staging import stage
from schemas.settings.site import Site

STAYS = "SELECT mrn AS patient, csn AS stay, admitted AS admitted_at, ward FROM visits"
PLAIN = "mrn,csn,admitted,ward\n007,{n},2026-03-02 08:00,Süd\n"
SAVED = {
    "plain.csv": PLAIN,
    "bom.CSV": "\ufeff" + PLAIN,
    "windows.csv": PLAIN.replace("\n", "\r\n"),
    "old mac.csv": PLAIN.replace("\n", "\r"),
    "both endings.csv": PLAIN.replace("\n", "\r\n", 1),
    "semicolons.csv": "sep=;\n" + PLAIN.replace(",", ";"),
    "tabs.txt": PLAIN.replace(",", "\t"),
    "titled [1].csv": "Visits, by ward\n\n" + PLAIN + ",,,\n\n",
    "sql server.csv": PLAIN.replace("\n", "\n---,---,--,--\n", 1) + "\n(1 row affected)\n\nCompletion time: 2026-04\n",
    "reordered.psv": ' Ward |MRN|CSN|Admitted|\n"Süd"| 007 |{n}|2026-03-02 08:00|\n',
}
SECRET = "Quillfeather"


def staged(folder, said=None, **tables):
    site = Site(tables={"authority": "ELM", "stays": STAYS} | tables)
    (scratch := folder / ".scratch").mkdir()
    return stage(catalogue_of([folder], site.tables), site, scratch, (said if said is not None else []).append)


def test_the_parts_of_a_table_may_each_be_saved_in_another_way(tmp_path):
    (parts := tmp_path / "visits").mkdir()
    for n, (name, text) in enumerate(SAVED.items()):
        (parts / name).write_bytes(text.format(n=n).encode())
    (parts / "unicode.tsv").write_bytes(PLAIN.format(n=20).replace(",", "\t").encode("utf-16"))
    (parts / "packed.csv.gz").write_bytes(gzip.compress(PLAIN.format(n=21).encode()))
    (parts / "damaged.csv").write_bytes(PLAIN.format(n=22).encode() + b"8,1,2026-03-02,a,b\n9,2,2026-03-02,S\xfcd\n")
    (parts / "headed.csv").write_text("mrn,csn,admitted,ward\n")
    (parts / "empty.csv").touch()
    (parts / "_SUCCESS").touch()
    row = "'007' AS mrn, 23 AS csn, TIMESTAMP '2026-03-02 08:00' AS admitted, 'Süd' AS ward"
    duckdb.execute(f"COPY (SELECT {row}) TO '{parts}/part-0.snappy.parquet'")
    (tmp_path / "falls.csv").touch()
    (tmp_path / "ward.csv").write_text("no query reads this")

    with staged(tmp_path, said := [], falls="SELECT * FROM falls").opened() as connection:
        rows = connection.execute(
            "SELECT stay::INT, patient, admitted_at::VARCHAR, ward, problem FROM stays"
        ).fetchall()
        damaged = connection.execute("SELECT line, undecoded FROM damaged ORDER BY line").fetchall()
    stays = [*range(len(SAVED)), 20, 21, 22, 23]
    assert sorted(rows) == [(n, "ELM|007", "2026-03-02 08:00:00", "Süd", None) for n in stays]
    assert damaged == [(3, False), (4, True)]
    assert "tables.falls gives no rows." in said and any("damaged.csv: lines that" in line for line in said)


@pytest.mark.parametrize(
    ("query", "words"),
    [
        (STAYS.replace("csn", "csm"), ['"csm" not found', '"csn"']),
        (STAYS.replace("visits", "visit, visits"), ["no table visit.", "found: visits"]),
        (STAYS.replace("admitted_at", "admited_at"), ["column admited_at", "Did you mean admitted_at?"]),
        (STAYS.replace("csn AS stay,", ""), ["no column stay", "AS stay"]),
        (STAYS.replace("admitted AS", "20260302 AS"), ["column admitted_at, of type INTEGER", "strptime"]),
        (STAYS.replace("admitted AS", "ward AS"), ["3 of 3 rows, `admitted_at` is not a time"]),
        (STAYS + " WHERE ward::INT = 1", ["the column ward holds", "TRY_CAST"]),
        (STAYS + " WHERE strptime(ward, '%Y') IS NULL", ["withheld"]),
        (STAYS.replace("visits", "visits, 'ELSEWHERE'"), ["only the tables that are given"]),
        (STAYS.replace("visits", "headless"), ["headless.csv has no header"]),
        (f"{STAYS}; {STAYS}", ["must be one SELECT"]),
    ],
)
def test_a_mistake_is_refused_with_its_place_and_remedy_and_no_cell(tmp_path, query, words):
    (folder := tmp_path / "extract").mkdir()
    rows = "".join(f"7,{n},2026-03-02 08:00,{SECRET}\n" for n in range(3))
    (folder / "headless.csv").write_text(rows)
    for file in (folder / "visits.csv", tmp_path / "elsewhere.csv"):
        file.write_text("mrn,csn,admitted,ward\n" + rows)
    with pytest.raises(UserError) as refusal:
        staged(folder, stays=query.replace("ELSEWHERE", str(tmp_path / "elsewhere.csv")))
    message = str(refusal.value)
    assert all(word in message for word in words) and SECRET not in message, message
    assert message.startswith("tables.stays") or "headless" in query


def test_a_time_is_in_its_hospitals_zone_and_shared_ids_are_pointed_out(tmp_path):
    (tmp_path / "visits.csv").write_text("mrn,csn,admitted,ward\n7,1,2026-03-02 08:00,ELM\n7,2,2026-03-02 08:00,OAK\n")
    results = "SELECT 7 AS patient, 1 AS id, DATE '2026-03-02' AS happened_at, range AS code, 1 AS value FROM range(9)"
    tables = {"authority": "ELM", "stays": STAYS.replace("ward", "ward AS facility"), "observations": results}
    site = Site(timezone="America/New_York", facilities={"OAK": {"timezone": "America/Chicago"}}, tables=tables)
    (scratch := tmp_path / ".scratch").mkdir()
    with stage(catalogue_of([tmp_path], site.tables), site, scratch, (said := []).append).opened() as connection:
        assert connection.execute("SELECT hour(admitted_at) FROM stays ORDER BY stay").fetchall() == [(13,), (14,)]
    assert any("share an `id`" in line for line in said)


def test_a_row_that_is_judged_is_known_no_sooner_than_it_can_have_been_entered(tmp_path):
    (tmp_path / "visits.csv").write_text("mrn,csn,admitted,ward\n7,1,2026-03-02 08:00,4W\n")
    result = "SELECT 7 AS patient, 1 AS code, 1 AS value"
    results = [
        f"{result}, 'undated' AS id, '2026-03-02 09:00' AS happened_at, NULL::DOUBLE AS known_at",
        f"{result}, 'day' AS id, TIMESTAMP '2026-03-02' AS happened_at FROM range(10)",
        f"""{result}, '2026-03-02 09:00' AS happened_at, * FROM (
            VALUES ('corrected', NULL), ('corrected', '2026-03-02 10:00'), ('alone', NULL)) AS rows(id, known_at)""",
    ]
    site = Site(timezone="Europe/Paris", tables={"authority": "ELM", "stays": STAYS, "observations": results})
    (scratch := tmp_path / ".scratch").mkdir()
    warehouse = stage(catalogue_of([tmp_path], site.tables), site, scratch, (said := []).append, judged=True)
    with warehouse.opened() as connection:
        known = connection.execute("SELECT DISTINCT id, strftime(known_at, '%d %H:%M') FROM observations").fetchall()
    assert sorted(known) == [
        ("alone", "02 12:00"),
        ("corrected", "02 08:00"),
        ("corrected", "02 09:00"),
        ("day", "03 02:59"),
        ("undated", "02 12:00"),
    ]
    assert warehouse.undated == 13 and "count only 4 hours after" in said[-1]
