"""Who the history covers, and what it lacks."""

from collections import Counter
from datetime import UTC, datetime
from typing import Any

import numpy as np

from models.dataset.examples import Examples
from models.dataset.landmarks import Landmarks, judged_rows
from models.dataset.rows import Rows
from models.document.sections import Section, Table, number, percent
from models.features.labels import capitalised, label_of
from models.report.names import listed, reported_scales
from models.stats.cells import SMALLEST_CELL, in_words, is_small, pooled, rate, shown
from schemas.settings.site import Site
from schemas.settings.tables import Tables

USUAL_FALLS_PER_1000_DAYS = 3.56
COUNTS = {
    "messages": "Messages read",
    "dead_letters": "Messages that could not be read in full",
    "unmapped_codes": "Uses of a code that is not mapped (fallwatch profile lists them)",
    "patients_unnamed": "Patients with no record number, left out",
    "stays": "Stays",
    "stays_unseen": "Stays not known of while the patient was in a bed, left out",
    "stays_unended": "Stays with no discharge, followed for 14 days at most",
    "days_unreported": "Patient-days in stretches with no fall reports at all, left out",
    "falls_reported": "Falls reported or confirmed",
    "falls_confirmed": "Of those, falls that only a reviewer confirmed",
    "falls_unmatched": "Falls that match no stay, left out",
    "falls_out_of_bed": "Falls on leave, or before or after the time followed, left out",
}
FIELDS = ("age", "female", "service", "source")


def summary_of(examples: Examples) -> dict[str, Any]:
    """Describe the cohort in a few figures, for the bundle's manifest too."""
    rows = examples.rows
    first = datetime.fromtimestamp(rows["at"].min(), UTC) if len(rows) else examples.ends_at
    return {"from": f"{first:%Y-%m-%d}", "to": f"{examples.ends_at:%Y-%m-%d}"} | _size(rows, slice(None))


def _counts(rows: Rows, which: Any) -> tuple[int, int, int]:
    """Count the patients, the stays and the falls."""
    patients, stays = (len(np.unique(rows[column][which])) for column in ("patient", "stay"))
    return patients, stays, int(rows["ends_in_fall"][which].sum())


def has_few_unjudged(rows: Rows) -> bool:
    """Say whether all falls must be hidden, since taking away those that are judged would leave a small count."""
    judged = int(rows.fell[judged_rows(rows)].sum())
    return judged >= SMALLEST_CELL and is_small(rows["ends_in_fall"].sum() - judged)


def _size(rows: Rows, which: Any) -> dict[str, Any]:
    days = (rows["stop"][which] - rows["start"][which]).sum(dtype=float) / 24
    patients, stays, falls = map(shown, _counts(rows, which))
    if has_few_unjudged(rows):
        falls = None
    return {
        "patients": patients,
        "stays": stays,
        "patient_days": round(days),
        "falls": falls,
        "falls_per_1000_days": round(float(1000 * falls / days), 2) if falls is not None and days else None,
    }


def cohort_section(examples: Examples, at: Landmarks, site: Site) -> Section:
    rows, midnights, whole, counts = examples.rows, at.rows, summary_of(examples), examples.counts.copy()
    counts["falls_unmatched"] = counts["falls_reported"] - counts["falls_in_stays"]
    counts["falls_out_of_bed"] = counts["falls_in_stays"] - int(rows["ends_in_fall"].sum())
    hospitals, read = _by_hospital(rows), _shown_counts(counts, rows)
    known = {field: _share_known(field, rows) for field in (*FIELDS, *reported_scales(at, site))}
    shares = [(capitalised(label_of(field, site)), percent(share)) for field, share in known.items()]
    finding = ""
    if days := counts["days_unreported"]:
        finding = f"{days:,} patient-days were left out, as a hospital has no fall reports for that time."
    if undated := counts["rows_undated"]:
        hours = (site.tables or Tables()).delay_hours
        finding = (
            f"{finding} The tables do not say when {in_words(undated)} results, doses or falls were entered. Each is "
            f"taken as known {hours:g} hours after it happened, and any that came later flatter the scores."
        ).strip()
    sizes = [
        (
            name,
            *(number(size[key]) for key in ("patients", "stays", "patient_days", "falls")),
            number(size["falls_per_1000_days"], 2),
        )
        for name, size in (*hospitals.items(), ("All", whole))
    ]
    return Section(
        "Cohort and data quality",
        [
            f"The history runs from {whole['from']} to {whole['to']}. Scores are judged on the "
            f"{in_words(len(midnights))} midnights that patients of known age spent in a bed, of which "
            f"{in_words(midnights.fell.sum())} were followed by a fall within 24 hours. Only what was known at that "
            "midnight is used.",
            Table("Cohort", ("Hospital", "Patients", "Stays", "Patient-days", "Falls", "Per 1,000 days"), sizes),
            f"US hospitals report about {USUAL_FALLS_PER_1000_DAYS} falls per 1,000 patient-days. A rate far below "
            "that suggests that reports are missing for part of the history, which makes every risk here too low.",
            Table("What was read", ("", "Count"), [(words, number(read[key])) for key, words in COUNTS.items()]),
            Table("Known at midnight", ("Field", "Share"), shares),
        ],
        {
            "cohort": whole | {"hospitals": hospitals, "midnights": shown(len(midnights))},
            "data_quality": read | {"share_known": known},
        },
        finding,
    )


def _by_hospital(rows: Rows) -> dict[str, dict[str, Any]]:
    """A hospital with a small count is pooled with the next larger, since the total would give that count away."""
    hospitals, sizes = np.unique(rows["hospital"], return_counts=True)
    hospitals = hospitals[np.argsort(sizes, kind="stable")]
    cells = [_counts(rows, rows["hospital"] == hospital) for hospital in hospitals]
    found = {
        listed(sorted(map(rows.hospital_name, hospitals[pool]))): _size(
            rows, np.isin(rows["hospital"], hospitals[pool])
        )
        for pool in pooled(cells)
    }
    return dict(sorted(found.items()))


def _shown_counts(counts: Counter[str], rows: Rows) -> dict[str, int | None]:
    """A total is hidden with any of its parts, which it would give away."""
    found = {key: shown(counts[key]) for key in COUNTS}
    _, stays, falls = _counts(rows, slice(None))
    parts = {
        "stays": (stays, counts["stays_unseen"]),
        "falls_reported": (falls, counts["falls_unmatched"], counts["falls_out_of_bed"]),
    }
    hidden = [total for total, each in parts.items() if is_small(*each)]
    return found | dict.fromkeys([*hidden, "falls_reported"] if has_few_unjudged(rows) else hidden)


def _share_known(field: str, rows: Rows) -> float | None:
    grouped = field in ("service", "source")
    stored = rows.levels(f"{field}:unknown" if grouped else field)[1][rows.at_landmark] > 0
    return rate((stored != grouped).sum(), len(stored))
