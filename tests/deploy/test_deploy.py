"""The files in deploy/, checked by their own tools and against the commands, settings and metrics that exist."""

import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import typer
import yaml
from prometheus_client import REGISTRY

from schemas.settings.site import Site, load_site
from streams.cli import app
from streams.runtime import endpoint, metrics  # noqa: F401 (importing them registers the metrics)
from streams.services.roles import Role, monitoring_port

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
COMPOSE = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
UNIT = (DEPLOY / "systemd" / "fallwatch@.service").read_text()
PAGES = [ROOT / "docs" / "reference" / f"{name}.md" for name in ("operations", "security")]


def tool(name, *arguments):
    if not shutil.which(name):
        pytest.skip(f"{name} is not installed")
    done = subprocess.run([name, *arguments], cwd=DEPLOY, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def parse(name, *arguments):
    """The command's parameters. Raises if it has no such option or choice."""
    command = typer.main.get_command(app).commands[name]
    return command.make_context(name, list(arguments)).params


def test_compose_accepts_both_files():
    merged = yaml.safe_load(tool("docker-compose", "-f", "compose.yaml", "-f", "compose.gpu.yaml", "config").stdout)
    assert merged["services"]["notes"]["image"] == "fallwatch:gpu" and merged["services"]["notes"]["read_only"]


def test_promtool_accepts_the_rules_and_each_fires_when_it_should():
    tool("promtool", "check", "config", "prometheus/prometheus.yml")
    tool("promtool", "test", "rules", Path(__file__).with_name("alerts_test.yml"))


def test_systemd_accepts_the_units(tmp_path):
    installed = UNIT.replace("/opt/fallwatch/bin", str(Path(sys.executable).parent))
    (tmp_path / "fallwatch@.service").write_text(installed)
    target = shutil.copy(DEPLOY / "systemd" / "fallwatch.target", tmp_path)
    assert "fallwatch" not in tool("systemd-analyze", "verify", target, tmp_path / "fallwatch@score.service").stderr


def test_compose_and_systemd_run_every_role():
    assert [parse(*COMPOSE[role]["command"])["roles"][0] for role in Role] == list(Role)
    command = re.search(r"ExecStart=\S+ (.*)", UNIT)[1]
    wanted = re.findall(r"fallwatch@(\w+)", (DEPLOY / "systemd" / "fallwatch.target").read_text())
    assert [parse(*command.replace("%i", role).split())["roles"][0] for role in wanted] == list(Role)


def test_the_site_file_loads_and_gives_the_ports_that_are_published_and_scraped():
    site = load_site(DEPLOY / "site" / "site.toml")
    (job,) = yaml.safe_load((DEPLOY / "prometheus" / "prometheus.yml").read_text())["scrape_configs"]
    assert {one["names"][0]: one["port"] for one in job["dns_sd_configs"]} == {
        role: monitoring_port(role, site) for role in Role
    }
    assert COMPOSE["gateway"]["ports"] == [f"127.0.0.1:2575:{site.gateway.mllp[0].port}"]
    assert COMPOSE["board"]["ports"] == [f"127.0.0.1:8480:{site.board.port}"]
    commented = re.sub(r"(?m)^# ?(?=\[|\w+ = |$)", "", (DEPLOY / "site" / "site.toml").read_text())
    assert not site.cds and COMPOSE["cds"]["ports"] == [f"127.0.0.1:8490:{Site(**tomllib.loads(commented)).cds.port}"]
    assert COMPOSE["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"].endswith(site.kafka.broker)


def test_the_image_copies_what_exists_and_does_not_run_as_root():
    text = (DEPLOY / "Dockerfile").read_text()
    sent = (DEPLOY / "Dockerfile.dockerignore").read_text().split()
    for name in (name for line in re.findall(r"^COPY ([^-].*)", text, re.M) for name in line.split()[:-1]):
        assert (ROOT / name).exists() and f"!{name}" in sent
    parse(*re.search(r"bin/fallwatch (.*?) \\", text)[1].split())
    assert re.findall(r"^USER (.*)", text.rpartition("FROM")[2], re.M) == ["10001"]


def test_the_rules_and_the_manual_name_the_metrics_that_exist():
    def named(text):
        return {re.sub("_(total|sum|count|bucket)$", "", name) for name in re.findall(r"fallwatch_\w+", text)}

    existing = {metric.name for metric in REGISTRY.collect() if metric.name.startswith("fallwatch")}
    assert named((DEPLOY / "prometheus" / "alerts.yml").read_text()) <= existing == named(PAGES[0].read_text())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_manuals_commands_and_settings_exist(page, tmp_path):
    text = page.read_text()
    for line in re.findall(r"^fallwatch (.*)", text, re.M):
        parse(*shlex.split(line, comments=True))
    for block in re.findall(r"```toml\n(.*?)```", text, re.S):
        (tmp_path / "site.toml").write_text(block)
        load_site(tmp_path / "site.toml")
