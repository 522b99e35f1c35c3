"""Fallwatch beside its peers, in one run, on a real broker and a simulated feed: python -m benchmarks"""

import gc
import os
import random
import tempfile
from pathlib import Path
from statistics import median
from typing import Annotated

import typer

from benchmarks import board, commands, files, gateway, latency, pages, throughput
from benchmarks.release import ROOT, cost_of, unpack_release
from models.simulation import write_history
from schemas.read.framing import split_messages
from schemas.settings.site import load_site
from streams.admin.broker import free_port, local_broker

TARGETS = ("bytewax", "files", "latency", "mllp")
PARTS = (*TARGETS, "tutorial", "commands", "board")
TUTORIAL_MESSAGES = 12_000
TRAIN = """
from pathlib import Path
from models.simulation import write_history
from schemas.site import Site
from streams.training import train
write_history(Path({folder!r}, "history"), 2000, {seed}, reported_share=1, fall_rate=12)
train([Path({folder!r}, "history", "messages")], Path({folder!r}, "models"), Site(), quick=True)
"""


def report(work, figure, target, met):
    print(f"{work:<66} {figure:<52} target {target}: {'met' if met else 'MISSED'}", flush=True)


def compare(work, ours, theirs, target, *, are_rates=True):
    """Each round's two figures were taken back to back, so their ratio is steadier than either."""
    ratios = sorted(mine / other if are_rates else other / mine for mine, other in zip(ours, theirs, strict=True))
    figure = f"{median(ours):,.1f} against {median(theirs):,.1f}: {median(ratios):.2f} times"
    report(work, f"{figure} ({ratios[0]:.2f} to {ratios[-1]:.2f})", target, median(ratios) >= target)


def messages_of(folder):
    return list(split_messages([(folder / "messages" / "feed.hl7").read_bytes()], print))


def beside_bytewax(name, messages, site, release, folder, rounds):
    _, expected = throughput.engine_alone(site, messages)
    ours, on_release, on_ours = zip(
        *(
            (
                throughput.messages_per_cpu_second(throughput.FALLWATCH, site, messages, expected, folder),
                throughput.bytewax_rate(release, site, messages, expected),
                throughput.bytewax_rate(ROOT, site, messages, expected),
            )
            for _ in range(rounds)
        ),
        strict=True,
    )
    compare(f"Messages a CPU-second, {name}, beside Bytewax with 0.1.0", ours, on_release, 2)
    compare("  beside Bytewax with this engine", ours, on_ours, 1)


def beside_parsers(feeds, release, folder, rounds):
    for name, messages in feeds.items():
        file = files.without_notes(messages, folder / f"{name}.hl7")
        given = file, "--site", folder / "realistic" / "site.toml"
        taken = [
            (files.score(ROOT, *given), files.score(release, *given), files.parse(files.PARSE_HL7, file))
            for _ in range(rounds)
        ]
        cpu = zip(*((ours.cpu_seconds, old.cpu_seconds) for ours, old, _ in taken), strict=True)
        compare(f"CPU seconds of score, {name}, beside 0.1.0", *cpu, 2, are_rates=False)
        clock = zip(*((ours.seconds, parsing.seconds) for ours, _, parsing in taken), strict=True)
        compare("  seconds, beside python-hl7 only parsing", *clock, 5, are_rates=False)
    if files.MIMIC.is_dir():
        (site := folder / "mimic.toml").write_text(files.MIMIC_SITE)
        taken = [
            (files.score(ROOT, files.MIMIC, "--site", site).seconds, files.parse(files.PARSE_FHIR, files.MIMIC).seconds)
            for _ in range(rounds)
        ]
        work = "Seconds of score, MIMIC, beside fhir.resources only parsing"
        compare(work, *zip(*taken, strict=True), 3, are_rates=False)


def latencies(messages, site, folder):
    some = messages[: 30 * latency.RATE]
    times, wanted = latency.latencies_ms(site, some, throughput.engine_alone(site, some)[1], folder)
    middle, p99 = median(times), times[int(len(times) * 0.99)]
    work = f"Publish to risk at {latency.RATE} a second ({len(times):,} of {wanted:,} matched)"
    report(work, f"median {middle:.1f} ms, p99 {p99:.1f} ms", "20 and 100 ms", middle < 20 and p99 < 100)
    times = pages.page_latencies_ms(site, some, folder)
    middle, p99 = median(times), times[int(len(times) * 0.99)]
    report("Publish to page during a back-fill", f"median {middle:.0f} ms, p99 {p99:.0f} ms", "250 ms", p99 < 250)


def main(
    admissions: Annotated[int, typer.Option(help="Of the tidy feed. The realistic one has half as many.")] = 2000,
    rounds: Annotated[int, typer.Option(help="How often each figure is taken. The median is reported.")] = 3,
    seed: Annotated[int | None, typer.Option(help="A fresh one by default.")] = None,
    part: Annotated[
        list[str] | None, typer.Option(help=f"Any of {', '.join(PARTS)}; the first four by default.")
    ] = None,
):
    seed, parts = random.randrange(10**6) if seed is None else seed, part or TARGETS
    gc.set_threshold(50_000, 20, 20)  # as in the workers
    with tempfile.TemporaryDirectory() as scratch, local_broker(port := free_port(), Path(scratch) / "kafka"):
        folder = Path(scratch)
        release = unpack_release(folder / "release")
        simulate = ("-m", "streams", "simulate", "--format", "hl7", "--admissions")
        cost_of(release, *simulate, admissions, "--seed", seed, "--out", folder / "tidy")
        write_history(folder / "realistic", admissions // 2, seed, format="hl7", realistic=True)
        feeds = {name: messages_of(folder / name) for name in ("tidy", "realistic")}
        sizes = " and ".join(f"{len(messages):,} {name}" for name, messages in feeds.items())
        print(f"Seed {seed}: {sizes} simulated messages. Load average {os.getloadavg()[0]:.1f}.")
        site = load_site(folder / "realistic" / "site.toml")
        site.kafka.broker, site.models.bundle = f"127.0.0.1:{port}", folder / "models"
        if set(parts) - {"files", "mllp", "board"}:  # both versions can open a bundle that the older one has trained
            cost_of(release, "-c", TRAIN.format(folder=str(folder), seed=seed + 1))
        for name, messages in feeds.items() if "bytewax" in parts else ():
            beside_bytewax(name, messages, site, release, folder, rounds)
        if "tutorial" in parts:
            some = feeds["tidy"][:TUTORIAL_MESSAGES]
            _, expected = throughput.engine_alone(site, some)
            routes = throughput.FALLWATCH, throughput.TUTORIAL
            rates = ([throughput.messages_per_cpu_second(route, site, some, expected, folder)] for route in routes)
            compare("Messages a CPU-second, tidy, beside tutorial Faust", *rates, 20)
        if "files" in parts:
            beside_parsers(feeds, release, folder, rounds)
        if "latency" in parts:
            latencies(feeds["realistic"], site, folder)
        if "mllp" in parts:
            acks = gateway.acknowledged_a_second(site)
            report("MLLP, one connection, stored before each ACK", f"{acks:,.0f} a second", 300, acks >= 300)
        if "commands" in parts:
            for size, name, seconds, megabytes in commands.command_times(site, seed, folder):
                print(f"{size:<6} {name:<26} {seconds:8.1f} s {megabytes:6,.0f} MB", flush=True)
        if "board" in parts:
            board.time_board(site, folder / "board")


if __name__ == "__main__":
    app = typer.Typer(pretty_exceptions_enable=False, add_completion=False)
    app.command()(main)
    app()
