"""What each kind of cell is read as. None is a cell that cannot be read."""

from datetime import datetime

import duckdb
import pytest

from schemas.read.warehouse.casts import as_identifier, cast_of, macros

AFTERNOON = datetime.fromisoformat("2026-03-02 19:05")  # 14:05 in New York
AS_SAVED = """
2026-03-02 14:05; 2026-03-02T14:05:00;  2026-03-02 14:05:00.0000000 ; 2026-03-02 02:05 PM; 2026/3/2 14:05
2026-03-02T19:05Z; 2026-03-02 21:05:00+02; 2026-03-02 14:05:00.000 -05:00; 2026-03-03T00:35:00+0530
2026-03-02 19:05:00 UTC; 202603021405; 20260302140500; 3/2/2026 2:05:00 pm; 03/02/26 14:05; 03.02.2026 14:05
02-MAR-2026 14:05; 02MAR2026:14:05:00; Mar  2 2026  2:05PM; March 2, 2026 2:05 PM
"""


def reader(order):
    connection = duckdb.connect(config={"threads": 1})
    connection.execute("SET TimeZone = 'UTC'; " + macros("America/New_York", order))

    def read(wanted, cells, found="VARCHAR", change=str):
        value = change(cast_of("cell", wanted, found, "'America/New_York'").value)
        query = f"SELECT {value} FROM (SELECT unnest(?::VARCHAR[])::{found} AS cell)"
        return dict(zip(cells, (row[0] for row in connection.execute(query, [list(cells)]).fetchall()), strict=True))

    return read


@pytest.fixture(scope="module")
def read():
    return reader("month_first")


def test_a_time_is_the_same_however_it_was_saved(read):
    cells = AS_SAVED.strip().replace("\n", "; ").split("; ")
    assert read("time", cells) == dict.fromkeys(cells, AFTERNOON)
    assert read("time", ["2026-03-02 14:05"], "TIMESTAMP") == {"2026-03-02 14:05": AFTERNOON}
    assert read("time", ["2026-03-02 20:05:00+01"], "TIMESTAMP WITH TIME ZONE").popitem()[1] == AFTERNOON


def test_what_is_no_time_is_not_guessed_at(read):
    cells = ["46083.58", "1772478300", "2026-03-02 25:00", "2026-02-30", "14:05", "2026-03-02 14:05 EST", "13/2/2026"]
    assert read("time", cells) == dict.fromkeys(cells)
    assert reader(None)("time", ["3/2/2026 14:05", "26/03/02"]) == {"3/2/2026 14:05": None, "26/03/02": None}
    assert reader("day_first")("time", ["2/3/2026 14:05"]) == {"2/3/2026 14:05": AFTERNOON}


def test_an_hour_that_comes_twice_is_the_later(read):
    assert read("time", ["2026-11-01 01:30"]) == {"2026-11-01 01:30": datetime.fromisoformat("2026-11-01 06:30")}


@pytest.mark.parametrize(
    ("wanted", "found", "expected"),
    [
        ("date", "VARCHAR", {"3/14/1941": "1941-03-14", "1941": "1941", "3/14/41": None}),
        ("date", "VARCHAR", {"1941-03-14T23:00:00-05:00": "1941-03-14", "19410314": "1941-03-14"}),
        ("number", "VARCHAR", {"0,5": 0.5, " 2.5": 2.5, "1,000": None, "inf": None, "1-2": None}),
        ("flag", "VARCHAR", {"Y": True, "false": False, "0": False, "maybe": None}),
        ("id", "DOUBLE", {"700101": "700101", "1.5": None, "7918537411740862407": None}),
        ("id", "BIGINT", {"-7918537411740862407": "-7918537411740862407"}),
    ],
)
def test_a_cell_is_read_only_where_it_is_plain(read, wanted, found, expected):
    assert read(wanted, expected, found) == expected


def test_an_identifier_keeps_its_zeros_and_loses_what_a_spreadsheet_added(read):
    expected = {"007": "007", '="007"': "007", "700101.0": "700101", "700,101": "700101", "A.10": "A.10"}
    expected |= {"700 101": "700101", "1.2E+11": None, "#REF!": None}
    assert read("id", expected, change=as_identifier) == expected
