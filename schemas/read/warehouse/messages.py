"""Turns a warehouse's typed rows into messages, in the order that they became known.

Results that nothing reads are counted in DuckDB, and never reach Python.
"""

from collections.abc import Iterator
from functools import partial
from itertools import chain, groupby, islice
from operator import itemgetter
from typing import NamedTuple

import orjson

from schemas.limits import FIELD_CHARACTERS
from schemas.meaning.meanings import Meanings
from schemas.read.warehouse.columns import KINDS, TYPE_OF
from schemas.read.warehouse.database import Connection
from schemas.read.warehouse.results import is_read
from schemas.read.warehouse.row import ROW, About, Row
from schemas.read.warehouse.typed import NOT_YET
from schemas.records.sent import Coding

FETCHED = 4096
MOST_TOGETHER = 200
DAMAGED = "its cells are shifted or missing: quote any separator in text"
UNDECODED = "it is not UTF-8: set tables.encoding, or save it as CSV UTF-8"
RESULT = "facility, code, label, system"


class Unread(NamedTuple):
    """A kind of result that was left out."""

    code: str
    label: str
    rows: int
    is_unmapped: bool
    """It is not ignored on purpose, nor a blood pressure with no position."""


def _standing(table: str, name: str = "id") -> str:
    """Of the rows with one id and the same `known_at`, or none, the last stands: nothing dates the correction."""
    apart = f"CASE WHEN {name} = '' OR problem IS NOT NULL THEN n END, CASE WHEN NOT assumed THEN known_at END"
    return f"(FROM {table} QUALIFY row_number() OVER (PARTITION BY patient, {name}, {apart} ORDER BY n DESC) = 1)"


def _ends(table: str, name: str, end: str, known: str) -> str:
    """Return the rows that end a stay or an order, and those that take back an end which an earlier version gave."""
    return f"""(
        SELECT * REPLACE (withdrawn OR {end} IS NULL AS withdrawn, {known} AS known_at),
            coalesce({end}, known_at) AS ended_at
        FROM {_standing(table, name)} AS versions WHERE problem IS NULL
        WINDOW w AS (PARTITION BY patient, {name}, CASE WHEN {name} = '' THEN n END ORDER BY versions.known_at, n)
        QUALIFY count({end}) OVER w > 0 AND coalesce(lead(versions.known_at) OVER w > {known}, true)
    )"""


PATIENT = "patient name birth_date sex race"
ENDED = "patient facility stay withdrawn known_at assumed"
WITH_EACH_STAY = """patients JOIN (
    SELECT patient, min(known_at) AS known_at FROM stays WHERE problem IS NULL GROUP BY patient, stay
    UNION SELECT patient, min(known_at) FROM moves WHERE problem IS NULL GROUP BY patient, stay
) USING (patient) WHERE problem IS NULL"""
DEATHS = """(
    SELECT patient, patients.n, patients.problem, died_at, greatest(died_at, max(discharge_known_at)) AS known_at
    FROM patients LEFT JOIN (
        SELECT patient AS whose, admitted_at, discharged_at, discharge_known_at FROM stays WHERE problem IS NULL
    ) ON patient = whose AND discharged_at > died_at
        AND CASE WHEN admitted_at < died_at THEN discharged_at ELSE admitted_at END <= died_at + INTERVAL 1 DAY
    WHERE died_at IS NOT NULL AND patients.problem IS NULL GROUP BY patient, patients.n, patients.problem, died_at
)"""
"""A death comes with a discharge that soon follows it, as in ADT, or after the stay that an organ donor is given."""
RESUMED = """(
    SELECT DISTINCT patient, outer_stay.stay, outer_stay.n, outer_stay.problem,
        inner_stay.discharged_at AS happened_at, inner_stay.discharge_known_at AS known_at
    FROM stays AS outer_stay JOIN stays AS inner_stay USING (patient)
    WHERE outer_stay.admitted_at < inner_stay.admitted_at AND inner_stay.discharged_at < outer_stay.discharged_at
        AND outer_stay.stay <> inner_stay.stay AND coalesce(outer_stay.problem, inner_stay.problem) IS NULL
)"""
"""The engine ends a stay when another begins. One that outlasts the other is heard of again when that one ends."""
STOPS = _ends("orders", "id", "stopped_at", "stop_known_at")
DISCHARGES = _ends("stays", "stay", "discharged_at", "discharge_known_at")
DOSES = f"""(
    SELECT * EXCLUDE (is_idle) FROM doses LEFT JOIN idle_drugs USING ({RESULT})
    QUALIFY is_idle IS NULL OR problem IS NOT NULL
        OR id <> '' AND NOT bool_and(is_idle IS NOT NULL) OVER (PARTITION BY patient, id)
)"""
"""A dose of an idle drug is kept only if it corrects another."""
RESULTS = f"(FROM observations SEMI JOIN wanted USING ({RESULT}))"
VALUE = r"CASE WHEN value = '' AND number IS NOT NULL THEN regexp_replace(number::VARCHAR, '\.0$', '') ELSE value END"
IS_KNOWN = f"WHERE problem IS DISTINCT FROM '{NOT_YET}'"


class Source(NamedTuple):
    about: About
    kind: str
    rows: str
    own: dict[str, str] = {}
    """These fields of the message are not simply the column of that name."""
    columns: str = ""
    """Where these are named, the kind's others are left out, since they were not yet known."""


SOURCES = [
    Source("patient", "patients", WITH_EACH_STAY, {"happened_at": "known_at"}, f"{PATIENT} known_at doubt"),
    Source("patient", "patients", "patients WHERE problem IS NOT NULL", columns=f"{PATIENT} problem"),
    Source("admission", "stays", _standing("stays", "stay"), {"happened_at": "admitted_at", "died": "NULL"}),
    Source("move", "moves", _standing("moves"), {"day": "day"}),
    Source("stop", "orders", STOPS, {"happened_at": "ended_at", "day": "happened_at"}, f"{ENDED} id code label"),
    Source("order", "orders", _standing("orders")),
    Source("dose", "doses", _standing(DOSES), {"day": "day"}),
    Source("observation", "observations", _standing(RESULTS), {"value": VALUE, "day": "day"}),
    Source("fall", "falls", _standing("falls"), {"day": "day"}),
    Source("note", "notes", _standing("notes")),
    Source("discharge", "stays", DISCHARGES, {"happened_at": "ended_at"}, f"{ENDED} died"),
    Source("move", "stays", RESUMED, columns="patient stay happened_at known_at"),
    Source("death", "patients", DEATHS, {"happened_at": "died_at"}, "patient known_at"),
    Source("diagnosis", "diagnoses", f"{_standing('diagnoses')} {IS_KNOWN}"),
    Source("procedure", "procedures", f"{_standing('procedures')} {IS_KNOWN}"),
]
"""Rows that became known together go in this order. A patient's details come with each stay, as they do in ADT."""
LAST_TOGETHER = [source.about for source in SOURCES].index("fall")
"""Each later source, such as a discharge, has a message of its own."""
ALONE = {"note": "true", "admission": "count(*) OVER (PARTITION BY patient, known_at) > 1"}
"""A note may be large, and of two stays that began in one message only one would be scored."""
LINES = f"""
    SELECT '', NULL, 0, parse_filename(file), line, true, encode(to_json({{
        'type': '{ROW}', 'about': 'line',
        'problem': parse_filename(file) || ': ' || CASE WHEN undecoded THEN '{UNDECODED}' ELSE '{DAMAGED}' END
    }})::VARCHAR) FROM damaged
"""


def _select(source: Source, rank: int, simulated: bool) -> str:
    names = source.columns.split() or [*KINDS[source.kind].columns, "problem", "doubt", "assumed"]
    fields = {("patient_class" if name == "class" else name): name for name in names} | source.own
    cells = [f"'type': '{ROW}'", f"'about': '{source.about}'", *(["'simulated': true"] if simulated else [])]
    for field, value in fields.items():
        kind = "time" if field == "day" else TYPE_OF.get(field)
        if kind == "time":
            value = f"strftime({value}, '%Y-%m-%dT%H:%M:%S.%fZ')"
        elif field in ("patient_class", "code") or (kind in ("text", "answer") and field != "text"):
            value = f"left({value}, {FIELD_CHARACTERS})"
        if field in Row.__struct_fields__:
            cells.append(f"'{field}': {value}")
    return f"""
        SELECT patient, {fields.get("known_at", "NULL")} AS known_at, {rank} AS rank, '{source.kind}' AS kind, n,
            problem IS NOT NULL OR {ALONE.get(source.about, "false")} AS alone,
            encode(to_json({{{", ".join(cells)}}})::VARCHAR) AS raw
        FROM {source.rows}
    """


def choose_results(connection: Connection, meanings: Meanings) -> list[Unread]:
    """Make the table `wanted`, of the kinds of result that the code tables read, and return the others."""
    connection.execute(
        f"CREATE TEMP TABLE results AS SELECT row_number() OVER () AS n, * FROM (SELECT {RESULT}, count(*) AS rows, "
        "bool_or(position <> '') AS placed FROM observations GROUP BY ALL ORDER BY ALL)"
    )
    wanted, unread = [], []
    for n, facility, code, label, system, rows, placed in connection.execute("FROM results").fetchall():
        concept, codes = (Coding(code, label, system),), meanings.codebook(facility)
        if not (code or label) or is_read(concept, placed, codes):
            wanted.append(n)
        else:
            is_unmapped = not codes.measure(concept) and codes.question(concept).pressure_side is None
            unread.append(Unread(code, label, rows, is_unmapped))
    _keep(connection, "wanted", "FROM results", wanted)
    return unread


def _choose_drugs(connection: Connection, meanings: Meanings, for_training: bool) -> None:
    """Make the table `idle_drugs`. A model learns nothing from the doses of a drug that is known, and in no class."""
    given = f"SELECT DISTINCT {RESULT} FROM doses WHERE {for_training} ORDER BY ALL"
    connection.execute(f"CREATE TEMP TABLE drugs AS SELECT row_number() OVER () AS n, * FROM ({given})")
    idle = []
    for n, facility, *coding in connection.execute("FROM drugs").fetchall():
        drug = meanings.codebook(facility).drug((Coding(*coding),))
        if not (drug.classes or drug.unread or drug.suspects):
            idle.append(n)
    _keep(connection, "idle_drugs", f"SELECT {RESULT}, true AS is_idle FROM drugs", idle)


def _keep(connection: Connection, table: str, rows: str, numbers: list[int]) -> None:
    """DuckDB takes a long list far sooner as JSON."""
    chosen = """SELECT unnest(from_json(?, '["BIGINT"]'))"""
    connection.execute(f"CREATE TEMP TABLE {table} AS {rows} WHERE n IN ({chosen})", [orjson.dumps(numbers).decode()])


def messages_in(
    connection: Connection, meanings: Meanings, *, for_training: bool = False
) -> Iterator[list[tuple[bytes, str]]]:
    """Yield the rows of each patient and moment, each with where it is from. `choose_results` comes first.

    They go together, as the results of one message do, so that no total is made of old and new items. Training
    takes one patient after another.
    """
    _choose_drugs(connection, meanings, for_training)
    simulated = bool(meanings.site.tables and meanings.site.tables.simulated)
    rows = " UNION ALL ".join([*(_select(source, rank, simulated) for rank, source in enumerate(SOURCES)), LINES])
    order = "patient, known_at NULLS FIRST" if for_training else "known_at NULLS FIRST, patient"
    moment = f"hash(patient, known_at, greatest(rank, {LAST_TOGETHER}), CASE WHEN alone THEN n END)"
    connection.execute(f"SELECT raw, 'tables#' || kind || ':' || n, {moment} FROM ({rows}) ORDER BY {order}, rank, n")
    fetched = chain.from_iterable(iter(partial(connection.fetchmany, FETCHED), []))
    for _, together in groupby(fetched, itemgetter(2)):
        while some := [row[:2] for row in islice(together, MOST_TOGETHER)]:
            yield some
