"""Times the board's performance page with 2,000 patients in beds and a year of made-up history, with no broker.

    python -m benchmarks.performance_page

The page reads running sums, and each fall's own stay. So every stay with a fall has all its scores here, and one in
twenty of the others.
"""

import statistics
import time
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import msgspec
from msgspec.structs import replace

from models.bundle import load_bundle
from schemas.records.outputs import Alert, Fall, Risk, Spell, to_json
from streams.services.board.store import Published
from tests.messages import START, Patient, Scored
from tests.streams.services.board.served import Served

BEDS, WARDS, STAY_DAYS, DAYS, REQUESTS = 2000, 60, 5, 365, 20
BUNDLE = Path(__file__).parents[1] / "tests/stored/format-2/bundle"
NOW = START + timedelta(days=DAYS)


def history(scored: Risk, fell: Fall) -> Iterator[Risk | Fall | Alert]:
    """The engine made the two records that the others are copied from, so they are of a real size."""
    rng, stay = Random(1), timedelta(days=STAY_DAYS)
    for n in range(stays := BEDS * DAYS // STAY_DAYS):
        came, who = START + (NOW - START) * n / stays, {"patient": f"P|{n}", "stay": "V", "ward": f"W{n % WARDS}"}
        where = who | {"admitted_at": came, "spells": (Spell(came, who["ward"], "", True),)}
        falls, is_in_bed = rng.random() < STAY_DAYS * 3.5 / 1000, came + stay > NOW
        is_high = rng.random() < (0.6 if falls else 0.2)
        for at in (came + stay * step / 10 for step in range(10 if falls or not rng.randrange(20) else is_in_bed)):
            cox = replace(scored.cox, risk_24h=rng.lognormvariate(-6, 1))
            if at < NOW:
                yield replace(scored, **where, as_of=at, band="high" if is_high else "low", cox=cox)
        if is_high:
            yield Alert(
                **who, alert=f"a{n}", kind="high_risk", state="cleared", priority="notify", reason="", as_of=came
            )
        if not is_in_bed:
            yield Risk(**where, status="discharged", as_of=came + stay, discharged_at=came + stay)
        if falls and (at := came + stay * rng.random()) < NOW:
            before = replace(fell.before, at=at, until=at, band="high" if is_high else "low")
            yield replace(fell, **who, fall=f"f{n}", at=at, before=before)


def main() -> None:
    bundle, one = load_bundle(BUNDLE), Patient()
    messages = one.admit(), one.diagnose("F03.90", 1), one.morse(55, 2), one.order("lorazepam", 3), one.report_fall(9)
    real = Scored(*messages, bundle=bundle)
    records = history(msgspec.convert(real.risk, Risk), msgspec.convert(real.falls[0], Fall))
    with TemporaryDirectory() as folder:
        board = Served(Path(folder), bundle=bundle)
        try:
            board.now = NOW
            board.store.take(Published("risk", 0, n, NOW.timestamp(), to_json(one)) for n, one in enumerate(records))
            for path in ("/performance", "/performance?ward=W1", "/quality"):
                assert board.fetch(path).status == 200
                waits, began = [], time.process_time()
                for _ in range(REQUESTS):
                    start = time.perf_counter()
                    board.fetch(path)
                    waits.append(1000 * (time.perf_counter() - start))
                cpu = 1000 * (time.process_time() - began) / REQUESTS
                median = statistics.median(waits)
                print(f"{path:<24} median {median:4.0f} ms, slowest {max(waits):4.0f} ms, CPU {cpu:4.0f} ms")
        finally:
            board.close()


if __name__ == "__main__":
    main()
