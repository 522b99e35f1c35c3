"""A workbook, read back by a library that did not write it."""

import io
from datetime import UTC, date, datetime

from openpyxl import load_workbook

from schemas.write.sheets import as_xlsx


def test_each_kind_of_value_comes_back_as_it_was():
    texts = ["=1+1", "007", " Núñez & <Co> ", "_x0041_", "two\nlines"]
    others = [0, -2.5, None, date(2026, 3, 2)]
    row = [*texts, *others, datetime(2026, 3, 2, 23, 59, tzinfo=UTC), "a\x00b", "", float("nan"), *range(20)]
    headings = [f"h{n}" for n in range(len(row))]
    book = load_workbook(io.BytesIO(as_xlsx([("A & B", headings, [row]), ("Empty", ["about"], [])])))
    times = map(datetime.fromisoformat, ("2026-03-02", "2026-03-02 23:59"))
    read = [*texts, 0, -2.5, None, *times, "ab", None, None, *range(20)]
    assert list(book["A & B"].values) == [tuple(headings), tuple(read)]
    assert {(cell.data_type, cell.number_format) for cell in book["A & B"][2][: len(texts)]} == {("s", "@")}
    assert list(book["Empty"].values) == [("about",)]
