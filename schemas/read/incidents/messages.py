"""Turns exports into Fallwatch events, with versions that let a correction stand in any order of delivery."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import accumulate, pairwise
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from schemas.read.incidents.export import Export, ExportError, listed, read_export
from schemas.read.incidents.faults import as_message
from schemas.read.incidents.rows import Incident, incident_id
from schemas.records.events import UNDATED, FallReport, ReportsComplete
from schemas.records.outputs import to_json
from schemas.settings.incidents import EXAMPLE, Incidents
from schemas.settings.site import Site

EPOCH = datetime(2000, 1, 1, tzinfo=UTC)
PUBLICATION_STEP = timedelta(milliseconds=50)
STEPS = 2**36  # more than a century of them
ONE_SAVING = timedelta(minutes=10)


class Standing(NamedTuple):
    """What the exports so far say of one incident."""

    version: int
    report: FallReport | None


def now() -> datetime:
    return datetime.now(UTC)


def _version(changed_at: datetime, published_at: datetime) -> int:
    """Orders by the minute in which the row changed, or else its file was saved, and then by when it was published.

    The order has to be in the version: files reach different partitions, and a corrected date can move `known_at` back.
    """
    minutes = (min(max(changed_at, EPOCH), published_at) - EPOCH) // timedelta(minutes=1)
    return minutes * STEPS + (published_at - EPOCH) // PUBLICATION_STEP


def changed_by(version: int, at: datetime) -> bool:
    """Return whether a report's version is from that minute or an earlier one."""
    return version // STEPS <= (at - EPOCH) // timedelta(minutes=1)


def messages_of(files: Sequence[Path], site: Site, warn: Callable[[str], None]) -> list[list[tuple[bytes, str]]]:
    """Return each export's messages, with where each is from.

    Exports are read together because only an earlier one shows which rows a later one lacks.
    """
    if files and site.incidents is None:
        raise ExportError(
            f"{files[0]} is a spreadsheet, and is read only as an export of fall incidents. Name a site file with "
            f"--site, and give it an [incidents] table like this one "
            f"(see docs/reference/incident-exports.md):\n\n{EXAMPLE}"
        )
    settings = site.incidents or Incidents()
    published_at = now()
    exports = [read_export(file, site, settings, published_at, warn) for file in dict.fromkeys(files)]
    exports = _oldest_first(exports)
    versions = Versions(exports, published_at)
    messages = []
    for export in exports:
        is_newest = export.made_after in (max(other.made_after for other in exports), UNDATED)
        complete = (is_newest and settings.complete_until) or export.made_after
        reports = versions.reports(export, max(complete, export.made_after), settings, warn)
        messages.append(
            [
                *((as_message(row, cause), f"{export.file}#{row.number}") for row, cause in export.unusable),
                *((to_json(report), f"{export.file}#{row}") for row, report in reports),
                *_completeness(export, complete, settings, warn),
            ]
        )
    return messages


def _oldest_first(exports: list[Export]) -> list[Export]:
    """Sort the exports by when they were saved, if none has a time of change, then by reach, and then as named.

    With no time of change, exports of the same incidents reach equally far: they can differ only by a corrected date.
    """

    def contents(export: Export) -> object:
        timed = _changed_at(export.incidents) > UNDATED
        return export.file if timed else frozenset(row.id for row in export.incidents)

    reach = {contents(export): export.made_after for export in sorted(exports, key=lambda export: export.made_after)}
    is_timed = any(_changed_at(export.incidents) > UNDATED for export in exports)
    saved = {} if is_timed else _savings(exports)
    return sorted(exports, key=lambda export: (saved.get(export.file, 0), reach[contents(export)]))


def _savings(exports: list[Export]) -> dict[Path, int]:
    """Number the occasions on which the files were saved. Those of a folder that was copied share one."""
    times = sorted((_saved_at(export), export.file) for export in exports)
    gaps = (later - earlier > ONE_SAVING for (earlier, _), (later, _) in pairwise(times))
    return dict(zip((file for _, file in times), accumulate(gaps, initial=0), strict=False))


def _saved_at(export: Export) -> datetime:
    return max(datetime.fromtimestamp(export.file.stat().st_mtime, UTC), export.made_after)


class Versions:
    """Gives versions to the reports of exports that are read together, oldest first."""

    def __init__(self, exports: list[Export], published_at: datetime) -> None:
        self._published_at = published_at
        self._all_timed = all(_changed_at(export.incidents) > UNDATED for export in exports if export.incidents)
        self._standing: dict[str, Standing] = {}
        self._reach = UNDATED
        self._saved_at = UNDATED
        """The exports so far were last saved at this time.

        A folder that was copied has its files' times in any order.
        """

    def reports(
        self, export: Export, as_of: datetime, settings: Incidents, warn: Callable[[str], None]
    ) -> list[tuple[int, FallReport]]:
        """Return the reports with their row numbers, in the order that they became known."""
        self._saved_at = max(self._saved_at, _saved_at(export))
        is_shorter = export.made_after < self._reach and not self._all_timed
        self._reach = max(self._reach, export.made_after)
        by_id = defaultdict(list)
        for incident in export.incidents:
            by_id[incident.id].append(incident)
        by_id.pop("", None)
        if settings.missing_rows == "withdraw":
            by_id |= {name: [] for name in _missing(export, self._standing)}
        reports, unordered, export_changed_at = [], [], _changed_at(export.incidents)
        for name, rows in by_id.items():
            last, before = _last_word(rows), self._standing.get(name, Standing(0, None))
            number, report = (last.row, last.report) if last else (0, None)
            changed_at = _changed_at(rows) if _changed_at(rows) > UNDATED else export_changed_at
            version = _version(changed_at if self._all_timed else self._saved_at, self._published_at)
            if version // STEPS < before.version // STEPS:
                continue
            if last and before.version and report != before.report and (is_shorter or version <= before.version):
                unordered.append(number)
            if version <= before.version:
                version = before.version + (report != before.report)
            self._standing[name] = Standing(version, report)
            known_at = last.updated if last and last.updated > UNDATED else as_of
            said = [report] if report else []
            said += _withdrawals(name, rows, before.report, report, known_at)
            register = last.authority if last else ""
            if register and not said:  # an export that was published earlier may have named a patient
                said = [FallReport(patient="", id=name, at=known_at, known_at=known_at, withdrawn=True)]
            reports += [(number, replace(one, version=version, register=register)) for one in said]
        if unordered:
            warn(
                f"{export.file}: {listed(unordered)} taken to correct another export, though no time of change shows "
                "which is later. If the other is, publish or score it without this one"
            )
        return sorted(reports, key=lambda pair: (pair[1].known_at, pair[1].id))


def _changed_at(rows: list[Incident]) -> datetime:
    """When a report was entered says nothing of when it was corrected, so that does not count."""
    return max((max(row.updated, row.exported) for row in rows), default=UNDATED)


def _withdrawals(
    name: str, rows: list[Incident], before: FallReport | None, report: FallReport | None, known_at: datetime
) -> list[FallReport]:
    """Return one for each patient whom the incident has named, but for the one whose fall it now is."""
    named = {row.patient for row in rows} | {before.patient if before else ""}
    return [
        FallReport(patient=patient, id=name, at=before.at if before else known_at, known_at=known_at, withdrawn=True)
        for patient in sorted(named - {"", report.patient if report else ""})
    ]


def _last_word(rows: list[Incident]) -> Incident | None:
    """Return the newest of one incident's rows. A row about someone else involved says nothing of the patient."""
    patients = {row.patient for row in rows if row.report}

    def rank(row: Incident) -> tuple[object, ...]:
        return row.updated, row.exclusion != "not a patient" or row.patient in patients, row.entered, row.row

    return max(rows, key=rank, default=None)


def _missing(export: Export, standing: dict[str, Standing]) -> list[str]:
    """Return earlier reports that are not in this export, though it reaches back to their date."""
    first = min((row.report.at for row in export.incidents if row.report), default=None)
    present = {row.id for row in export.incidents} | {incident_id(row) for row, _ in export.unusable}
    if first is None or "" in {incident_id(row) for row, _ in export.unusable}:
        return []
    return [name for name, (_, old) in standing.items() if old and name not in present and old.at >= first]


def _completeness(
    export: Export, complete: datetime, settings: Incidents, warn: Callable[[str], None]
) -> Iterator[tuple[bytes, str]]:
    if export.doubt:
        warn(f"{export.file}: not taken as complete, as {export.doubt}")
    elif complete == UNDATED:
        empty = "" if export.incidents else "it has no incidents, and "
        warn(f"{export.file}: {empty}nothing in it says how far it is complete: give --complete-until")
    else:
        until = complete.astimezone(UTC) - timedelta(hours=settings.posting_hours)
        warn(f"{export.file}: taken as complete until {until:%Y-%m-%dT%H:%M:%SZ}")
        yield to_json(ReportsComplete(until)), f"{export.file}#end"
