"""Wraps one of the site file's queries in SQL that types its columns, and says when each row became known."""

import difflib
from typing import NamedTuple

from schemas.read.warehouse.casts import EMPTY, REMEDIES, Cast, as_identifier, cast_of, is_midnight
from schemas.read.warehouse.columns import ENTERED_LATER, KINDS, WarehouseError
from schemas.read.warehouse.database import literal, quoted
from schemas.settings.site import Site
from schemas.settings.tables import Tables

NUMBERED = ("patient", "stay", "id", "order_id")
EARLIEST, LATEST = "TIMESTAMP '1902-01-01'", "TIMESTAMP '2250-01-01'"
OPEN_ENDED = ("discharged_at", "discharge_known_at", "died_at", "ends_at", "stopped_at", "stop_known_at", "known_at")
"""In these, a placeholder such as 1900-01-01 or 9999-12-31 means that there is no time."""
LESSER = (
    "birth_date",
    "amount",
    "per_day",
    "harm_score",
    "assisted",
    "as_needed",
    "from_home",
    "once",
    "resolved",
    "died",
)
"""A row still counts if one of these cannot be read, since a fall or a sedative matters more than its details."""
BACKWARDS = "`discharged_at` is before `admitted_at`, so the stay ends as it begins"
NOT_YET = "the stay has not ended, and with no known_at they are not yet known"

# Each time has a second column, whose name ends in _end. That is the end of the day where only a day was given.
KNOWN = "coalesce(known_at_end, happened_at_end)"
CHARTED = {
    "happened_at": f"greatest(happened_at, least(happened_at_end, {KNOWN}))",
    # A row that was entered a little ahead is known when it happened. One far ahead is for the reader to correct.
    "known_at": f"greatest({KNOWN}, CASE WHEN happened_at < {KNOWN} + INTERVAL 1 DAY THEN happened_at END)",
    "day": "CASE WHEN happened_at < happened_at_end THEN happened_at END",
}
CODED_KNOWN = "coalesce(known_at_end, CASE WHEN stay_found THEN stay_ended_at ELSE happened_at_end END)"
CODED = {"happened_at": f"coalesce(happened_at, {CODED_KNOWN})", "known_at": CODED_KNOWN}
TIMES = {
    "patients": {"died_at": "died_at_end"},
    "stays": {
        "known_at": "greatest(known_at_end, admitted_at_end)",
        "discharged_at": "CASE WHEN discharged_at_end < admitted_at THEN admitted_at ELSE discharged_at_end END",
        "doubt": f"CASE WHEN discharged_at_end < admitted_at THEN '{BACKWARDS}' ELSE doubt END",
        "discharge_known_at": "greatest(discharge_known_at_end, discharged_at_end, known_at_end, admitted_at_end)",
    },
    "orders": {
        "happened_at": f"coalesce(happened_at, {KNOWN})",
        "known_at": KNOWN,
        "ends_at": "ends_at_end",
        "stopped_at": "stopped_at_end",
        "stop_known_at": f"greatest(stop_known_at_end, stopped_at_end, {KNOWN})",
    },
    "diagnoses": CODED,
    "procedures": CODED,
    "falls": CHARTED | {"happened_at": "happened_at"},
}
"""Each kind's times follow from those that its query gave. Any other kind's are CHARTED."""

# The stay that a row names, or failing that the last to end of those that it happened in.
STAY_ENDS = """
    SELECT cells.*, stay_found, stay_ended_at FROM cells LEFT JOIN (
        SELECT n, true AS stay_found, CASE WHEN bool_and(ended_at IS NOT NULL) THEN max(ended_at) END AS stay_ended_at
        FROM cells JOIN (
            SELECT patient, stay, min(admitted_at) AS admitted_at,
                last(CASE WHEN discharged_at IS NOT NULL THEN discharge_known_at END ORDER BY n) AS ended_at
            FROM staged.stays WHERE problem IS NULL GROUP BY ALL
        ) AS ends ON cells.patient = ends.patient
        WHERE cells.stay = ends.stay OR (cells.stay = '' AND admitted_at - INTERVAL 1 DAY <= happened_at
            AND happened_at <= coalesce(ended_at, happened_at))
        GROUP BY n
    ) USING (n)
"""


class Quirks(NamedTuple):
    """These show only once a query has run, so one that has any is run again."""

    dates: tuple[str, ...] = ()
    """In these columns, as in a death, midnight means that there is no time."""
    dated_corrections: bool = False
    """Some rows have no `known_at` though their corrections do. They are not delayed, or they would undo those."""


NO_QUIRKS = Quirks()


def version_of(kind: str) -> str:
    """Return SQL that the versions of one row have in common."""
    about = "code, label, " if "code" in KINDS[kind].columns else ""
    return f"hash(patient, id, CASE WHEN id = '' THEN hash({about}happened_at) END)"


def typed_query(
    kind: str, view: str, found: dict[str, str], place: str, site: Site, settings: Tables, quirks: Quirks = NO_QUIRKS
) -> str:
    """`found` has the type of each of the view's columns. The result has every column of the kind, and these:

    `n` numbers the rows, `problem` says why one cannot be used, and `doubt` which lesser cell cannot. `assumed` is true
    where it had no `known_at`, `day` is the start of the day where that is all that it gave, and `number` is an
    observation's value. `patient` is the patient's key, missing text is empty, and times are in UTC.
    """
    _check_names(kind, found, place, settings)
    columns = KINDS[kind].columns
    cells, problems, doubts, zone = [], list[str](), ["WHEN false THEN ''"], _zone(found, site, settings)
    for name, wanted in columns.items():
        cast = _cast(kind, name, found, place, zone)
        if wanted == "time":
            is_day = is_midnight(cast.value, zone) if name in (*quirks.dates, "died_at") else cast.beside
            cells.append(f"coalesce({is_day or 'false'}, false) AS {name}_day")
        elif wanted == "answer":
            cells.append(f"{cast.beside} AS number")
        cells.append(f"{cast.value} AS {name}")
        if name in found:
            is_bad = f"{name} IS NULL AND {cast.is_given}"
            if wanted == "time" and name not in OPEN_ENDED:
                is_bad += f" OR NOT ({name} >= {EARLIEST} AND {name} < {LATEST})"
            (doubts if name in LESSER else problems).append(
                f"WHEN {is_bad} THEN {literal(f'`{name}` {REMEDIES[wanted]}')}"
            )
    given = ", ".join(f"{quoted(name)} AS given_{name}" for name in found)
    is_filled = " OR ".join(f"given_{name} IS NOT NULL" for name in found)
    if found["patient"] == "VARCHAR":  # SQL Server underlines its headings
        is_filled = f"({is_filled}) AND prefix(given_patient, '--') IS NOT TRUE"
    tidied = [f"{_tidied(name, kind, site, settings)} AS {name}" for name in columns]
    times = [name for name, wanted in columns.items() if wanted == "time"]
    ends = [f"day_end({_tidied(name, kind, site, settings)}, {name}_day) AS {name}_end" for name in times]
    is_coded = TIMES.get(kind) is CODED
    return f"""
        WITH cells AS {"" if is_coded else "NOT"} MATERIALIZED (
            SELECT n, {", ".join([*tidied, *ends])}, {"number," if "value" in columns else ""}
                CASE {" ".join(problems)} END AS problem, CASE {" ".join(doubts)} END AS doubt
            FROM (
                SELECT *, {", ".join(cells)}
                FROM (SELECT row_number() OVER () AS n, {given} FROM {view}) WHERE {is_filled}
            )
        )
        SELECT * REPLACE (coalesce(problem, CASE {_missing(kind)} END) AS problem)
        FROM (SELECT {_results(kind, settings, quirks)} FROM ({STAY_ENDS if is_coded else "FROM cells"}) AS dated)
    """


def _check_names(kind: str, found: dict[str, str], place: str, settings: Tables) -> None:
    columns = KINDS[kind].columns
    for name in found:
        if name not in columns:
            close = difflib.get_close_matches(name, columns, n=1)
            remedy = f"Did you mean {close[0]}? " if close else ""
            raise WarehouseError(
                f"{place} gives a column {name}, which is not read. {remedy}"
                f"Leave it out, or name it with AS as one of: {', '.join(columns)}."
            )
    for required in KINDS[kind].required:
        if found.keys().isdisjoint(names := required.split(" or ")):
            raise WarehouseError(f"{place} gives no column {required}: add one to its SELECT, with AS {names[0]}.")
    if "authority" not in found and not settings.authority:
        raise WarehouseError(
            f"{place} does not say who issues its record numbers: set tables.authority, as in PID-3 of your messages, "
            "or give a column authority."
        )


def _cast(kind: str, name: str, found: dict[str, str], place: str, zone: str) -> Cast:
    wanted = KINDS[kind].columns[name]
    if name not in found:
        return Cast(EMPTY[wanted])
    if not (cast := cast_of(f"given_{name}", wanted, found[name], zone)):
        raise WarehouseError(f"{place}: the column {name}, of type {found[name]}, {REMEDIES[wanted]}.")
    if name in NUMBERED and found[name] == "VARCHAR":
        return Cast(as_identifier(cast.value), f"given_{name} IS NOT NULL")
    return cast


def _zone(found: dict[str, str], site: Site, settings: Tables) -> str:
    """A time with no offset is in its own hospital's zone, unless the whole warehouse keeps one."""
    zones = {name: own.timezone for name, own in site.facilities.items() if own.timezone}
    if settings.timezone or not zones or "facility" not in found:
        return literal(settings.timezone or site.timezone)
    cases = " ".join(f"WHEN {literal(name)} THEN {literal(zone)}" for name, zone in zones.items())
    return f"CASE trim(given_facility::VARCHAR) {cases} ELSE {literal(site.timezone)} END"


def _tidied(name: str, kind: str, site: Site, settings: Tables) -> str:
    wanted = KINDS[kind].columns[name]
    if name == "patient":
        return _key(site, settings)
    if name in OPEN_ENDED:
        is_epoch = f"{name} BETWEEN TIMESTAMP '1969-12-31' AND TIMESTAMP '1970-01-02'"
        return f"CASE WHEN {name} >= {EARLIEST} AND {name} < {LATEST} AND NOT {is_epoch} THEN {name} END"
    if name == "withdrawn":
        return "coalesce(withdrawn, false)"
    return f"coalesce({name}, '')" if EMPTY[wanted] == "''" else name


def _key(site: Site, settings: Tables) -> str:
    """This is the key that `patient_keys` gives. The reader checks with that whether the number may be used."""
    authority, number = f"coalesce(nullif(authority, ''), {literal(settings.authority)})", "patient"
    if aliases := site.identity.aliases:
        renamed = " ".join(f"WHEN {literal(old)} THEN {literal(new)}" for old, new in aliases.items())
        authority = f"CASE {authority} {renamed} ELSE {authority} END"
    if site.identity.strip_leading_zeros:
        number = "ltrim(patient, '0')"
    elif digits := settings.record_number_digits:
        is_short = rf"regexp_full_match(patient, '\d+') AND length(patient) < {digits}"
        number = f"CASE WHEN {is_short} THEN lpad(patient, {digits}, '0') ELSE patient END"
    return f"{authority} || '|' || coalesce({number}, '')"


def _results(kind: str, settings: Tables, quirks: Quirks) -> str:
    """DuckDB takes a name for the table's column before it takes it for one of these, so each sees what was given."""
    columns = KINDS[kind].columns
    results = {name: name for name in ("n", *columns, "problem", "doubt") if name != "authority"} | TIMES.get(
        kind, CHARTED
    )
    if kind in ENTERED_LATER and (minutes := round(60 * settings.delay_hours)):
        stated = f"max(known_at) OVER (PARTITION BY {version_of(kind)})" if quirks.dated_corrections else "known_at"
        results["known_at"] += f" + to_minutes(CASE WHEN {stated} IS NULL THEN {minutes} ELSE 0 END)"
    results |= {"assumed": "known_at IS NULL"} if "known_at" in columns else {}
    results |= {"number": "number"} if "value" in columns else {}
    if TIMES.get(kind) is CODED:
        results["problem"] = f"coalesce(problem, CASE WHEN stay_found AND {CODED_KNOWN} IS NULL THEN '{NOT_YET}' END)"
    return ", ".join(f"{value} AS {name}" for name, value in results.items())


def _missing(kind: str) -> str:
    """A row that withdraws another by its id need say no more."""
    checks = ["WHEN suffix(patient, '|') THEN '`patient` is empty'"]
    is_tombstone = "withdrawn AND id <> ''" if "id" in KINDS[kind].columns else "false"
    for required in KINDS[kind].required[1:]:
        names = required.split(" or ")
        if required not in ("value", "text"):
            is_empty = " AND ".join(f"{name} IS NULL" if name.endswith("_at") else f"{name} = ''" for name in names)
            checks.append(
                f"WHEN {is_empty} AND NOT ({is_tombstone}) THEN '`{required.replace(' or ', '` or `')}` is empty'"
            )
    if "known_at" in KINDS[kind].columns:
        checks.append("WHEN known_at IS NULL THEN 'there is no time, and no such stay of this patient'")
    return " ".join(checks)
