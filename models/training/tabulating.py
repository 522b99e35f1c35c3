"""Turns snapshots of patients into rows, once it is known how their stays went."""

import math
from array import array
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import datetime, timedelta
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from models.band.by_model import STAY_HIGH
from models.band.factors import Factors
from models.band.rules import band_of
from models.cox.terms import context_of
from models.dataset.examples import Examples, FallExample
from models.dataset.rows import BANDS, COLUMNS, HORIZON_HOURS, MIDNIGHT, Rows, hashed
from models.dataset.truth import Truth
from models.features.baselines import baselines_of
from models.features.schema import day_of_stay
from models.patient.falls import PatientFall
from models.patient.inputs import Inputs
from models.patient.record import Record
from models.patient.stays import Stay
from schemas.settings.site import Site

HOUR = timedelta(hours=1)
HORIZON = timedelta(hours=HORIZON_HOURS)
UNENDED_STAY = timedelta(days=14)
"""A stay with no discharge is followed for this long. Past that, its discharge message has probably been lost."""
NOT_SCORED = (math.nan,) * 5


class Snapshot(NamedTuple):
    at: datetime
    stay: str
    inputs: Inputs | None
    """This is none from when the patient is out of the bed."""
    clock: int
    factors: Factors = {}


class Tabulator:
    def __init__(self, site: Site, ends_at: datetime) -> None:
        self._site = site
        self._ends_at = ends_at
        self._table: list[tuple[Any, ...]] = []
        self._names: defaultdict[str, int] = defaultdict(count().__next__)
        self._columns, self._values, self._starts = array("i"), array("f"), array("i", [0])
        self._falls: list[FallExample] = []
        self._counts: Counter[str] = Counter()
        self._simulated = False

    def add(self, key: str, records: list[Record], snapshots: Iterable[Snapshot], truths: dict[str, Truth]) -> None:
        """`records` are the final charts of one person, or of several between whom a stay was moved."""
        by_stay: dict[str, list[Snapshot]] = {}
        for snapshot in snapshots:
            by_stay.setdefault(snapshot.stay, []).append(snapshot)
        for record in records:
            self._simulated |= record.simulated
            falls = [fall for fall in record.falls if fall.counts and fall.setting == "inpatient"]
            self._counts["falls_reported"] += len(falls)
            for stay in record.stays:
                if stay.status == "cancelled" or stay.is_emergency:
                    continue
                seen = [snapshot for name in (stay.id, *stay.aliases) for snapshot in by_stay.pop(name, ())]
                seen.sort(key=lambda snapshot: snapshot.at)
                self._add_stay(key, stay, seen, [fall for fall in falls if fall.stay == stay.id], truths.get(stay.id))

    def _add_stay(
        self, key: str, stay: Stay, seen: list[Snapshot], falls: list[PatientFall], truth: Truth | None
    ) -> None:
        end = min(stay.discharged_at or stay.admitted_at + UNENDED_STAY, self._ends_at)
        seen = [snapshot for snapshot in seen if stay.admitted_at <= snapshot.at < end]
        in_bed = [snapshot.inputs for snapshot in seen if snapshot.inputs]
        self._counts.update(stays=1, stays_unseen=not in_bed, stays_unended=stay.is_open, falls_in_stays=len(falls))
        if not in_bed:
            return
        patient = hashed(key)
        who = patient, hashed(f"{key} {stay.id}"), self._names["hospital=" + stay.facility]
        times = [fall.at for fall in falls]
        for (at, _, inputs, clock, factors), stop in zip(
            seen, [*(snapshot.at for snapshot in seen[1:]), end], strict=True
        ):
            if inputs is None or stop == at:
                continue
            following = bisect_right(times, at)
            fall_at = times[following] if following < len(times) else None
            self._table.append(
                (
                    *who,
                    self._names["race=" + inputs.race],
                    self._names["ward=" + stay.ward_at(at)],
                    int(at.timestamp()),
                    clock,
                    (at - stay.admitted_at) / HOUR,
                    (stop - stay.admitted_at) / HOUR,
                    fall_at is not None and fall_at <= stop,
                    (fall_at - at) / HOUR if fall_at else math.inf,
                    at + HORIZON <= self._ends_at,
                    not factors.keys().isdisjoint(STAY_HIGH),
                    *(self._other_scores(inputs, factors, truth) if clock == MIDNIGHT else NOT_SCORED),
                )
            )
            self._store(inputs.features | context_of(inputs) | {"day": day_of_stay(inputs)})
        for fall in falls:
            if fall.latest < in_bed[0].now:  # all that is known of the stay came later, and may show the injury
                continue
            before = next((inputs for inputs in reversed(in_bed) if inputs.now <= fall.at), in_bed[0])
            chance = truth.harm_probability(fall.at) if truth else None
            self._falls.append(FallExample(before, fall.harm, fall.harm_score, patient, stay.facility, chance))

    def _other_scores(self, inputs: Inputs, factors: Factors, truth: Truth | None) -> tuple[float, ...]:
        band, _ = band_of(factors, inputs, self._site)
        scales = baselines_of(inputs.features)
        hazard = truth.falls_per_day(inputs.now) if truth else math.nan
        return BANDS.index(band), scales["esfp"], scales["wgfp"], scales["stratify_estimate"], hazard

    def _store(self, features: dict[str, float]) -> None:
        self._columns.extend(map(self._names.__getitem__, features))
        self._values.extend(features.values())
        self._starts.append(len(self._values))

    def examples(self) -> Examples:
        stored = np.array(self._values), np.array(self._columns), np.array(self._starts)
        features = sparse.csr_array(stored, shape=(len(self._table), len(self._names)))
        rows = Rows(np.array(self._table, COLUMNS), features, list(self._names))
        return Examples(rows, self._falls, self._counts, self._simulated, self._ends_at)
