"""The register's records of the falls that only final coding tells of.

They have no time, so they are kept out of the patient's own falls, from which alerts, features and labels are made.
"""

from datetime import timedelta

from msgspec.structs import replace

from models.patient.chart import standing
from models.patient.fall_codes import Code, arisen_in_stays, tells_of_a_fall
from models.patient.ordering import in_sent_order
from models.patient.record import Record
from models.patient.spells import spells_of
from models.patient.stays import Stay
from schemas.records.events import Account, Coded, FallCorrection, Verdict
from schemas.records.outputs import Corrected, Fall, Review, digest

CODES_LISTED = 20
SAME_FALL = timedelta(hours=24)
"""Once a reviewer has given a coded fall its time, only a fall this near can be the same one."""
COUNTED = ("reported", "confirmed")


def add_coded_falls(falls: dict[str, Fall], record: Record, published: dict[str, Fall]) -> dict[str, str]:
    """Add a fall for each stay whose coding nothing else explains.

    Return, by the id that it had, each coded fall that has turned out to be one of the others.
    """
    chart, matches = record.chart, {}
    arisen = arisen_in_stays(chart, record.stays)
    decisions = in_sent_order(standing(chart.verdicts), lambda decision: decision.known_at)[::-1]
    for stay in record.stays:
        if stay.status == "cancelled" or stay.is_emergency:
            continue
        codes = arisen.get(stay.id, [])
        name = _name(record, stay, decisions, published)
        verdict = next((one for one in decisions if isinstance(one, Verdict) and one.id == name), None)
        correction = next((one for one in decisions if isinstance(one, FallCorrection) and one.fall == name), None)
        if verdict and not verdict.accounts and name in published:  # a program may name only the fall
            verdict = replace(verdict, accounts=published[name].accounts)
        accounts = _accounts(name, stay, codes if tells_of_a_fall(codes) else [], verdict)
        if not accounts:
            continue
        fall = _decided(_untimed(name, record.patient, stay, accounts), stay, verdict, correction)
        if not (same := _matching(fall, falls, decisions)):
            falls[name] = fall
            continue
        matches[name] = same[0].fall
        if len(same) == 1:  # of several falls, the coding does not say which it means
            falls[same[0].fall] = replace(same[0], coded=fall.coded, harm=same[0].harm or fall.harm)
    return matches


def _name(record: Record, stay: Stay, decisions: list[Verdict | FallCorrection], published: dict[str, Fall]) -> str:
    """The id outlasts a merge or a new visit number, since it is kept by a verdict or by the last record."""
    for decision in decisions:
        is_about_codes = decision.accounts and all(one.coded for one in decision.accounts)
        if is_about_codes and stay.is_named(decision.stay):
            return decision.id if isinstance(decision, Verdict) else decision.fall
    for fall in published.values():
        if fall.is_only_coded and stay.is_named(fall.stay or ""):
            return fall.fall
    return digest([record.patient, stay.id, "coded"])


def _accounts(name: str, stay: Stay, codes: list[Code], verdict: Verdict | None) -> tuple[Account, ...]:
    """Return an account for each code. A verdict keeps those that its reviewer saw, whatever has become of them."""
    accounts = [
        Account(
            id=digest([name, one.code]),
            source=coding.id,
            at=max(coding.known_at, stay.admitted_at),
            coded=Coded(one.code, one.label, is_injury=kind == "injury"),
        )
        for kind, one, coding in codes[:CODES_LISTED]
        if kind != "other_cause"
    ]
    held = {account.id for account in accounts}
    seen = verdict.accounts if verdict and (verdict.confirmed or not accounts) else ()
    return (*accounts, *(replace(one, outdated=True) for one in seen if one.coded and one.id not in held))


def _untimed(name: str, patient: str, stay: Stay, accounts: tuple[Account, ...]) -> Fall:
    """It is filed under the end of the stay, and has a ward only if the patient was on no other."""
    latest = stay.discharged_at or min(account.at for account in accounts)
    places = {(one.ward, one.facility) for one in spells_of(stay) if one.counted and one.at <= latest}
    is_sure = len(places) == 1 and not stay.partial_history
    ward, facility = places.pop() if is_sure else ("", stay.facility_at(latest))
    return Fall(
        fall=name,
        patient=patient,
        stay=stay.id,
        ward=ward or None,
        facility=facility or None,
        at=latest,
        between=(min(stay.admitted_at, latest), latest),
        status="doubtful",
        evidence=tuple(f"{one.coded} (coded as not present on admission)" for one in accounts),
        accounts=accounts,
        coded=tuple(one.coded for one in accounts if one.coded and not one.outdated),
    )


def _decided(fall: Fall, stay: Stay, verdict: Verdict | None, correction: FallCorrection | None) -> Fall:
    if verdict and (verdict.confirmed or _covers(verdict, fall)):
        fall.status = "confirmed" if verdict.confirmed else "dismissed"
        fall.review = Review(verdict.confirmed, verdict.reviewer, verdict.known_at)
    if correction:
        fall.harm = correction.harm
        fall.corrected = Corrected(correction.reviewer, correction.known_at, correction.fell_at, correction.harm)
        if at := correction.fell_at:
            fall.at, fall.between, fall.setting = at, None, stay.setting_at(at)
            fall.ward, fall.facility = stay.ward_at(at) or None, stay.facility_at(at) or None
    return fall


def _covers(dismissal: Verdict, fall: Fall) -> bool:
    """A dismissal does not cover an injury if its reviewer saw only a fall's code, nor the other way about."""
    seen = {one.coded.is_injury for one in dismissal.accounts if one.coded}
    return not seen or all(code.is_injury in seen for code in fall.coded)


def _matching(coded: Fall, falls: dict[str, Fall], decisions: list[Verdict | FallCorrection]) -> list[Fall]:
    """Return the fall that a reviewer has linked it to, or else the stay's falls that it may be."""
    own = {account.id for account in coded.accounts}
    for link in decisions:
        if isinstance(link, FallCorrection) and link.fall in falls and any(one.id in own for one in link.accounts):
            return [falls[link.fall]]
    if coded.fall in falls:
        return [falls[coded.fall]]
    return [
        fall
        for fall in falls.values()
        if fall.stay == coded.stay and fall.status != "dismissed" and fall.setting != "emergency"
        if coded.status != "confirmed" or fall.status in COUNTED
        if coded.between or abs(fall.at - coded.at) <= SAME_FALL
    ]
