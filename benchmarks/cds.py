"""The CDS Hooks service on a real broker, with simulated patients in beds. From the repository's root:

python -m benchmarks.cds

HealthChain's models must accept the discovery document and every kind of card. Calls are then timed one after another,
each with its own ES384 token, while results about the same patients keep arriving.
"""

import json
import runpy
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import chdir, closing
from datetime import UTC, datetime
from http.client import HTTPConnection
from itertools import cycle, islice, pairwise
from pathlib import Path
from random import Random
from statistics import mean, median

import psutil
import typer
from platformdirs import user_cache_path

from benchmarks.board import in_beds
from schemas.records.outputs.cards import CARD_KINDS
from schemas.settings.site import Site
from streams.admin.broker import free_port, local_broker
from streams.kafka import client
from streams.kafka.topics import topic
from tests.conftest import with_coordinator
from tests.manual import ROOT
from tests.messages import Patient
from tests.services import Services

EXAMPLE = runpy.run_path(ROOT / "docs" / "examples" / "cds_client.py")
TARGET_MS = 50
CALLS_TO_A_MESSAGE = 10
SPARE_BEDS = 20
"""These make up for the few simulated patients who are not in a bed at this moment."""
ORDERS = (
    ("patient-view",),
    ("order-select", "amoxicillin 500 mg capsule", "zolpidem 5 mg tablet"),
    ("order-sign", "oxycodone 5 mg tablet", "apixaban 5 mg tablet", "Zqxorvil"),
)


def hook_call(key: str, hook: str, *drugs: str) -> dict:
    authority, _, number = key.partition("|")
    body = EXAMPLE["hook_call"](hook, number, *drugs)
    body["prefetch"]["patient"]["identifier"][0]["system"] = authority
    return body


def healthchain_python(folder: Path) -> Path:
    if not (python := folder / "bin" / "python").exists():
        uv = Path(sys.executable).with_name("uv")
        subprocess.run([uv, "venv", "-q", "--python", sys.executable, folder], check=True)
        subprocess.run([uv, "pip", "install", "-q", "--python", python, "healthchain==0.16.1"], check=True)
    return python


def check_with_healthchain(python: Path, base: str, fallen: Patient) -> None:
    bodies = [hook_call(key, *words) for key in (fallen.key, "ELM|1") for words in ORDERS]
    calls = [{"url": f"{base}/cds-services"}]
    calls += [{"url": f"{base}/cds-services/fallwatch-{body['hook']}", "body": body} for body in bodies]
    lines = "\n".join(json.dumps(call | {"token": EXAMPLE["token"](call["url"])}) for call in calls)
    peer = [python, "-I", ROOT / "benchmarks" / "peers" / "healthchain_client.py"]
    done = subprocess.run(peer, input=lines, stdout=subprocess.PIPE, text=True, check=True)
    discovery, *answers = map(json.loads, done.stdout.splitlines())
    kinds = Counter(card["source"]["topic"]["code"] for answer in answers for card in answer["cards"])
    assert kinds.keys() == CARD_KINDS.keys(), kinds
    print(f"HealthChain accepted {len(discovery['services'])} services, and these cards: {dict(kinds)}")


def cpu_ms(server: psutil.Process) -> float:
    """The time that all its threads have run. Linux gives psutil's figure only to 10 ms."""
    threads = Path(f"/proc/{server.pid}/task").glob("*/schedstat")
    return sum(int(file.read_text().split()[0]) for file in threads) / 1e6


def time_calls(site: Site, port: int, keys: list[str], count: int, server: psutil.Process) -> bool:
    rng, waits, kinds, spent = Random(1), [], Counter(), [cpu_ms(server)]
    with closing(HTTPConnection("127.0.0.1", port)) as http, closing(client.new_producer(site)) as producer:
        for n, words in enumerate(islice(cycle(ORDERS), count)):
            if n % CALLS_TO_A_MESSAGE == 0:
                result = {"type": "observation", "id": f"bench{n}", "measure": "morse", "value": 30}
                times = dict.fromkeys(("at", "known_at"), datetime.now(UTC).isoformat())
                producer.send(topic(site, "in"), json.dumps(result | times | {"patient": rng.choice(keys)}).encode())
            path, body = f"/cds-services/fallwatch-{words[0]}", json.dumps(hook_call(rng.choice(keys), *words)).encode()
            headers = {"Authorization": f"Bearer {EXAMPLE['token'](f'http://127.0.0.1:{port}{path}')}"}
            began = time.perf_counter()
            http.request("POST", path, body, headers)
            cards = json.load(http.getresponse())["cards"]
            waits.append(1000 * (time.perf_counter() - began))
            spent.append(cpu_ms(server))
            kinds.update([card["source"]["topic"]["code"] for card in cards] or ["none"])
    costs = [after - before for before, after in pairwise(spent)]
    p99, cpu_p99 = (sorted(times)[int(0.99 * count)] for times in (waits, costs))
    print(f"{count:,} calls about {len(keys):,} patients in beds gave {dict(kinds)}")
    print(f"Median {median(waits):.1f} ms, p99 {p99:.1f} ms, slowest {max(waits):.0f} ms")
    print(f"The service's CPU for a call: mean {mean(costs):.1f} ms, p99 {cpu_p99:.1f} ms, most {max(costs):.0f} ms")
    print(f"Memory {server.memory_info().rss / 2**20:.0f} MB; load average {psutil.getloadavg()[0]:.1f}")
    print(f"Target of 99% within {TARGET_MS} ms: {'met' if p99 <= TARGET_MS else 'MISSED'}")
    return p99 <= TARGET_MS


def main(calls: int = 3000, models: Path | None = None, healthchain: Path | None = None) -> None:
    """`healthchain` is the folder of its environment, which is made if it is not there."""
    python = healthchain_python((healthchain or user_cache_path("fallwatch") / "healthchain").absolute())
    options, port = ["--models", models.absolute()] if models else [], free_port()
    base = f"http://127.0.0.1:{port}"
    with (
        tempfile.TemporaryDirectory() as scratch,
        chdir(scratch),
        local_broker(broker := free_port(), Path(scratch) / "kafka"),
        Services(site := Site(kafka={"broker": with_coordinator(f"127.0.0.1:{broker}")}), Path(scratch)) as services,
    ):
        EXAMPLE["make_keys"]()
        clients = [{"issuer": EXAMPLE["ISSUER"], "keys_file": str(EXAMPLE["PUBLIC"])}]
        settings = {"url": base, "port": port, "board_url": "https://board.example", "data": ".", "clients": clients}
        services.env |= {"FALLWATCH_CDS": json.dumps(settings), "PYTHONPATH": str(ROOT)}
        services.env["FALLWATCH_MODELS__ALLOW_SIMULATED"] = "true"
        fallen = Patient("990001", start=datetime.now(UTC))
        client.publish(site, in_beds(fallen.start))
        others = [Patient(f"9910{n}", start=fallen.start).admit(-0.1) for n in range(SPARE_BEDS)]
        services.publish(fallen.admit(-0.2), fallen.report_fall(-0.1), *others, key="today")
        for role in ("ingest", "score"):
            services.start(role, *options)
        services.settle(seconds=900)
        keys = [state.record.patient for state in services.states().values() if state.in_bed]
        server = psutil.Process(services.ready(services.start("cds", *options)).pid)
        print(f"The service started in {sum(server.cpu_times()[:2]):.1f} s of CPU")
        check_with_healthchain(python, base, fallen)
        is_met = time_calls(site, port, keys, calls, server)
        services.log.unlink()
    raise typer.Exit(not is_met)


if __name__ == "__main__":
    app = typer.Typer(pretty_exceptions_enable=False, add_completion=False)
    app.command()(main)
    app()
