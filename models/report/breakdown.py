"""The first page's figures by ward, by month, and for first falls alone."""

from collections import Counter
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np

from models.dataset.landmarks import Landmarks, judged_rows
from models.dataset.rows import Rows
from models.document.sections import HIDDEN, Block, Section, Table, interval, number, percent
from models.judging.options import Option, Options
from models.report.names import listed, short_name
from models.report.ward_terms import BEDS, option_name, pages_a_shift
from models.stats.arrays import Ints, Mask
from models.stats.cells import SMALLEST_CELL, is_small, pooled, rounded_part, rounding_for
from models.stats.discrimination import auc
from schemas.settings.site import Site

Groups = tuple[list[str], Ints]
"""These are the groups' names, and the index of the one that each row is in."""


class _Figures(NamedTuple):
    """A table shows the falls flagged, the patients flagged and the pages of these."""

    falls: list[Option]
    beds: list[Option]
    pages: list[Option]

    @classmethod
    def of(cls, options: Options, at: Landmarks, site: Site) -> "_Figures":
        """A figure whose total is hidden is left out of every row."""
        return cls(
            [option for option in options.listed if option.can_be_shown(at.fell)],
            [option for option in options.listed if not is_small(option.flags.sum(), (~option.flags).sum())],
            [option for option in options.listed if pages_a_shift(option, site)],
        )


def breakdown_section(options: Options, rows: Rows, at: Landmarks, site: Site) -> Section:
    blocks: list[Block] = [
        f"Falls flagged is the share of falls that were in the high band at the midnight before, and patients flagged "
        f"is the share of patients at midnight. Pages are for a shift with {BEDS} beds occupied. Wards or months are "
        f"joined where one would have a count under {SMALLEST_CELL}. Differences between rows with few falls are "
        "mostly chance."
    ]
    figures, wards = _Figures.of(options, at, site), _wards(rows)
    # Falls are rare, and pool far more wards than the work does. The two tables share no count.
    tables = {
        "work_by_ward": ("Work by ward", "Ward", wards, figures._replace(falls=[])),
        "falls_by_ward": ("Falls by ward", "Ward", wards, figures._replace(beds=[], pages=[])),
        "by_month": ("By month", "Month", _months(rows, site), figures),
    }
    metrics: dict[str, Any] = {}
    for key, (title, kind, groups, shown) in tables.items():
        found = metrics[key] = _by_group(groups, kind, shown, rows, at, site) if any(shown) else []
        blocks.append(_table(title, kind, found, at, site) if found else f"{title}: there are too few to show.")
    first, metrics["first_falls"] = _first_falls(options, rows, at, site)
    return Section("By ward, by month and for first falls", [*blocks, *first], metrics)


def _wards(rows: Rows) -> Groups:
    """The quietest come first, to be pooled with each other. A name that hospitals share says whose it is."""
    size = len(rows.names)
    pairs, inverse = np.unique(rows["ward"].astype(np.int64) * size + rows["hospital"], return_inverse=True)
    wards = [rows.names[pair // size].partition("=")[2] or "No ward" for pair in pairs]
    uses = Counter(wards)
    names = [
        f"{ward} ({rows.hospital_name(pair % size)})" if uses[ward] > 1 else ward
        for ward, pair in zip(wards, pairs, strict=True)
    ]
    order = np.argsort(np.bincount(inverse, rows["stop"] - rows["start"]), kind="stable")
    return [names[n] for n in order], np.argsort(order)[inverse]


def _months(rows: Rows, site: Site) -> Groups:
    """Each hospital's months are those of its own zone. Every zone is on a quarter of an hour."""
    size = len(rows.names)
    pairs, inverse = np.unique(rows["at"] // 900 * size + rows["hospital"], return_inverse=True)
    zones = {n: site.at(rows.hospital_name(n)).zone for n in np.unique(rows["hospital"]).tolist()}
    local = [f"{datetime.fromtimestamp(900 * (pair // size), zones[pair % size]):%Y-%m}" for pair in pairs.tolist()]
    months, of_pair = np.unique(local, return_inverse=True)
    return months.tolist(), of_pair[inverse]


def _by_group(
    groups: Groups, kind: str, shown: _Figures, rows: Rows, at: Landmarks, site: Site
) -> list[dict[str, Any]]:
    """Every count behind the figures has a say in which groups are pooled."""
    (names, of_row), (of_falls, of_beds, of_pages) = groups, shown
    of_night = of_row[judged_rows(rows)]
    sides = [side for option in of_beds for side in (option.flags, ~option.flags)]
    sides += [side & at.fell for option in of_falls for side in (option.flags, ~option.flags)]
    columns = [np.bincount(of_night[side], minlength=len(names)) for side in sides]
    columns += [np.bincount(of_row, option.pages.sent, len(names)) for option in of_pages if option.pages]
    if of_beds:  # ten midnights may all be one patient's
        columns.append(np.bincount(np.unique(at.patients * len(names) + of_night) % len(names), minlength=len(names)))
    found: list[dict[str, Any]] = []
    for pool in pooled(np.array(columns, int).T.tolist()):
        here, members = np.isin(of_night, pool), [names[n] for n in pool]
        fell = here & at.fell
        span = " to ".join(dict.fromkeys((members[0], members[-1])))
        found.append(
            {
                "name": span if kind == "Month" else listed(sorted(members)),
                "midnights": int(here.sum()) if of_beds else None,
                "falls": int(fell.sum()) if of_falls else None,
                "falls_flagged": {option.score: _share(option, fell) for option in of_falls},
                "share_flagged": {option.score: _share(option, here) for option in of_beds},
                "pages_a_shift": {
                    option.score: pages_a_shift(option, site, np.isin(of_row, pool)) for option in of_pages
                },
            }
        )
    return sorted((row for row in found if row["midnights"] != 0), key=lambda row: row["name"])


def _share(option: Option, among: Mask) -> float | None:
    return float(option.flags[among].mean()) if among.any() else None


def _table(title: str, kind: str, found: list[dict[str, Any]], at: Landmarks, site: Site) -> Table:
    titles = {"falls_flagged": "Falls flagged", "share_flagged": "Patients flagged", "pages_a_shift": "Pages a shift"}
    columns = [(key, score) for key in titles for score in found[0][key]]
    counts = {key: key.capitalize() for key in ("midnights", "falls") if found[0][key] is not None}
    rows = [
        (row["name"], *(number(row[key]) for key in counts), *(_cell(row[key][score]) for key, score in columns))
        for row in found
    ]
    headings = (kind, *counts.values(), *(short_name(score, at, site) for _, score in columns))
    over = [("", 1 + len(counts)), *((above, len(found[0][key])) for key, above in titles.items() if found[0][key])]
    return Table(title, headings, rows, over=over)


def _cell(value: Any) -> str:
    return HIDDEN if value is None else percent(value, 0) if isinstance(value, float) else number(value.value, 1)


def _first_falls(options: Options, rows: Rows, at: Landmarks, site: Site) -> tuple[list[Block], dict[str, Any] | None]:
    """A patient who has fallen is always flagged, which flatters any band that counts later falls."""
    earlier = np.cumsum(rows["ends_in_fall"]) - rows["ends_in_fall"]
    _, firsts, stays = np.unique(rows["stay"], return_index=True, return_inverse=True)
    unfallen = (earlier == earlier[firsts][stays])[judged_rows(rows)]
    shown, fell = [option for option in options.listed if option.can_be_shown(at.fell)], at.fell & unfallen
    parts, wholes = ([option.caught_and_missed(falls) for option in shown] for falls in (fell, at.fell))
    step = rounding_for(int(at.fell.sum()))
    if not shown or not (rounded := rounded_part(parts, wholes, step)):
        return ["First falls cannot be shown alone without giving a small count away."], None
    found: dict[str, dict[str, Any]] = {
        option.score: {
            "flagged": caught,
            "missed": missed,
            "falls_flagged": caught / (caught + missed),
            "auc": auc(at.scores[option.score][unfallen], at.fell[unfallen], at.patients[unfallen]).estimate,
        }
        for option, (caught, missed) in zip(shown, rounded, strict=True)
    }
    table = [
        (
            option_name(option, at, site),
            *(number(one["flagged"]), number(one["missed"]), percent(one["falls_flagged"], 0)),
            percent(_share(option, at.fell), 0),
            interval(one["auc"]),
        )
        for option, one in zip(shown, found.values(), strict=True)
    ]
    words = (
        "The rules and the models flag everyone who has already fallen, and staff know of those patients anyway. The "
        "table above leaves out each patient after their first fall in the stay. Its counts are rounded to the "
        f"nearest {step}."
    )
    headings = ("Flag", "Flagged", "Missed", "First falls flagged", "All falls flagged", "AUC")
    return [Table("First falls alone", headings, table), words], found
