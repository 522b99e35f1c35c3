"""Commands that run until they are stopped."""

import os
import time
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from streams.cli.options import Broker, ModelsFolder, SiteFile, open_site, say
from streams.services.roles import Role, roles_of

app = typer.Typer()


class Level(StrEnum):
    debug = "debug"
    info = "info"
    warning = "warning"


@app.command()
def demo(seconds: Annotated[float | None, typer.Option(min=1, help="Stop after this long live.")] = None) -> None:
    """Run a local broker, every service and a simulated hospital, and print risks and alerts as they come."""
    from streams.admin.demo import run_demo
    from streams.runtime.processes import interrupt_on_termination

    interrupt_on_termination()
    with suppress(KeyboardInterrupt):
        run_demo(seconds)


@app.command()
def broker(
    port: Annotated[int, typer.Option(min=1, max=65535)] = 9092,
    data: Annotated[Path | None, typer.Option(metavar="DIR", help="Where the topics are kept.")] = None,
) -> None:
    """Run one Apache Kafka node on loopback, in the foreground."""
    from platformdirs import user_data_path

    from streams.admin.broker import broker_command

    data = data or user_data_path("fallwatch") / "broker"
    command = broker_command(port, data)
    say(f"Starting Apache Kafka on 127.0.0.1:{port}, with its data in {data}. Ctrl-C stops it.")
    os.execv(command[0], command)


@app.command()
def run(
    roles: Annotated[list[Role] | None, typer.Option("--role", help="Repeat for several; all by default.")] = None,
    site_file: SiteFile = None,
    models: ModelsFolder = None,
    broker: Broker = None,
    mllp_port: Annotated[int | None, typer.Option(min=1, max=65535, help="The first MLLP listener's; 2575.")] = None,
    http_port: Annotated[int | None, typer.Option(min=1, max=65535, help="The HTTP endpoint's; 8470.")] = None,
    board_port: Annotated[int | None, typer.Option(min=1, max=65535, help="The ward board's; 8480.")] = None,
    log_level: Level = Level.info,
) -> None:
    """Create any missing topics, and run the services."""
    from streams.runtime.logs import start_logging
    from streams.runtime.processes import interrupt_on_termination
    from streams.runtime.supervisor import Supervisor
    from streams.services.roles import prepare, serve

    site = open_site(site_file, models, broker)
    site.gateway.use_ports(mllp_port, http_port)
    site.board.port = board_port or site.board.port
    chosen = list(dict.fromkeys(roles or roles_of(site)))
    start_logging(chosen[0] if len(chosen) == 1 else "supervisor", log_level)
    interrupt_on_termination()
    with suppress(KeyboardInterrupt):
        if len(chosen) == 1:
            serve(chosen[0], site)
            return
        prepare(chosen, site)
        given = {"site": site_file, "models": models, "broker": broker, "log-level": log_level}
        ports = {"mllp-port": mllp_port, "http-port": http_port, "board-port": board_port}
        options = [f"--{name}={value}" for name, value in (*given.items(), *ports.items()) if value]
        with Supervisor(chosen, options) as supervisor:
            while True:
                supervisor.tend()
                time.sleep(0.2)
