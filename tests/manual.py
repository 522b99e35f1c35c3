"""Runs the commands of the manual as they stand on the page, in a scratch folder."""

import os
import re
import subprocess
import sys
from pathlib import Path

from streams.admin.broker import free_port
from streams.runtime.processes import end_with_parent, stop_all

ROOT = Path(__file__).parents[1]
PAGES = {file.stem: file for file in (ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md")))}

# A block that no test has to run, by its page and its first words, with the reason.
NOT_RUN = {
    ("README", "make demo"): "It installs everything, and then runs these tests",
    ("README", "pip install ."): "It downloads packages. The lines after it are run",
    ("operations", "docker build"): "It needs a Docker engine",
    ("operations", "cd deploy"): "It needs a Docker engine",
    ("operations", "pip wheel"): "It downloads packages",
    ("operator", "useradd"): "It needs root and systemd",
    ("note-model", "hf download"): "It downloads a model",
    ("note-training", "python -m models.notes.build"): "It takes many minutes, and replaces the shipped weights",
    ("points-score", "fallwatch points BDSinfo.txt"): "Its table is a download. test_development.py has these options",
}

# All that is swapped in a command: these sizes, and the addresses in `Page`.
SMALLER = {
    "fallwatch points": "fallwatch points --rounds 20",
    "fallwatch train": "fallwatch train --trials 2 --replay 40",
    "fallwatch evaluate": "fallwatch evaluate --replay 40",
    "federate serve": "federate serve --rounds 6",
}


def anchor(heading):
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def text_of(name):
    """The name is a page's, or as in `training#signals` that of one of its sections."""
    page, _, section = name.partition("#")
    text = PAGES[page].read_text()
    return {anchor(part.partition("\n")[0]): part for part in text.split("\n## ")}[section] if section else text


def blocks(name, language):
    return re.findall(rf"```{language}\n(.*?)```", text_of(name), re.DOTALL)


def commands_in(block):
    return [line for line in block.replace("\\\n", "").splitlines() if line and not line.startswith("#")]


def commands_to_run(name):
    excused = tuple(start for page, start in NOT_RUN if page == name.partition("#")[0])
    return [command for block in blocks(name, "sh") if not block.startswith(excused) for command in commands_in(block)]


class Page:
    """As a context manager, it fails if the test leaves any command of the page, or of its section, unrun."""

    def __init__(self, name, folder, site=None):
        self.name, self.folder, self.unrun, self.processes = name, folder, set(commands_to_run(name)), []
        self.ports = {port: free_port() for port in (2575, 8470, 8480, 8490, 9099)}
        self.swaps = SMALLER | {str(usual): str(free) for usual, free in self.ports.items()}
        self.swaps |= {
            "0.0.0.0": "127.0.0.1",
            "DNS:falls.example.org": "IP:127.0.0.1",
            "falls.example.org": "127.0.0.1",
        }
        self.env = os.environ | {
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "XDG_STATE_HOME": str(folder / "state"),
            "FALLWATCH_BOARD__DATA": str(folder / "board"),
            "FALLWATCH_MONITORING__ENABLED": "false",
            "no_proxy": "127.0.0.1",
        }
        if site:
            self.env |= {"FALLWATCH_KAFKA__BROKER": site.kafka.broker, "FALLWATCH_KAFKA__PREFIX": site.kafka.prefix}
            self.swaps |= {"127.0.0.1:9092": site.kafka.broker, "fallwatch.alerts": f"{site.kafka.prefix}.alerts"}
        for part in ("docs", "tests"):  # the reader is in a clone
            (folder / part).symlink_to(ROOT / part)

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        stop_all(self.processes)
        assert failure or not self.unrun, f"run these commands of {self.name}, or list them in NOT_RUN: {self.unrun}"

    def command(self, words):
        """The page's one command that has these words."""
        [found] = [line for block in blocks(self.name, "sh") for line in commands_in(block) if words in line]
        self.unrun.discard(found)
        return re.sub("|".join(map(re.escape, self.swaps)), lambda match: self.swaps[match[0]], found)

    def start(self, words, folder=None, adding=""):
        """For what the reader leaves running in a terminal."""
        process = subprocess.Popen(
            ["bash", "-o", "pipefail", "-c", self.command(words) + adding],
            cwd=folder or self.folder,
            env=self.env,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=end_with_parent,
        )
        self.processes.append(process)
        return process

    def run(self, words, folder=None):
        process = self.start(words, folder)
        done = subprocess.CompletedProcess(process.args, None, *process.communicate())
        assert process.returncode == 0, done.stderr
        return done

    def write(self, name, *messages):
        (file := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(b"\n".join(one if isinstance(one, bytes) else one.encode() for one in messages))

    def read(self, name):
        return (self.folder / name).read_text()
