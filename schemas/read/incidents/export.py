"""Reads one export: its incidents, the rows that cannot be used, and the latest time that it shows."""

from collections import defaultdict
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import NamedTuple

from schemas.errors import UserError
from schemas.read.incidents.columns import REQUIRED, field_of, headings_of, named_by
from schemas.read.incidents.dates import orders_that_fit
from schemas.read.incidents.faults import CAUSES, UnusableRow
from schemas.read.incidents.rows import DATE_COLUMNS, Incident, RowReader
from schemas.read.incidents.words import noticed_in
from schemas.read.tables import MissingColumns, Row, Table, folded, read_table
from schemas.read.times import DAY, MONTH
from schemas.records.events import END_OF_TIME, UNDATED
from schemas.settings.incidents import DateOrder, Incidents
from schemas.settings.site import Site

ROWS_LISTED = 30
TOTALS = ("total", "totals", "subtotal", "grandtotal")
STRAY = timedelta(days=180)


class ExportError(UserError):
    pass


class Export(NamedTuple):
    file: Path
    incidents: list[Incident]
    unusable: list[tuple[Row, str]]
    made_after: datetime
    """The export cannot have been made before this. UNDATED if nothing in it says."""
    doubt: str
    """This says why it may hold falls though none was read, or is empty."""


def unread_columns(file: Path, site: Site) -> list[str]:
    """Return the headings of the export's columns that mean nothing to Fallwatch.

    This raises a UserError if it has no header.
    """
    return list(_table(file, site, site.incidents or Incidents()).unread)


def read_export(file: Path, site: Site, settings: Incidents, now: datetime, warn: Callable[[str], None]) -> Export:
    table = _table(file, site, settings)
    reader = RowReader(site, settings, _authority(site, settings, table), _date_order(file, table, settings.date_order))
    incidents, unusable, remarks = [], [], defaultdict(list)
    mentions: dict[str, list[int]] = defaultdict(list)
    for row in table.rows:
        if _is_no_incident(row):
            remarks["left out, as a heading, total or footnote"].append(row.number)
            continue
        try:
            incidents.append(incident := reader.read(row))
        except UnusableRow as error:
            unusable.append((row, error.args[0]))
            remarks[f"cannot be used, as {CAUSES[error.args[0]]}"].append(row.number)
            continue
        if incident.exclusion:
            remarks[f"left out ({incident.exclusion})"].append(row.number)
        elif incident.harm_unmapped:
            remarks["read with no harm level: add the word to [incidents.harm]"].append(row.number)
        for heading, said in row.noticed.items():
            if said == "fall" and incident.exclusion == "not a fall":
                mentions[heading].append(row.number)
            elif said != "fall" and incident.report and heading in table.unread:
                remark = f'read as a fall, though the unread column {heading!r} says "{said}": see [incidents.columns]'
                remarks[remark].append(row.number)
    rows = {row.number: row for row in table.rows}
    for n, fields in _stray_times(incidents, now).items():
        row = rows[incidents[n].row]
        remarks["read without a time of entry, change or export that is too far ahead"].append(row.number)
        incidents[n] = reader.read(row._replace(cells=row.cells | dict.fromkeys(fields, "")))
    for heading, numbers in mentions.items():
        remarks[f"left out, though the column {heading!r} mentions a fall"] = numbers
    falls = sum(incident.report is not None for incident in incidents)
    warn(
        f"{file}: fall reports: {falls:,}. Columns read: "
        + ", ".join(f"{k} = {v!r}" for k, v in table.headings.items())
    )
    if table.unread:
        warn(f"{file}: columns not read: {', '.join(map(repr, table.unread))}")
    for remark, numbers in remarks.items():
        warn(f"{file}: {listed(numbers)} {remark}")
    unknown = [incident.row for incident in incidents if incident.type_unknown]
    doubt = "" if falls else _doubt(bool(unusable), mentions, unknown)
    return Export(file, incidents, unusable, _made_after(incidents, now), doubt)


def _is_no_incident(row: Row) -> bool:
    is_total = not row.cells["date"] and any(folded(text) in TOTALS for text in row.cells.values())
    is_remark = not row.cells["record_number"] and sum(map(bool, row.cells.values())) <= 1
    return not row.fault and (is_total or is_remark)


def _doubt(has_unusable_rows: bool, mentions: dict[str, list[int]], unknown: list[int]) -> str:
    if mentions:
        places = "; ".join(f"{listed(numbers)} of column {heading!r}" for heading, numbers in mentions.items())
        return (
            f"no row was read as a fall, yet one is mentioned in {places}. If those are falls, name the column that "
            "says so as `type` in [incidents.columns], or add its word to [incidents.types]"
        )
    if unknown:
        return (
            f"no row was read as a fall, and the incident type of {listed(unknown)} is not a known word: add it to "
            "[incidents.types], as `fall` or `other`"
        )
    return "no fall in it could be used" if has_unusable_rows else ""


def _table(file: Path, site: Site, settings: Incidents) -> Table:
    try:
        return read_table(
            file,
            headings_of(settings),
            dict.fromkeys([*REQUIRED, *named_by(settings)]),
            settings.encoding or site.encoding,
            settings.sheet,
            field_of=partial(field_of, settings=settings),
            notice=noticed_in,
        )
    except MissingColumns as error:
        raise ExportError(
            f"{error} Give the export's own headings under [incidents.columns] in the site file."
        ) from None


def _authority(site: Site, settings: Incidents, table: Table) -> str:
    listed = site.identity.authorities
    authority = settings.authority or site.identity.default_authority or (listed[0] if len(listed) == 1 else "")
    if not authority and "authority" not in table.headings:
        raise ExportError(
            "Nothing says who issues the export's record numbers: set incidents.authority in the site file to the "
            "assigning authority of the same numbers in the feed. `fallwatch profile` lists the feed's authorities."
        )
    return authority


def _date_order(file: Path, table: Table, stated: DateOrder | None) -> DateOrder | None:
    """Return the site's, or the one that a date such as 13/02/2026 settles for the whole file."""
    settled: dict[DateOrder, str] = {stated: "incidents.date_order"} if stated else {}
    open_to_both = ""
    for row in table.rows:
        for field in DATE_COLUMNS:
            if orders := orders_that_fit(row.cells.get(field, "")):
                place = f"row {row.number} of column {table.headings[field]!r}"
                if len(orders) == 1:
                    settled.setdefault(orders.pop(), place)
                else:
                    open_to_both = open_to_both or place
    if len(settled) > 1:
        raise ExportError(
            f"{file}: dates are day first by {settled['day_first']}, and month first by {settled['month_first']}. "
            "Correct one of them, or export dates as 2026-02-01."
        )
    if open_to_both and not settled:
        raise ExportError(
            f"{file}: the date in {open_to_both} is ambiguous, as 01/02/2026 may be 1 February or January 2, and no "
            'row settles it. Set incidents.date_order in the site file to "day_first" or "month_first".'
        )
    return next(iter(settled), None)


def _latest_possible(incidents: list[Incident], now: datetime) -> datetime:
    """Nothing is entered in the future, unless every date has been moved there, as in data for research."""
    is_moved = len(incidents) > 1 and all(row.happened > now + DAY for row in incidents)
    return END_OF_TIME if is_moved else now + DAY


def _stray_times(incidents: list[Incident], now: datetime) -> dict[int, list[str]]:
    """Return each incident's columns whose time is in the future, or far beyond all that the file shows."""
    limit, strays = _latest_possible(incidents, now), defaultdict(list)
    shown = [time for row in incidents for time in (row.happened, row.updated, row.exported) if time <= limit]
    reach = max(shown, default=UNDATED)
    for n, row in enumerate(incidents):
        for field in DATE_COLUMNS[1:]:
            time = getattr(row, field)
            if time > limit or (reach > UNDATED and time - reach > STRAY):
                strays[n].append(field)
    return strays


def _made_after(incidents: list[Incident], now: datetime) -> datetime:
    """A date that is typed does not count if it is far beyond all the others."""
    limit = _latest_possible(incidents, now)
    entered = sorted(row.entered for row in incidents if row.entered > UNDATED)
    typed = sorted(row.happened for row in incidents if UNDATED < row.happened <= limit)
    if len(entered) > 1 and typed and entered[-1] - max(entered[-2], typed[-1]) > MONTH:
        entered.pop()
    if len(typed) > 1 and typed[-1] - typed[-2] > STRAY:
        typed.pop()
    logged = max([UNDATED, *entered, *(max(row.updated, row.exported) for row in incidents)])
    return logged if logged > UNDATED else max(typed, default=UNDATED)


def listed(numbers: list[int]) -> str:
    more = f" and {len(numbers) - ROWS_LISTED:,} more" if len(numbers) > ROWS_LISTED else ""
    return f"row{'s' if len(numbers) > 1 else ''} {', '.join(map(str, numbers[:ROWS_LISTED]))}{more}"
