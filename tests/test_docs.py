"""The manual's commands, links and settings."""

import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import typer

from schemas.site import Site
from streams.cli import app
from tests.services import json_lines

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    inline = re.findall(r"`(fallwatch [a-z][^`\n]*)`", page.read_text())
    parts = (part.strip() for line in lines + inline for part in re.split(r" \| |&&", line))
    return [shlex.split(part, comments=True)[1:] for part in parts if part.startswith("fallwatch ")]


def test_the_walk_from_sample_files_to_a_patient_runs_as_written(tmp_path):
    path = f"PATH={shlex.quote(str(Path(sys.executable).parent))}:$PATH\n"
    script = path + "".join(blocks(ROOT / "docs" / "go-live.md", "sh"))
    done = subprocess.run(["bash", "-euc", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    results = json_lines((tmp_path / "results.jsonl").read_text())
    assert len({record["stay"] for record in results if record["type"] == "risk"}) == 200
    assert "ELM|700101" in done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_option_link_and_setting_exists(page):
    for words in commands(page):
        command = typer.main.get_command(app)
        while words and hasattr(command, "commands") and not words[0].startswith("-"):
            command = command.commands[words.pop(0)]
        known = {"--help", *(name for parameter in command.params for name in parameter.opts)}
        assert {word.partition("=")[0] for word in words if word.startswith("--")} <= known, words
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target
    for text in blocks(page, "toml"):
        Site(**tomllib.loads(text))


def test_the_readme_leads_to_every_page():
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in PAGES[0].read_text()] == []
