"""Publishes each change of band, and of a care plan, as FHIR resources."""

from schemas.read.fhir.context import Json
from schemas.records.outputs import to_json
from schemas.settings.site import Site
from schemas.write import fhir as writer
from streams.kafka import client
from streams.services.deliver.bands import Change
from streams.services.deliver.failures import Unavailable
from streams.services.deliver.plans import PlanChange
from streams.services.deliver.producer import Producer
from streams.services.deliver.receiver import BandReceiver, PlanReceiver


def resources(change: Change, site: Site) -> list[Json]:
    result, found = change.result, []
    if not change.ended:
        found.append(writer.risk_assessment(result, site))
        if site.deliver.fhir.observation:
            found.append(writer.observation(result, site))
    if change.high_since:
        still_high = result.band == "high" and not change.ended
        found.append(
            writer.flag(result, site, change.high_since, change.ended or (None if still_high else result.as_of))
        )
    return found


class FhirPublisher(BandReceiver):
    def __init__(self, site: Site) -> None:
        super().__init__("fhir", site)
        self._topic = _Topic(site)

    def send(self, item: Change) -> None:
        self._topic.write(f"{item.result.authority}|{item.result.identifier}", resources(item, self.site))


class CarePlanPublisher(PlanReceiver):
    def __init__(self, site: Site) -> None:
        super().__init__("care-plan", site)
        self._topic = _Topic(site)

    def send(self, item: PlanChange) -> None:
        self._topic.write(item.patient, [item.resource])


class _Topic:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._producer: Producer | None = None

    def write(self, patient: str, found: list[Json]) -> None:
        try:
            with client.explained(self._site):
                self._producer = self._producer or Producer(self._site)
                for resource in found:
                    self._producer.send("fhir", patient, to_json(resource))
                self._producer.confirm()
        except client.BrokerError as error:
            if self._producer:
                self._producer.close()
            self._producer = None
            raise Unavailable(str(error)) from None
