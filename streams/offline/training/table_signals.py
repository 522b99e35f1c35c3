"""Turns the results of one shard of a warehouse into the values of signals. Python reads only each kind of row."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import orjson

from models.dataset.rows import hashed
from models.patient.windows import FOR_EVER, Array, Values
from schemas.limits import FIELD_CHARACTERS
from schemas.meaning.meanings import Meanings
from schemas.meaning.signals import LARGEST, number_name, read_signal
from schemas.read.warehouse.database import Connection
from schemas.records.sent import Coding
from streams.offline.training.signal_log import save_values

KIND = "facility, code, label, system, unit, said"
RESULTS = f"""
    CREATE TEMP VIEW said AS SELECT *, left(CASE WHEN withdrawn THEN '' WHEN value_label <> '' THEN value_label
        WHEN number IS NULL THEN value WHEN abs(number) >= {LARGEST} THEN '' END, {FIELD_CHARACTERS}) AS said
    FROM observations WHERE problem IS NULL;
    CREATE TEMP TABLE kinds AS SELECT row_number() OVER () - 1 AS kind, *
    FROM (SELECT DISTINCT {KIND} FROM said ORDER BY ALL)
"""
"""`said` is null where the row holds a plain number."""
PEOPLE = """CREATE TEMP TABLE people AS SELECT pair[1] AS patient, pair[2]::BIGINT AS owner
    FROM unnest(from_json(?, '[["VARCHAR"]]')) AS pairs(pair)"""
ROWS = f"""
    SELECT owner, kind, coalesce(number, 0) AS number, n, assumed, withdrawn,
        epoch_us(least(happened_at, known_at)) // 1000000 AS "at", (epoch_us(known_at) + 999999) // 1000000 AS known,
        CASE WHEN id <> '' THEN hash(patient, id) ELSE hash(patient, CASE WHEN said.code = '' THEN said.label
            ELSE said.code END, coalesce(day, happened_at)) END AS identity
    FROM said JOIN people USING (patient) JOIN kinds
    ON {" AND ".join(f"said.{name} IS NOT DISTINCT FROM kinds.{name}" for name in KIND.split(", "))}
"""
PLAIN_NUMBER = np.nan
"""This stands for the value of a kind of row whose own number is its value."""


def save_table_signals(connection: Connection, homes: Mapping[str, str], meanings: Meanings, file: Path) -> None:
    """`homes` gives the person of each key that has a stay. Other patients' results are left out."""
    connection.execute(RESULTS)
    connection.execute(PEOPLE, [orjson.dumps([(key, str(hashed(home))) for key, home in homes.items()]).decode()])
    labels, signals, fixed = _read_kinds(connection, meanings)
    rows = connection.execute(ROWS).fetchnumpy()
    is_version = (signals[rows["kind"], 0] >= 0) | rows["withdrawn"]
    rows = {name: column[is_version] for name, column in rows.items()}
    until, parts = _replaced_at(rows), []
    for part in range(signals.shape[1]):
        signal, value = signals[rows["kind"], part], fixed[rows["kind"], part]
        value = np.where(np.isnan(value), rows["number"], value).astype(np.float32)
        parts.append(Values(rows["owner"], signal, value, rows["at"], rows["known"], until).take(signal >= 0))
    save_values(file, "patient", Values(*map(np.concatenate, zip(*parts, strict=True))), labels)


def _read_kinds(connection: Connection, meanings: Meanings) -> tuple[dict[str, str], Array, Array]:
    """Return each signal's label, and for each kind of row the places among them of its two parts, and their values."""
    kinds = connection.execute(f"SELECT {KIND} FROM kinds ORDER BY kind").fetchall()
    signals, fixed = np.full((len(kinds), 2), -1, np.int32), np.zeros((len(kinds), 2))
    labels: dict[str, str] = {}
    places: dict[str, int] = {}
    for kind, (facility, code, label, system, unit, said) in enumerate(kinds):
        codes = meanings.codebook(facility)
        if codes.signals and (code or label) and (coding := codes.signal_coding((Coding(code, label, system),))):
            read = ((number_name(coding, unit), PLAIN_NUMBER),) if said is None else read_signal(coding, said, unit)
            for part, (name, value) in enumerate(read):
                signals[kind, part], fixed[kind, part] = places.setdefault(name, len(places)), value
                labels[name] = max(label[:FIELD_CHARACTERS], labels.get(name, ""))
    return labels, signals, fixed


def _replaced_at(rows: Mapping[str, Array]) -> Array:
    """Return when each row's next version became known. Of versions with no `known_at`, only the last ever counts."""
    identity, known = rows["identity"], rows["known"]
    until = np.full(len(known), FOR_EVER, np.int64)
    ordered = np.sort(identity)
    repeated = np.flatnonzero(np.isin(identity, ordered[1:][ordered[1:] == ordered[:-1]]))
    stated = np.where(rows["assumed"][repeated], 0, known[repeated])
    order = repeated[np.lexsort((rows["n"][repeated], stated, identity[repeated]))]
    is_same = identity[order[1:]] == identity[order[:-1]]
    earlier, later = order[:-1][is_same], order[1:][is_same]
    until[earlier] = np.where(rows["assumed"][earlier] & rows["assumed"][later], known[earlier], known[later])
    return until
