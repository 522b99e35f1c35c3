"""SQL that gives a query's column the type that Fallwatch needs, and says where a cell cannot have it."""

import re
from typing import NamedTuple

from schemas.read.warehouse.columns import Type
from schemas.read.warehouse.database import literal
from schemas.settings.incidents import DateOrder

INTEGER = re.compile(r"U?(TINY|SMALL|BIG|HUGE)INT|U?INTEGER|DECIMAL\(\d+, ?0\)")
FRACTIONAL = re.compile(r"FLOAT|DOUBLE|DECIMAL.*")
TEXT = re.compile(r"VARCHAR|ENUM.*|UUID|\"?NULL\"?")
NOTHING = "('', 'null', 'na', 'n/a', 'nan', 'nat', 'none', '-')"
"""This is what people and programs write where they have no time, number or flag."""
ISO = r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?)?"
OFFSET = r"(:\d\d(?:\.\d+)?) ?(Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)$"
CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%n", " %I:%M %p", " %I:%M:%S %p", " %I:%M%p")
PLAIN_DATES = ("%Y/%m/%d", "%d/%b/%Y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d%b%Y")
ORDERED_DATES = {"day_first": "%d/%m/%Y", "month_first": "%m/%d/%Y"}
REMEDIES: dict[Type, str] = {
    "id": "is not an identifier. A spreadsheet may have rounded it, as in 1.2E+11: export it as text",
    "text": "is not text: cast it to VARCHAR",
    "answer": "is neither text nor a number: cast it to VARCHAR",
    "number": "is not a number: give one, with no separator of thousands",
    "flag": "is neither yes nor no: give a comparison, such as flag = 'Y'",
    "time": "is not a time from 1902 to 2249: write it like 2026-03-02 14:00, set tables.date_order for dates like "
    "02/03/2026, or use strptime in the query",
    "date": "is not a date: write it like 1950-03-02 or 1950, or set tables.date_order for dates like 02/03/1950",
}
EMPTY: dict[Type, str] = {
    "id": "''",
    "text": "''",
    "answer": "''",
    "date": "''",
    "number": "NULL::DOUBLE",
    "flag": "NULL::BOOLEAN",
    "time": "NULL::TIMESTAMP",
}


class Cast(NamedTuple):
    value: str
    is_given: str = "false"
    """Where this holds and the value is null, the cell cannot be read."""
    beside: str = ""
    """For a time, this says whether only its day is given. For an answer, it is the answer as a number."""


def macros(zone: str, order: DateOrder | None) -> str:
    """Return the SQL that defines how text is read as a time. A site's queries may use `local_time` too.

    DuckDB's own cast is used only for plain ISO 8601, since it drops an offset or a PM without a word. A clock time
    that occurs twice is the later of the two.
    """
    dates = [*PLAIN_DATES, *([ORDERED_DATES[order]] if order else [])]
    short = [date.replace("%Y", "%y") for date in dates if not date.startswith("%Y")]
    formats = [date + clock for date in (*short, *dates) for clock in CLOCKS]
    compact = "CASE length(t) WHEN 8 THEN t || '000000' WHEN 12 THEN t || '00' WHEN 14 THEN t END"
    return rf"""
        CREATE MACRO tidied_time(t) AS regexp_replace(regexp_replace(regexp_replace(trim(t), '[\s\pZ,]+', ' ', 'g'),
            '^(\w+)[-.](\w+)[-.](\d+)', '\1/\2/\3'), '^([^\s:]*\d)[T:](\d\d?:\d\d)', '\1 \2');
        CREATE MACRO clock_time(t) AS CASE
            WHEN regexp_full_match(t, '{ISO}') THEN TRY_CAST(t AS TIMESTAMP)
            WHEN regexp_full_match(t, '\d+') THEN try_strptime({compact}, '%Y%m%d%H%M%S')
            WHEN regexp_matches(t, '^\s*\d\d?[-/.]\d\d?[-/.]') AND {order is None} THEN NULL
            ELSE try_strptime(tidied_time(t), [{", ".join(map(literal, formats))}])::TIMESTAMP END;
        CREATE MACRO offset_minutes(t) AS CASE WHEN t[1] NOT IN ('+', '-') THEN 0 ELSE
            (t[1] || '1')::INT * (t[2:3]::INT * 60 + CASE WHEN length(t) > 3 THEN t[-2:]::INT ELSE 0 END) END;
        CREATE MACRO in_utc(t, z) AS CASE WHEN z = 'UTC' THEN t ELSE timezone(z, t)::TIMESTAMP END;
        CREATE MACRO utc_time(t, z) AS CASE
            WHEN regexp_full_match(t, '{ISO}') THEN in_utc(TRY_CAST(t AS TIMESTAMP), z)
            WHEN regexp_matches(trim(t), '{OFFSET}') THEN clock_time(regexp_replace(trim(t), '{OFFSET}', '\1'))
                - to_minutes(offset_minutes(regexp_extract(trim(t), '{OFFSET}', 2)))
            ELSE in_utc(clock_time(trim(t)), z) END;
        CREATE MACRO local_time(t) AS timezone({literal(zone)}, utc_time(t::VARCHAR, {literal(zone)})::TIMESTAMPTZ);
        CREATE MACRO day_end(t, is_day) AS CASE WHEN is_day THEN t + INTERVAL 86399 SECOND ELSE t END;
    """


def cast_of(cell: str, wanted: Type, found: str, zone: str) -> Cast | None:
    """Return nothing if no value of the type that was found can be what is wanted. `zone` is SQL for its name."""
    is_text, is_integer = bool(TEXT.fullmatch(found)), bool(INTEGER.fullmatch(found))
    is_number = is_integer or bool(FRACTIONAL.fullmatch(found))
    text = f"{cell}::VARCHAR"
    trimmed = f"trim({text})" if is_text else text
    filled = f"lower({trimmed}) NOT IN {NOTHING}"
    match wanted:
        case "id" if is_integer:
            return Cast(text)
        case "id" if is_number:  # pandas makes a column of integers fractional if one is missing
            exact = f"abs({cell}) < {2**24 if found == 'FLOAT' else 2**53} AND {cell} = trunc({cell})"
            return Cast(f"CASE WHEN {exact} THEN {cell}::BIGINT::VARCHAR END", filled)
        case "id" if is_text:
            return Cast(trimmed)
        case "text" if is_text or is_number or found == "BOOLEAN":
            return Cast(trimmed)
        case "answer" if is_number:  # through text, so that a FLOAT's 4.1 stays 4.1
            return Cast("''", beside=_finite(f"{text if found == 'FLOAT' else cell}::DOUBLE"))
        case "answer" if is_text or found == "BOOLEAN":
            return Cast(trimmed, beside=_number(trimmed))
        case "number" if is_text or is_number:
            return Cast(_number(trimmed), filled)
        case "flag" if is_text or is_number or found == "BOOLEAN":
            yes, no = "('true', 't', 'yes', 'y', '1', '1.0')", "('false', 'f', 'no', 'n', '0', '0.0')"
            return Cast(
                f"CASE WHEN lower({trimmed}) IN {yes} THEN true WHEN lower({trimmed}) IN {no} THEN false END", filled
            )
        case "time" if is_text:
            return Cast(
                f"utc_time({text}, {zone})",
                filled,
                f"NOT contains({text}, ':') AND NOT regexp_matches({text}, '\\d{{12}}')",
            )
        case "time" if found == "TIMESTAMP WITH TIME ZONE":
            return Cast(f"{cell}::TIMESTAMP", beside="false")
        case "time" if found.startswith("TIMESTAMP") or found == "DATE":
            return Cast(f"in_utc({cell}::TIMESTAMP, {zone})", beside=str(found == "DATE"))
        case "date" if is_text or is_number:
            return Cast(_date(trimmed), filled)
        case "date" if found.startswith("TIMESTAMP") or found == "DATE":
            return Cast(f"strftime({cell}, '%Y-%m-%d')")
    return None


def is_midnight(time: str, zone: str) -> str:
    """Return SQL that says whether a time in UTC is the start of a day in the zone."""
    return f"timezone({zone}, ({time})::TIMESTAMPTZ)::TIME = TIME '00:00'"


def as_identifier(text: str) -> str:
    """Undo what a spreadsheet does to a record number (700101.0), and what is done to stop it (="007")."""
    return (
        f"CASE WHEN NOT regexp_matches({text}, '[.,=+#'' \N{NO-BREAK SPACE}]') THEN {text} "
        rf"WHEN regexp_full_match({text}, '\d([.,]\d+)?[eE]\+\d+|#\D*(/0!?)?') THEN NULL "
        rf"WHEN regexp_full_match({text}, '\d{{1,3}}([,\pZ]\d{{3}})+') THEN regexp_replace({text}, '\D', '', 'g') "
        rf"""ELSE regexp_replace({text}, '^(?:="(.*)"|''(\d+)|(\d+)[.,]00?)$', '\1\2\3') END"""
    )


def _finite(number: str) -> str:
    return f"CASE WHEN isfinite({number}) THEN {number} END"


def _number(text: str) -> str:
    """A comma is a decimal point unless three digits follow it, when it could be either."""
    with_comma = (
        rf"CASE WHEN NOT regexp_matches({text}, ',\d{{3}}$') THEN TRY_CAST(replace({text}, ',', '.') AS DOUBLE) END"
    )
    return _finite(f"CASE WHEN contains({text}, ',') THEN {with_comma} ELSE TRY_CAST({text} AS DOUBLE) END")


def _date(text: str) -> str:
    """A year of two digits is refused, since nothing says which century a patient was born in."""
    return (
        rf"CASE WHEN regexp_full_match({text}, '\d{{4}}(-\d\d|\.0)?') THEN replace({text}, '.0', '') "
        rf"WHEN regexp_matches({text}, '\d{{4}}') THEN "
        rf"strftime(clock_time(regexp_replace({text}, '{OFFSET}', '\1')), '%Y-%m-%d') END"
    )
