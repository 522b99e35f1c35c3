"""Fallwatch beside its peers, in one run, on a real broker and a simulated feed: python -m benchmarks"""

import gc
import os
import random
import tempfile
from pathlib import Path
from statistics import median
from typing import Annotated

import typer
from platformdirs import user_cache_path

from benchmarks import board, commands, files, gateway, latency, throughput
from models.simulation import feed, simulate, write_history
from schemas.site import Site
from streams.kafka.broker import free_port, local_broker
from streams.training import train

TARGETS = ("tutorial", "quix", "latency", "files", "mllp")
PARTS = (*TARGETS, "commands", "board")


def report(work, figure, target, met):
    print(f"{work:<58} {figure:<44} target {target}: {'met' if met else 'MISSED'}", flush=True)


def compare(work, ours, theirs, times):
    report(
        work, f"{ours:,.0f} against {theirs:,.0f}: {ours / theirs:.2f} times", f"{times:.2f}", ours / theirs >= times
    )


def main(
    admissions: int = 3000,
    seed: Annotated[int | None, typer.Option(help="A fresh one by default.")] = None,
    part: Annotated[
        list[str] | None, typer.Option(help=f"Any of {', '.join(PARTS)}; the first five by default.")
    ] = None,
):
    seed, parts = random.randrange(10**6) if seed is None else seed, part or TARGETS
    gc.set_threshold(50_000, 20, 20)  # as in the workers
    messages = [raw for _, raw in feed(simulate(admissions, seed), "hl7")]
    print(
        f"Seed {seed}: {len(messages):,} simulated messages. Load average {os.getloadavg()[0]:.1f}. "
        "Rates are messages per CPU-second."
    )
    with tempfile.TemporaryDirectory() as scratch, local_broker(port := free_port(), Path(scratch) / "kafka"):
        folder = Path(scratch)
        site = Site(kafka={"broker": f"127.0.0.1:{port}"}, models={"bundle": folder / "models"})
        write_history(folder / "history", 2000, seed + 1, reported_share=1, fall_rate=12)
        train([folder / "history" / "messages"], folder / "models", Site(), quick=True)
        seconds, expected = throughput.engine_alone(site, messages)

        def rate(route, count):
            return throughput.messages_per_cpu_second(route, site, messages[:count], expected, folder)

        if {"tutorial", "quix"} & set(parts):
            ours = rate(throughput.FALLWATCH, len(messages))
            compare("HL7 in, risk out, beside the engine alone", ours, len(messages) / seconds, 2 / 3)
        if "tutorial" in parts:
            compare("  beside tutorial Faust (the first 12,000 messages)", ours, rate(throughput.TUTORIAL, 12_000), 20)
        if "quix" in parts:
            quix = throughput.quix_command(user_cache_path("fallwatch") / "peers")
            compare("  beside Quix Streams", ours, rate(quix, len(messages)), 2)
        if "latency" in parts:
            times, wanted = latency.latencies_ms(site, messages[: 30 * latency.RATE], expected, folder)
            middle, p99 = median(times), times[int(len(times) * 0.99)]
            work = f"Publish to risk at {latency.RATE} a second ({len(times):,} of {wanted:,} matched)"
            report(work, f"median {middle:.1f} ms, p99 {p99:.1f} ms", "20 and 100 ms", middle < 20 and p99 < 100)
        if "files" in parts:
            for wire, peer in (("hl7", "python-hl7"), ("fhir", "fhir.resources")):
                some = [raw for _, raw in feed(simulate(admissions, seed), wire)]
                ours, theirs, reading = files.score_beside_parser(wire, some, site.models.bundle, folder)
                compare(f"fallwatch score, beside {peer} only parsing", ours, theirs, 5)
                print(f"  Fallwatch only reading: {reading:,.0f}, {reading / theirs:.2f} times")
        if "mllp" in parts:
            acks = gateway.acknowledged_a_second(site)
            report("MLLP, one connection, stored before each ACK", f"{acks:,.0f} a second", 300, acks >= 300)
        if "commands" in parts:
            for name, sizes in commands.command_times(site, seed, folder).items():
                print(f"{name:<24}", *(f"{seconds:8.1f} s {megabytes:6,.0f} MB" for seconds, megabytes in sizes))
        if "board" in parts:
            board.time_board(site, folder / "board")


if __name__ == "__main__":
    app = typer.Typer(pretty_exceptions_enable=False, add_completion=False)
    app.command()(main)
    app()
