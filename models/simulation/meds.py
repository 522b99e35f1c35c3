"""Writes stays in MEDS 0.4, by way of the simulator's own tables.

An event's `time` is when it became known, so a tool that reads only the standard's columns sees no more than Fallwatch
does. Further columns hold the rest, such as `happened_at`.
"""

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import orjson

from models.simulation.sites import HOSPITALS
from models.simulation.stay import Stay
from models.simulation.tables import write_tables

MEMORY_MB = 1024
AS_WRITTEN = "all_varchar = true, header = true, delim = ',', quote = '\"', escape = '\"'"
DESCRIBED = "min(label) AS description, []::VARCHAR[] AS parent_codes"
SPLITS = {"train": "< 8", "tuning": "= 8", "held_out": "= 9"}
"""A subject's split goes by the last digit of its id."""
AUTHORITIES = [hospital.name for hospital in HOSPITALS]
SUBJECT = f"list_position({AUTHORITIES}, authority) * 1000000000::BIGINT + patient::BIGINT"
"""Each hospital has its own record numbers."""
PLACE = "facility, class, ward, bed, service"
DRUG = "code AS item, label, system, amount::DOUBLE AS amount, unit, route"
# Each event's table, its code, its time and its further columns.
EVENTS = [
    ("patients", "'GENDER//' || sex", "NULL", "name, race"),
    ("patients", "'MEDS_BIRTH'", "birth_date", ""),
    ("stays", "'ADMISSION//' || class || '//' || service", "known_at", f"admitted_at AS happened_at, {PLACE}, source"),
    ("stays", "'DISCHARGE'", "discharge_known_at", "discharged_at AS happened_at, died"),
    ("moves", "'MOVE//' || ward", "known_at", f"happened_at, event, {PLACE}"),
    (
        "observations",
        "'RESULT//' || code || '//' || coalesce(CASE WHEN numeric_value IS NULL THEN value ELSE unit END, 'UNK')",
        "known_at",
        "happened_at, code AS item, label, system, unit, TRY_CAST(value AS FLOAT) AS numeric_value, "
        "CASE WHEN numeric_value IS NULL THEN value END AS text_value",
    ),
    ("orders", "'ORDER//' || label", "known_at", f"happened_at, id, {DRUG}, frequency, as_needed, from_home"),
    ("orders WHERE stopped_at IS NOT NULL", "'STOP//' || label", "stop_known_at", "stopped_at AS happened_at, id"),
    ("doses", "'DOSE//' || label || '//' || status", "known_at", f"happened_at, order_id AS id, {DRUG}"),
    ("diagnoses", "'DIAGNOSIS//' || code", "known_at", "happened_at, code AS item, label, system"),
    ("procedures", "'PROCEDURE//' || code", "known_at", "happened_at, code AS item, system"),
    ("notes", "'NOTE//' || note_type", "known_at", "happened_at, id, text AS text_value"),
    ("falls", "'FALL//' || harm", "known_at", "happened_at, id, assisted"),
]

WHO = "mrn AS patient, authority"
CHARTED = f"{WHO}, stay, happened_at, time AS known_at"
CODED = "item AS code, label, system"
QUERIES = {
    "patients": f"""SELECT {WHO}, name, race, split_part(code, '//', 2) AS sex, birth_date
FROM data JOIN (SELECT subject_id, time AS birth_date FROM data WHERE code = 'MEDS_BIRTH') USING (subject_id)
WHERE code LIKE 'GENDER//%'""",
    "stays": f"""SELECT {WHO}, stay, happened_at AS admitted_at, time AS known_at,
    {PLACE}, source, ends.* EXCLUDE (stay)
FROM data JOIN (
    SELECT stay, happened_at AS discharged_at, time AS discharge_known_at, died FROM data WHERE code = 'DISCHARGE'
) AS ends USING (stay)
WHERE code LIKE 'ADMISSION//%'""",
    "moves": f"SELECT {CHARTED}, event, {PLACE}\nFROM data WHERE code LIKE 'MOVE//%'",
    "observations": f"""SELECT {CHARTED}, {CODED}, unit,
    coalesce(text_value, numeric_value::VARCHAR) AS value
FROM data WHERE code LIKE 'RESULT//%'""",
    "orders": f"""SELECT {CHARTED}, id, {CODED},
    amount, unit, route, frequency, as_needed, from_home, stopped_at, stop_known_at
FROM data LEFT JOIN (
    SELECT id, happened_at AS stopped_at, time AS stop_known_at FROM data WHERE code LIKE 'STOP//%'
) USING (id)
WHERE code LIKE 'ORDER//%'""",
    "doses": f"""SELECT {CHARTED}, id AS order_id, {CODED},
    amount, unit, route, split_part(code, '//', 3) AS status
FROM data WHERE code LIKE 'DOSE//%'""",
    "diagnoses": f"SELECT {CHARTED}, {CODED}\nFROM data WHERE code LIKE 'DIAGNOSIS//%'",
    "procedures": f"SELECT {CHARTED}, item AS code, system\nFROM data WHERE code LIKE 'PROCEDURE//%'",
    "notes": f"""SELECT {CHARTED}, id, split_part(code, '//', 2) AS note_type,
    text_value AS text
FROM data WHERE code LIKE 'NOTE//%'""",
    "falls": f"""SELECT {CHARTED}, id, split_part(code, '//', 2) AS harm, assisted
FROM data WHERE code LIKE 'FALL//%'""",
}


def write_meds(stays: Iterable[Stay], folder: Path) -> tuple[int, list[Path]]:
    """Return how many events were written, and their files."""
    from schemas.read.warehouse.database import connect, explained, file_list, literal

    files, metadata = [folder / "data" / split / "0.parquet" for split in SPLITS], folder / "metadata"
    data = f"read_parquet({file_list(files)})"
    splits = " ".join(f"WHEN subject_id % 10 {digit} THEN '{split}'" for split, digit in SPLITS.items())
    queries = {
        file: f"FROM ({_events()}) WHERE subject_id % 10 {digit} ORDER BY subject_id, time NULLS FIRST, code"
        for file, digit in zip(files, SPLITS.values(), strict=True)
    }
    queries[metadata / "subject_splits.parquet"] = f"SELECT DISTINCT subject_id, CASE {splits} END AS split FROM {data}"
    queries[metadata / "codes.parquet"] = f"SELECT code, {DESCRIBED} FROM {data} GROUP BY code ORDER BY code"
    for file in queries:
        file.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder, prefix=".") as scratch, explained(str(folder)):
        _, tables = write_tables(stays, Path(scratch))
        with connect(folder, Path(scratch).name, MEMORY_MB) as connection:
            for table in tables:
                connection.execute(f"CREATE VIEW {table.stem} AS FROM read_csv({file_list([table])}, {AS_WRITTEN})")
            copies = (f"COPY ({query}) TO {literal(file.resolve())}" for file, query in queries.items())
            counts = [connection.execute(copy).fetchall()[0][0] for copy in copies]
    about = {"dataset_name": "Fallwatch's simulated hospitals", "etl_name": "fallwatch", "meds_version": "0.4.1"}
    (metadata / "dataset.json").write_bytes(orjson.dumps(about))
    return sum(counts[: len(files)]), files


def _events() -> str:
    selects = [
        f"SELECT {SUBJECT} AS subject_id, {time}::TIMESTAMP AS time, patient AS mrn, authority, "
        f"{'NULL' if table == 'patients' else 'stay'} AS stay, {more + ',' if more else ''} {code} AS code FROM {table}"
        for table, code, time, more in EVENTS
    ]
    first = "subject_id, time, code, numeric_value, text_value"
    rest = f"* EXCLUDE ({first}) REPLACE (happened_at::TIMESTAMP AS happened_at)"
    return f"SELECT {first}, {rest} FROM ({' UNION ALL BY NAME '.join(selects)})"
