"""The roles' metrics. They are updated once a batch, and every label's values come from a fixed list."""

from bisect import bisect_left
from collections import Counter as Count
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate

from prometheus_client import REGISTRY, Counter, Gauge, Histogram, disable_created_metrics
from prometheus_client.core import HistogramMetricFamily
from prometheus_client.registry import Collector

from schemas.records.outputs import Alert, AnyOutput, DeadLetter, Risk
from streams.feeds.tally import Tally

disable_created_metrics()  # type: ignore[no-untyped-call]

LAG = Gauge("fallwatch_lag_records", "Records of this worker's partitions that it has yet to read.", ["role"])
LATENCY = Histogram(
    "fallwatch_latency_seconds",
    "For each batch, from its oldest record's arrival in Kafka until Kafka has the results.",
    ["role"],
    buckets=(0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600, 3600),
)
MESSAGES = Counter("fallwatch_messages", "Messages read.")
LAST_MESSAGE = Gauge("fallwatch_last_message_timestamp_seconds", "When each feed's last message arrived.", ["feed"])
DEAD_LETTERS = Counter("fallwatch_dead_letters", "Messages that could not be read or scored.")
UNMAPPED = Counter("fallwatch_unmapped_codes", "Codes that mean nothing to Fallwatch with this site file.")
WRONG_TIMES = Counter("fallwatch_wrong_times", "Times that could not be right, and were replaced or left out.")
UNREAD = Gauge("fallwatch_unread_patients", "Patients in beds about whom something could not be read.", ["kind"])
CENSUS = Gauge("fallwatch_census", "Patients in beds on this worker's partitions.")
OPEN_ALERTS = Gauge("fallwatch_open_alerts", "Open alerts about those patients.")
ALERTS = Counter("fallwatch_alerts", "Alert records sent.", ["kind", "state", "priority"])
BANDS = Counter("fallwatch_scores", "Risk records sent about patients in beds.", ["band"])
DELIVERIES = Counter("fallwatch_deliveries", "What became of each attempt to deliver.", ["receiver", "outcome"])
FAILING = Gauge("fallwatch_delivery_failing_seconds", "How long the oldest failing delivery has failed.", ["receiver"])
SET_ASIDE = Gauge("fallwatch_deliveries_set_aside", "Messages that wait for `fallwatch redeliver`.", ["receiver"])
LOST_INPUT = Gauge("fallwatch_lost_input_records", "Records deleted unread, that no one has acknowledged.")
CDS_CALLS = Counter("fallwatch_cds_calls", "Calls to the CDS Hooks service, by their answer.", ["status"])
CDS_CARDS = Counter("fallwatch_cds_cards", "Cards returned.", ["kind"])
CDS_SECONDS = Histogram(
    "fallwatch_cds_seconds", "From a call's headers to its answer.", buckets=(0.005, 0.01, 0.025, 0.05, 0.1, 0.5, 2.5)
)

FEEDS = {
    **dict.fromkeys(("ADT", "BAR"), "adt"),
    **dict.fromkeys(("ORU", "OUL"), "results"),
    **dict.fromkeys(("ORM", "OMP", "RDE", "RAS"), "medications"),
    "MDM": "documents",
}


class _Distribution(Collector):
    """A histogram that takes a batch of values at once."""

    bounds = (0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 1.0)

    def __init__(self) -> None:
        self._counts: dict[str, Count[int]] = {"cox": Count(), "boosted": Count()}
        self._sums = dict.fromkeys(self._counts, 0.0)

    def observe(self, model: str, values: Sequence[float]) -> None:
        self._counts[model].update([bisect_left(self.bounds, value) for value in values])
        self._sums[model] += sum(values)

    def collect(self) -> Iterator[HistogramMetricFamily]:
        family = HistogramMetricFamily("fallwatch_risk_24h", "The 24-hour risks that were sent.", labels=["model"])
        limits = [*map(str, self.bounds), "+Inf"]
        for model, counts in self._counts.items():
            totals = accumulate(counts[n] for n in range(len(limits)))
            family.add_metric([model], list(zip(limits, totals, strict=True)), self._sums[model])
        yield family


REGISTRY.register(RISKS := _Distribution())


class FeedClock:
    def __init__(self) -> None:
        self._latest_ms: dict[str, int] = {}

    def note(self, arrivals_ms: Mapping[str, int]) -> None:
        """`arrivals_ms` is by `Parsed.kind`, which a sender chooses, and so is no label."""
        for kind, at_ms in arrivals_ms.items():
            feed = FEEDS.get(kind[:3], "other") if "^" in kind else "fhir" if kind[:1].isupper() else "other"
            if at_ms > self._latest_ms.get(feed, 0):
                self._latest_ms[feed] = at_ms
                LAST_MESSAGE.labels(feed).set(at_ms / 1000)


def count_messages(tally: Tally) -> None:
    MESSAGES.inc(tally.messages)
    if tally.dead_letters or tally.unmapped or tally.wrong_times:
        WRONG_TIMES.inc(tally.wrong_times)
        DEAD_LETTERS.inc(tally.dead_letters.total())
        UNMAPPED.inc(tally.unmapped)


def count_outputs(outputs: Iterable[AnyOutput]) -> None:
    scored = []
    for output in outputs:
        if type(output) is Risk and output.status == "admitted" and output.band != "none":
            scored.append(output)
        elif type(output) is Alert:
            ALERTS.labels(output.kind, output.state, output.priority).inc()
        elif type(output) is DeadLetter:
            DEAD_LETTERS.inc()
    if scored:
        for band, count in Count([risk.band for risk in scored]).items():
            BANDS.labels(band).inc(count)
        RISKS.observe("cox", [risk.cox.risk_24h for risk in scored if risk.cox])
        RISKS.observe("boosted", [risk.boosted.risk_24h for risk in scored if risk.boosted])
