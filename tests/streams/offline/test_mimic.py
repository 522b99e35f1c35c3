"""Fifty real inpatients as a FHIR bulk export. What is true of them is worked out here, with no code of the product."""

import gzip
import json
import re
from collections import defaultdict
from datetime import datetime
from functools import cache

import orjson
import pytest

from tests.faulty import score
from tests.messages import latest

SITE = 'timezone = "America/New_York"\n[codes]\npatient_class = { AMB = "inpatient", EMER = "inpatient" }\n'
SEDATIVES = """alprazolam chlordiazepoxide clonazepam diazepam lorazepam midazolam oxazepam temazepam zolpidem
    propofol dexmedetomidine ketamine phenobarbital haloperidol olanzapine quetiapine risperidone prochlorperazine
    codeine fentanyl hydrocodone hydromorphone meperidine methadone morphine oxycodone tramadol"""
CONDITIONS = {"delirium": re.compile(r"(?<!without )delirium"), "dementia": re.compile(r"dementia|alzheimer")}

pytestmark = pytest.mark.slow


def moved_into_the_past(text):
    """The move is of 196 years, and no day is a 29 February, which a year may then lack."""
    moved = re.sub(rb'"(2[012]\d\d)-(?=\d\d-\d\d["T])', lambda year: b'"%d-' % (int(year[1]) - 196), text)
    return moved.replace(b"-02-29", b"-02-28")


@cache
def sedatives_in(text):
    return [name for name in SEDATIVES.split() if re.search(rf"(?<![a-z]){name}", text)]


class Export:
    def __init__(self, folder):
        texts = {file.name: gzip.decompress(file.read_bytes()) for file in sorted(folder.iterdir())}
        self.files = {
            name: list(map(orjson.loads, moved_into_the_past(one).splitlines())) for name, one in texts.items()
        }
        self.named = {f"{one['resourceType']}/{one['id']}": one for some in self.files.values() for one in some}
        self.stays = {one["identifier"][0]["value"]: one for one in self.files["MimicEncounter.ndjson.gz"]}

    def of(self, kind):
        return [one for name, one in self.named.items() if name.startswith(f"{kind}/")]

    def stay_of(self, reference):
        encounter = self.named.get(reference.get("reference"), {})
        encounter = self.named.get(encounter.get("partOf", {}).get("reference"), encounter)
        number = encounter.get("identifier", [{}])[0].get("value")
        return number if number in self.stays else None

    def words(self, medication):
        parts = [self.named[one["itemReference"]["reference"]] for one in medication.get("ingredient", [])]
        return " ".join([json.dumps(medication.get("identifier")), *map(self.words, parts)])

    def sedatives_given(self):
        formulary = {one["value"]: product for product in self.of("Medication") for one in product["identifier"]}
        for dose in self.of("MedicationAdministration"):
            coding = dose["medicationCodeableConcept"]["coding"][0]
            order = self.named.get(dose.get("request", {}).get("reference"), {})
            product = formulary.get(coding["code"]) or self.named.get(
                order.get("medicationReference", {}).get("reference")
            )
            text = f"{coding} {self.words(product or {})}".lower()
            if stay := self.stay_of(dose.get("context", {})):
                yield from ((stay, name) for name in sedatives_in(text))

    def write(self, folder):
        folder.mkdir()
        for name, resources in self.files.items():
            (folder / name.removesuffix(".gz")).write_bytes(b"".join(orjson.dumps(one) + b"\n" for one in resources))
        (folder / "site.toml").write_text(SITE)
        return folder


@pytest.fixture(scope="module")
def export(shared):
    export = Export(shared / "mimic" / "fhir")
    for condition in export.of("Condition"):
        if stay := export.stay_of(condition["encounter"]):
            condition["recordedDate"] = export.stays[stay]["period"]["start"]
    return export


@pytest.fixture(scope="module")
def folder(export, tmp_path_factory):
    return export.write(tmp_path_factory.mktemp("mimic") / "export")


@pytest.fixture(scope="module")
def printed(folder):
    return score(folder, site=folder / "site.toml")


@pytest.fixture(scope="module")
def risks(printed):
    by_stay = defaultdict(list)
    assert printed.of("dead_letter") == []
    for risk in printed.of("risk"):
        by_stay[risk["stay"]].append(risk)
    return by_stay


def test_every_hospital_stay_is_scored_once_from_its_start_to_its_end_on_named_wards(export, risks):
    wards = {location["name"] for location in export.of("Location")}
    for number, stay in export.stays.items():
        *in_bed, last = risks[number]
        start, end = (datetime.fromisoformat(stay["period"][edge]) for edge in ("start", "end"))
        assert {risk["status"] for risk in in_bed} == {"admitted"} and last["status"] == "discharged"
        assert datetime.fromisoformat(in_bed[0]["as_of"]) == start
        assert datetime.fromisoformat(last["discharged_at"]) == end
        assert {risk["ward"] for risk in risks[number]} <= wards
    parts = {one["identifier"][0]["value"] for one in export.of("Encounter") if "partOf" in one}
    assert len(export.stays) > 100 and len(parts) > 100 and parts.isdisjoint(risks)


def test_its_own_dates_in_the_next_century_are_read_as_they_are(export, shared, folder):
    names = ("Patient", "Location", "Encounter", "EncounterICU", "Condition")
    printed = score(
        *(shared / "mimic" / "fhir" / f"Mimic{name}.ndjson.gz" for name in names), site=folder / "site.toml"
    )
    years = {risk["stay"]: int(risk["as_of"][:4]) for risk in printed.of("risk") if risk["status"] == "discharged"}
    assert years.keys() == export.stays.keys() and min(years.values()) > 2100


def test_the_sedatives_that_were_given_are_among_the_stays_drugs(export, risks):
    given = set(export.sedatives_given())
    seen = {
        (stay, name) for stay, some in risks.items() for risk in some for name in "/".join(risk["drugs"]).split("/")
    }
    assert len(given) > 150 and len(given & seen) >= 0.98 * len(given), given - seen


@pytest.mark.parametrize("factor", CONDITIONS)
def test_every_delirium_and_dementia_is_a_factor(export, risks, factor):
    coded = [one for one in export.of("Condition") if CONDITIONS[factor].search(str(one["code"]).lower())]
    stays = {export.stay_of(condition["encounter"]) for condition in coded} - {None}
    missed = [stay for stay in stays if not any(f["name"] == factor for risk in risks[stay] for f in risk["factors"])]
    assert stays and not missed


def test_it_leaves_the_same_state_through_kafka_as_from_files(folder, printed, services):
    site = folder / "site.toml"
    services.start("ingest", "--site", site), services.start("score", "--site", site)
    services.command("publish", folder)
    services.settle(seconds=240)

    def ends(records):
        own = {"id": "", "as_of": "", "sequence": 0}
        return {key: risk | own for key, risk in latest(records, "patient", "stay").items()}

    assert ends(services.records("risk")) == ends(printed.of("risk"))
    assert services.records("dead-letters") == []
