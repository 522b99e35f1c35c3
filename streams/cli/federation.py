"""The commands that learn across hospitals."""

import re
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from schemas.errors import UserError, writing
from streams.cli.options import ModelsFolder, Paths, SiteFile, open_site, say
from streams.cli.progress import watched

if TYPE_CHECKING:
    from models.federated.hospital import Hospital
    from models.federated.messages import Finish
    from schemas.settings.site import Site

app = typer.Typer()
federate = typer.Typer(help="Grow one boosted model across hospitals, with no patient's row leaving any.")
app.add_typer(federate, name="federate", no_args_is_help=True)

Out = Annotated[Path, typer.Option(metavar="DIR", help="Where to write the bundle to use, and report.html.")]
Seed = Annotated[int, typer.Option(min=0, max=2**31 - 1, help="The same seed gives the same folds.")]
Token = Annotated[Path, typer.Option(metavar="FILE", help="The secret that the coordinator and the hospitals share.")]
Wait = Annotated[float, typer.Option(min=1, metavar="SECONDS", help="How long to wait for the others to come.")]
FROM = typer.Option("--from", metavar="DIR", help="Another hospital's bundle, to continue from.")


@app.command()
def retrain(
    paths: Paths,
    other: Annotated[Path, FROM],
    out: Out,
    models: ModelsFolder = None,
    site_file: SiteFile = None,
    seed: Seed = 1,
) -> None:
    """Continue another hospital's boosted model on this history, and use it only if it beats this hospital's own."""
    _learn(paths, out, open_site(site_file, models), other, None, seed)


@federate.command()
def serve(
    hospitals: Annotated[int, typer.Option(min=2, max=100, help="How many will join.")],
    certificate: Annotated[Path, typer.Option(metavar="FILE", help="The coordinator's TLS certificate, as PEM.")],
    key: Annotated[Path, typer.Option(metavar="FILE", help="Its private key.")],
    token_file: Token,
    listen: Annotated[str, typer.Option(metavar="HOST:PORT")] = "127.0.0.1:9099",
    rounds: Annotated[int, typer.Option(min=1, help="Turns at each hospital, of four trees each.")] = 15,
    wait: Wait = 3600,
    turn_seconds: Annotated[float, typer.Option(min=1, help="A hospital that takes longer has dropped out.")] = 600,
) -> None:
    """Coordinate one federation, then exit. This needs no patient data."""
    _check(listen)
    from models.federated.coordinator import Plan, coordinate
    from models.federated.credentials import read_identity, read_token

    plan = Plan(hospitals, read_token(token_file), rounds, wait, turn_seconds)
    coordinate(listen, *read_identity(certificate, key), plan, say)
    say("Every hospital has the federated model.")


@federate.command()
def join(
    paths: Paths,
    name: Annotated[str, typer.Option(help="What the others call this hospital.")],
    ca: Annotated[Path, typer.Option(metavar="FILE", help="The coordinator's certificate, or its issuer's.")],
    token_file: Token,
    out: Out,
    coordinator: Annotated[str, typer.Option(metavar="HOST:PORT")] = "127.0.0.1:9099",
    other: Annotated[Path | None, FROM] = None,
    models: ModelsFolder = None,
    site_file: SiteFile = None,
    seed: Seed = 1,
    wait: Wait = 600,
) -> None:
    """Take part with this history, and compare the separate, retrained and federated models on its patients."""
    _check(coordinator)
    from models.federated.credentials import read_authority, read_token
    from models.federated.member import Member, take_part
    from models.federated.messages import NAME

    if not re.match(NAME, name):
        raise UserError("--name takes up to 40 letters, digits, spaces, dots and dashes.")
    token, authority = read_token(token_file), read_authority(ca)

    def federation(hospital: "Hospital") -> "Finish":
        return take_part(Member(hospital, name, token, say), coordinator, authority, wait)

    _learn(paths, out, open_site(site_file, models), other, federation, seed)


def _check(address: str) -> None:
    if not find_spec("flwr"):
        raise UserError("Federation needs Flower: install Fallwatch with its extra, as `pip install '.[federated]'`.")
    match = re.fullmatch(r"(?:[\w.-]+|\[[\da-fA-F:]+\]):(\d{1,5})", address)
    if not match or not 0 < int(match[1]) < 2**16:
        raise UserError(f"{address!r} is not an address: write it as HOST:PORT.")


def _learn(
    paths: list[Path],
    out: Path,
    site: "Site",
    other: Path | None,
    federation: "Callable[[Hospital], Finish] | None",
    seed: int,
) -> None:
    from models.bundle import NOTES, Bundle, load_bundle, save_bundle
    from models.document.page import metrics_of, write_report
    from models.federated.runs import learn_from_others, trees_in
    from models.report.card import write_card
    from streams.offline.training.runs import check_writable
    from streams.offline.training.whole_chart import examples_for

    folder = site.models.bundle
    if out.resolve() in [each.resolve() for each in (folder, other) if each]:
        raise UserError(f"That would replace the bundle in {out}: give --out another folder.")
    own, theirs = load_bundle(folder) if folder else None, trees_in(other) if other else None
    check_writable(out)
    with watched() as progress:
        examples = examples_for(own or Bundle(), paths, site, progress, say)
        bundle, sections = learn_from_others(examples, site, own, theirs, federation, seed, progress)
    with writing(out):
        save_bundle(bundle, out, folder / NOTES if folder and (folder / NOTES).is_dir() else None)
        write_report(out, "Fall models: across hospitals", sections, simulated=bundle.simulated or examples.simulated)
        write_card(out, bundle, site, metrics_of(sections), None, simulated=bundle.simulated or examples.simulated)
    for finding in filter(None, (section.finding for section in sections)):
        say(finding)
    say(f"Wrote the bundle to {out}. Read {out / 'report.html'}.")
