"""The ward board's pages, with 2,000 simulated patients in beds.

The patients go through the real ingest and score roles. The past stays that fill the quality page are made up, and go
straight to the output topics. A new score is timed in headless Chromium, with the largest ward's page open.
"""

import json
import shutil
import statistics
import time
import urllib.request
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random
from urllib.parse import urlencode

import psutil
from kafka import KafkaConsumer, KafkaProducer, TopicPartition
from playwright.sync_api import sync_playwright

from benchmarks.throughput import fresh_topics
from models.simulation import feed, simulate
from schemas.records.events import Concern
from schemas.records.outputs import Alert, Fall, Risk, stamp, to_json
from schemas.records.outputs.names import Names
from schemas.settings.site import Site
from streams.admin.broker import free_port
from streams.kafka import client
from streams.kafka.topics import topic
from streams.services.board.board import patient_url
from streams.services.board.server import application
from tests.conftest import with_coordinator
from tests.messages import latest
from tests.services import Services, eventually

BEDS = 2000
STAY_DAYS = 5
REQUESTS = 20
SCORES = 20
AWAITING_REVIEW = 100
# Resolves with the time of the first frame after the patient's row says that staff raised them.
SHOWN = """url => new Promise(resolve => new MutationObserver(() => {
    if (document.querySelector(`a[href="${url}"]`).closest("tr").textContent.includes("Raised by staff"))
        requestAnimationFrame(() => resolve(Date.now()));
}).observe(document.body, {childList: true, subtree: true}))"""


def in_beds(now: datetime) -> Iterator[tuple[bytes, str]]:
    stays = simulate(25 * 480, 1, start=now - timedelta(days=25), days=25)
    staying = [stay for stay in stays if stay.admit < now.timestamp() < stay.discharge][-BEDS:]
    return ((raw, "bench#") for sent, raw in feed(staying, "hl7") if sent <= now.timestamp())


def past(now: datetime, days: int, wards: list[str]) -> Iterator[Risk | Fall | Alert]:
    """A full hospital: an alert in every other stay, and 3.5 falls in 1,000 days."""
    rng = Random(1)
    for n in range(BEDS * days // STAY_DAYS):
        left = now - timedelta(days=rng.uniform(1, days))
        came, who = left - timedelta(days=STAY_DAYS), {"patient": f"PAST|{n}", "stay": "V", "ward": rng.choice(wards)}
        yield Risk(**who, status="discharged", as_of=left, admitted_at=came, discharged_at=left)
        if n % 2:
            yield Alert(
                **who, alert=f"a{n}", kind="high_risk", state="cleared", priority="board", reason="", as_of=left
            )
        if rng.random() < STAY_DAYS * 3.5 / 1000:
            yield Fall(**who, fall=f"f{n}", at=left, status="reported", harm="none", reports=("r",))


def awaiting_review(now: datetime, risks: list[dict]) -> Iterator[Fall]:
    for n, risk in enumerate(risks[:AWAITING_REVIEW]):
        who, at = {name: risk[name] for name in ("patient", "stay", "ward")}, now - timedelta(minutes=n)
        yield Fall(
            **who, fall=f"n{n}", at=at, as_of=at, status="suspected", evidence=("Found on the floor by the bed.",)
        )


def publish_past(site: Site, records: list[Risk | Fall | Alert]) -> None:
    for record in records:
        stamp(record)
    for name, kind in (("risk", Risk), ("alerts", Alert), ("falls", Fall)):
        client.publish(site, ((to_json(one), f"{one.patient}#") for one in records if isinstance(one, kind)), name)
    names = (Names(one.patient, f"Testpatient, Past{n}") for n, one in enumerate(records) if isinstance(one, Risk))
    client.publish(site, ((to_json(one), f"{one.patient}#") for one in names), "names")


def plain_pages() -> list[str]:
    """Every page and file whose address names no ward, stay or fall."""
    paths = [route.resource.canonical for route in application(None).router.routes() if route.method == "GET"]
    paths = [path.replace("{form}", form) for path in paths for form in ("csv", "xlsx")]
    return [path for path in dict.fromkeys(paths) if "{" not in path and path != "/static"]


def get(url: str, body: bytes | None = None) -> bytes:
    with urllib.request.urlopen(url, body) as response:
        return response.read()


def time_page(name: str, url: str, server: psutil.Process, body: bytes | None = None) -> None:
    get(url, body)
    waits, before = [], sum(server.cpu_times()[:2])
    for _ in range(REQUESTS):
        start = time.perf_counter()
        get(url, body)
        waits.append(1000 * (time.perf_counter() - start))
    cpu = 1000 * (sum(server.cpu_times()[:2]) - before) / REQUESTS
    print(f"{name:<36} median {statistics.median(waits):4.0f} ms, slowest {max(waits):4.0f} ms, CPU {cpu:4.0f} ms")


def time_scores(site: Site, url: str, risks: list[dict]) -> None:
    from_event, from_score, rng = [], [], Random(1)
    with ExitStack() as stack:
        producer = stack.enter_context(closing(KafkaProducer(**client.settings(site), linger_ms=0)))
        consumer = stack.enter_context(closing(KafkaConsumer(**client.settings(site))))
        consumer.assign([TopicPartition(topic(site, "risk"), n) for n in range(site.kafka.partitions)])
        for partition, end in consumer.end_offsets(list(consumer.assignment())).items():
            consumer.seek(partition, end)
        chromium = stack.enter_context(sync_playwright()).chromium
        flags = ["--disable-gpu", "--disable-background-networking"]
        page = chromium.launch(executable_path=shutil.which("chromium"), args=flags).new_page(bypass_csp=True)
        page.goto(url)
        for risk in risks:
            page.evaluate(f"url => {{ window.shown = ({SHOWN})(url) }}", patient_url(risk["patient"], risk["stay"]))
            time.sleep(1 + rng.random())  # at any point in the page's cycle of polls
            now = datetime.now(UTC)
            event = Concern(patient=risk["patient"], stay=risk["stay"], id="bench", at=now, known_at=now)
            producer.send(topic(site, "in"), to_json(event)).get()
            shown = page.evaluate("window.shown")
            scored = next(record for record in consumer if record.key.decode() == risk["patient"])
            from_event.append(shown - 1000 * now.timestamp())
            from_score.append(shown - scored.timestamp)
    for name, waits in (("A score on the topic to the screen", from_score), ("An input to the screen", from_event)):
        print(f"{name:<36} median {statistics.median(waits):4.0f} ms, slowest {max(waits):4.0f} ms")


def measure(services: Services, folder: Path, history_days: int) -> None:
    site, now, port = services.site, datetime.now(UTC), free_port()
    client.publish(site, in_beds(now))
    services.start("ingest")
    services.start("score")
    services.settle(seconds=900)
    risks = list(latest(services.records("risk"), "patient").values())
    wards = Counter(risk["ward"] for risk in risks)
    publish_past(site, [*past(now, history_days, sorted(wards)), *awaiting_review(now, risks)])

    services.env["FALLWATCH_BOARD__DATA"] = str(folder)
    server, base = psutil.Process(services.start("board", "--board-port", port).pid), f"http://127.0.0.1:{port}"
    eventually(lambda: "the ward board is up" in services.log.read_text())
    eventually(lambda: b'class="live"' in get(f"{base}/wards/none"), 1800)
    size = sum(file.stat().st_size for file in folder.glob("*.sqlite")) / 2**20
    print(f"{len(risks):,} patients in beds and {history_days} days of past stays; load {psutil.getloadavg()[0]:.1f}")
    print(f"Rebuilding took {sum(server.cpu_times()[:2]):.0f} s of CPU, for a file of {size:.0f} MB")

    largest, usual = wards.most_common(1)[0][0], min(wards, key=lambda ward: abs(wards[ward] - 35))
    fall = next(fall for fall in services.records("falls") if fall["stay"] != "V")
    pages = {
        f"A ward of {wards[usual]}": f"/wards/{usual}",
        f"A ward of {wards[largest]}": f"/wards/{largest}",
        "Its handover sheet": f"/wards/{largest}/handover",
        "A patient": patient_url(fall["patient"], fall["stay"]),
        "A poster": patient_url(fall["patient"], fall["stay"]) + "/poster",
        "A huddle": f"/falls/{fall['fall']}",
    }
    for name, path in (pages | {path: path for path in plain_pages()}).items():
        time_page(name, base + path, server)
    for typed in ("testpatient", "Testpatient, Elm1", fall["patient"].partition("|")[2], "12 A"):
        time_page(f"Finding {typed}", f"{base}/find", server, urlencode({"q": typed}).encode())
    time_page("/api/score", f"{base}/api/score", server, json.dumps({"age": 84, "new_drugs": ["zolpidem"]}).encode())
    time_scores(site, f"{base}/wards/{largest}", [risk for risk in risks if risk["ward"] == largest][:SCORES])
    print(f"The board's memory: {server.memory_info().rss / 2**20:.0f} MB; load {psutil.getloadavg()[0]:.1f}")


def time_board(site: Site, folder: Path) -> None:
    """With the first-day rules, and a year of past stays."""
    folder.mkdir()
    with_coordinator(site.kafka.broker)
    with Services(fresh_topics(Site(kafka=site.kafka)), folder) as services:
        measure(services, folder, history_days=365)
