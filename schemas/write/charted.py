"""What the chart may be told of a risk record. The HL7 and FHIR writers see nothing else of it."""

from datetime import datetime
from typing import NamedTuple

import msgspec

from schemas.records.outputs import Band, Risk
from schemas.records.outputs.risks import validated_risk
from schemas.settings.site import Site

SIMULATED = "SIMULATED: from a model fitted on simulated data. Not for patient care."


class Charted(NamedTuple):
    id: str
    authority: str
    identifier: str
    stay: str
    visit: str
    """This is the stay's number, or "" if the feed gave none and Fallwatch named the stay for its admission."""
    as_of: datetime
    band: Band
    percent_24h: float | None
    method: str
    factors: tuple[str, ...]
    actions: tuple[str, ...]
    missing: tuple[str, ...]
    simulated: bool
    assigner: tuple[str, ...] = ()
    """These are the parts of the authority as the feed sent them, if it has a universal id."""
    is_emergency: bool = False

    @property
    def band_words(self) -> str:
        return f"{'SIMULATED ' if self.simulated else ''}{self.band.capitalize()} fall risk"

    @property
    def reasons(self) -> str:
        lists = {"Factors": self.factors, "Missing": self.missing}
        sentences = [f"{title}: {', '.join(words)}." for title, words in lists.items() if words]
        text = " ".join([*sentences, f"{self.method}."])
        return f"{SIMULATED} {text}" if self.simulated else text


def charted(risk: Risk, result_id: str, site: Site) -> Charted:
    """A factor's detail can hold what staff typed, or what an incident report says, so only its label is charted."""
    authority, _, identifier = risk.patient.partition("|")
    chance = None if risk.simulated else validated_risk(msgspec.to_builtins(risk))
    score = getattr(risk, risk.band_model) if risk.band_model else None
    basis = f"model {score.model}" if score else "rules, not a validated model"
    return Charted(
        id=result_id,
        authority=authority,
        identifier=identifier,
        stay=risk.stay,
        visit="" if risk.admitted_at and risk.stay == f"{risk.admitted_at:%Y%m%d%H%M}" else risk.stay,
        as_of=risk.as_of,
        band=risk.band,
        percent_24h=None if chance is None else round(100 * chance, 2),
        method=f"Fallwatch {basis}; mapping {risk.mapping}" if risk.mapping else f"Fallwatch {basis}",
        factors=tuple(site.factor_label(factor.name) for factor in risk.factors),
        actions=tuple(factor.action for factor in risk.factors if factor.action.strip()),
        missing=risk.missing,
        simulated=risk.simulated,
        assigner=risk.assigner,
        is_emergency=risk.setting == "emergency",
    )
