"""The worked examples, on one real patient of each form, which leaves some tables with no rows."""

import csv
import gzip
import shutil

import duckdb
import pytest

from tests.streams.offline.mimic_tables import DELIRIUM, check_charts, check_omop, rows_of

pytestmark = pytest.mark.slow


def copy_rows(source, target, form, column, wanted):
    for file in (source / form).rglob("*.csv.gz"):
        (copy := target / file.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
        with gzip.open(file, "rt", newline="") as stream, gzip.open(copy, "wt", 1, newline="") as out:
            rows = csv.reader(stream)
            place = header.index(column) if column in (header := next(rows)) else None
            csv.writer(out).writerows([header, *(row for row in rows if place is None or row[place] in wanted)])


def test_the_examples_score_every_stay_with_its_morse_totals_and_delirium(shared, tmp_path):
    source = shared / "mimic"
    (patient,) = duckdb.execute(
        f"""SELECT subject_id FROM '{source}/csv/icu/chartevents.csv.gz' GROUP BY ALL
        HAVING count_if(itemid = {DELIRIUM} AND value = 'Positive') > 1 ORDER BY count(*) LIMIT 1"""
    ).fetchone()
    copy_rows(source, tmp_path, "csv", "subject_id", {str(patient)})
    shutil.copytree(source / "meds/metadata", tmp_path / "meds/metadata", copy_function=shutil.copyfile)
    (tmp_path / "meds/data").mkdir()
    events = f"FROM '{source}/meds/data/*/*.parquet' WHERE subject_id = {patient}"
    duckdb.execute(f"COPY ({events}) TO '{tmp_path}/meds/data/0.parquet'")
    copy_rows(source, tmp_path, "omop", "person_id", {rows_of(source / "omop/person.csv.gz")[0]["person_id"]})
    assert min(*check_charts(tmp_path), check_omop(tmp_path)) > 0
