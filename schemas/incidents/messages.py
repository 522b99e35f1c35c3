"""Turns exports into Fallwatch events, so that a later export's version of a row wins in any order of arrival."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

from msgspec.structs import replace

from schemas.events import UNDATED, FallReport, ReportsComplete
from schemas.incidents.export import Export, ExportError, read_export
from schemas.incidents.faults import as_message
from schemas.incidents.rows import Incident, incident_id
from schemas.incidents.settings import EXAMPLE, Incidents
from schemas.outputs import to_json
from schemas.site import Site

# A version counts seconds. Between exports that show the same second, a withdrawal wins, and then the later file name.
SECOND = 1000
WITHDRAWAL = 500

Standing = dict[str, FallReport]
"""By incident id, the reports that the exports so far leave in force."""


def messages_of(files: Sequence[Path], site: Site, warn: Callable[[str], None]) -> list[list[tuple[bytes, str]]]:
    """Each export's messages, with where each is from.

    Exports are read together because a report is filed under its patient: when a later row names someone else or no
    one, only the earlier export says whose report to withdraw.
    """
    if files and site.incidents is None:
        raise ExportError(
            f"{files[0]} is a spreadsheet, and is read only as an export of fall incidents. Name a site file with "
            f"--site, and give it an [incidents] table like this one (see docs/incident-exports.md):\n\n{EXAMPLE}"
        )
    settings = site.incidents or Incidents()
    exports = [read_export(file, site, settings, warn) for file in sorted(set(files))]
    exports.sort(key=lambda export: export.made_after)
    standing: Standing = {}
    messages = []
    for n, export in enumerate(exports):
        is_newest = export.made_after in (exports[-1].made_after, UNDATED)
        complete = (is_newest and settings.complete_until) or export.made_after
        as_of, ties = max(complete, export.made_after), sum(e.made_after == export.made_after for e in exports[:n])
        reports = _reports(export, as_of, min(ties, WITHDRAWAL - 1), standing, settings, warn)
        messages.append(
            [
                *((as_message(row, cause), f"{export.file}#{row.number}") for row, cause in export.unusable),
                *((to_json(report), f"{export.file}#{row}") for row, report in reports),
                *_completeness(export, complete, settings, warn),
            ]
        )
    return messages


def _reports(
    export: Export, as_of: datetime, ties: int, standing: Standing, settings: Incidents, warn: Callable[[str], None]
) -> list[tuple[int, FallReport]]:
    """With their row numbers, in the order that they became known."""
    version = int((as_of - UNDATED).total_seconds()) * SECOND + ties
    by_id = defaultdict(list)
    for incident in export.incidents:
        by_id[incident.id].append(incident)
    by_id.pop("", None)
    if settings.missing_rows == "withdraw":
        by_id |= {name: [] for name in _missing(export, standing)}
    reports = []
    for name, rows in by_id.items():
        last, before = _last_word(rows), standing.pop(name, None)
        number, report = (last.row, last.report) if last else (0, None)
        if report:
            standing[name] = report = replace(report, version=version)
            reports.append((number, report))
        if before and before.version // SECOND == version // SECOND and replace(before, version=version) != report:
            warn(f"{export.file}: row {number} differs in another export, and no time in them shows which is later")
        known_at = last.updated if last and last.updated > UNDATED else as_of
        named = {row.patient for row in rows} | {before.patient if before else ""}
        for patient in sorted(named - {"", report.patient if report else ""}):
            at = before.at if before else known_at
            withdrawn = FallReport(patient=patient, id=name, at=at, known_at=known_at, withdrawn=True)
            reports.append((number, replace(withdrawn, version=version + WITHDRAWAL)))
    return sorted(reports, key=lambda pair: (pair[1].known_at, pair[1].id))


def _last_word(rows: list[Incident]) -> Incident | None:
    """Of one incident's rows, the newest. A row about someone else who was involved says nothing of the patient."""
    patients = {row.patient for row in rows if row.report}

    def rank(row: Incident) -> tuple[object, ...]:
        return row.updated, row.exclusion != "not a patient" or row.patient in patients, row.entered, row.row

    return max(rows, key=rank, default=None)


def _missing(export: Export, standing: Standing) -> list[str]:
    """Earlier reports that are not in this export, though it reaches back to their date."""
    first = min((row.report.at for row in export.incidents if row.report), default=None)
    present = {row.id for row in export.incidents} | {incident_id(row) for row, _ in export.unusable}
    if first is None or "" in {incident_id(row) for row, _ in export.unusable}:
        return []
    return [name for name, old in standing.items() if name not in present and old.at >= first]


def _completeness(
    export: Export, complete: datetime, settings: Incidents, warn: Callable[[str], None]
) -> Iterator[tuple[bytes, str]]:
    if export.unusable and not any(row.report for row in export.incidents):
        warn(f"{export.file}: no fall in it could be used, so it is not taken as complete")
    elif complete == UNDATED:
        warn(f"{export.file}: nothing in it says how far it is complete: give --complete-until")
    else:
        until = complete.astimezone(UTC) - timedelta(hours=settings.posting_hours)
        warn(f"{export.file}: taken as complete until {until:%Y-%m-%dT%H:%M:%SZ}")
        yield to_json(ReportsComplete(until)), f"{export.file}#end"
