"""The falls and injuries that final coding marks as not present on admission, stay by stay."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from models.patient.chart import Chart, standing
from models.patient.listed_diagnoses import still_listed
from models.patient.stays import Stay, stay_of
from schemas.codes.coded_falls import Kind, kind_of
from schemas.records.events import Diagnosis, FinalCoding, Flagged


class Code(NamedTuple):
    kind: Kind
    flagged: Flagged
    coding: FinalCoding


def plain(code: str) -> str:
    return code.replace(".", "").upper()


def label_of(diagnosis: Diagnosis) -> str:
    return next((sent.label for sent in diagnosis.sent.codes if sent.label), "") if diagnosis.sent else ""


def flags_in_stays(chart: Chart, stays: list[Stay]) -> dict[str, dict[str, Code]]:
    """Return each stay's flagged codes by their plain form. Of two flags for one code, the later stands."""
    latest: dict[str, dict[str, Code]] = defaultdict(dict)
    for code in sorted(_codes(chart), key=_as_sent):
        if stay := _stay(stays, code):
            latest[stay.id][plain(code.flagged.code)] = code
    return latest


def arisen_in_stays(chart: Chart, stays: list[Stay]) -> dict[str, list[Code]]:
    """Return the codes of each stay that has any, with a fall's first."""
    arisen = {
        name: sorted((one for one in codes.values() if one.flagged.on_admission == "no"), key=_as_listed)
        for name, codes in flags_in_stays(chart, stays).items()
    }
    return {name: codes for name, codes in arisen.items() if codes}


def has_unplaced_fall(chart: Chart, stays: list[Stay]) -> bool:
    """Return whether a fall or an injury is coded for a stay that is not known."""
    arisen = (code for code in _codes(chart) if code.flagged.on_admission == "no" and code.kind != "other_cause")
    return any(not _stay(stays, code) for code in arisen)


def tells_of_a_fall(codes: list[Code]) -> bool:
    """An injury is enough, since a fall's own code is often left out, unless the coder has given it another cause."""
    kinds = {code.kind for code in codes}
    return "fall" in kinds or kinds == {"injury"}


def _as_sent(code: Code) -> tuple[object, ...]:
    return code.coding.known_at, code.flagged.on_admission == "no", code.coding.id


def _as_listed(code: Code) -> tuple[str, str]:
    return code.kind, plain(code.flagged.code)


def _stay(stays: list[Stay], code: Code) -> Stay | None:
    """Coding comes late, so one that names a stay is never given to another by its time."""
    if name := code.flagged.stay or code.coding.stay:
        return next((stay for stay in reversed(stays) if stay.is_named(name) and stay.status != "cancelled"), None)
    return stay_of(stays, code.coding)


def _codes(chart: Chart) -> Iterator[Code]:
    codings = standing(chart.codings)
    replaced = {name for coding in codings for name in coding.replaces if name != coding.id}
    current = {fact.id for fact in still_listed(standing(chart.diagnoses))}
    for coding in codings:
        for one in coding.flagged if coding.id not in replaced and _is_still_carried(coding, chart) else ():
            if diagnosis := chart.diagnoses.get(one.diagnosis):
                if diagnosis.id not in current:
                    continue
                one = _as_diagnosed(one, diagnosis, coding)
            if kind := kind_of(one.code, one.system, one.label, one.groups):
                yield Code(kind, one, coding)


def _as_diagnosed(one: Flagged, diagnosis: Diagnosis, coding: FinalCoding) -> Flagged:
    label = one.label if one.label and one.code == diagnosis.code else label_of(diagnosis)
    stay = one.stay or coding.stay or diagnosis.stay
    return replace(one, code=diagnosis.code, system=diagnosis.system, label=label, groups=diagnosis.groups, stay=stay)


def _is_still_carried(coding: FinalCoding, chart: Chart) -> bool:
    """A later version of a Condition or an Encounter may have no flags, and then brings no coding of its own."""
    if condition := chart.diagnoses.get(coding.part_of):
        return condition.flagged
    encounter = chart.movements.get(coding.part_of)
    return not encounter or bool(encounter.visit and encounter.visit.flagged)
