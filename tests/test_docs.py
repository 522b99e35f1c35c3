"""The manual's commands, links and settings. A page that needs long work is run by the test that does that work."""

import json
import re
import shlex
import socket
import tomllib

import pytest
import typer

from schemas.settings.site import Site
from streams.cli import app
from streams.offline.training.notes import read_labels
from tests.manual import NOT_RUN, PAGES, ROOT, Page, anchor, blocks, commands_in, commands_to_run
from tests.messages import Patient
from tests.models.points.clinic import TRUE_PREDICTORS, clinic
from tests.services import eventually, json_lines, write_outputs
from tests.streams.services.board.served import noted_fall

ODILE = Patient()


def printed(output, kind):
    return [record for record in json_lines(output) if record["type"] == kind]


def wait_for(process, port):
    def listens():
        assert process.poll() is None, process.stderr.read()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    eventually(listens)


def test_the_readme_profiles_and_scores_a_folder(tmp_path):
    with Page("README", tmp_path) as page:
        page.write("messages/feed.hl7", ODILE.admit(), ODILE.morse(60, 1))
        assert "ADT^A01" in page.run("fallwatch profile").stdout
        assert printed(page.run("fallwatch score").stdout, "risk")[-1]["band"] == "high"


@pytest.mark.slow
def test_going_live_leads_from_sample_files_to_a_patient(tmp_path):
    with Page("integration-engineer", tmp_path) as page:
        page.run("fallwatch simulate")
        page.run("fallwatch profile")
        page.run("fallwatch score")
        assert len({risk["stay"] for risk in printed(page.read("results.jsonl"), "risk")}) == 200
        explained = page.run("fallwatch explain").stdout
        assert "ELM|700101" in explained and "discharged" not in explained


def test_the_simulator_writes_the_files_that_its_page_lists(tmp_path):
    with Page("simulator", tmp_path) as page:
        page.run("fallwatch simulate")
        stays = json_lines(page.read("sample/truth.jsonl"))
        admitted = [stay for stay in stays if stay["admit"]]
        assert (len(admitted), {stay["hospital"] for stay in stays}) == (200, {"ASH", "ELM", "OAK"})
        assert Site(**tomllib.loads(page.read("sample/site.toml"))).codes.observations
        assert page.read("sample/messages/feed.hl7").startswith("MSH|^~\\&|FALLWATCH-SIM|")
        assert "Encounter" in {one["resourceType"] for one in json_lines(page.read("sample/messages/feed.ndjson"))}


def test_a_code_that_profile_finds_is_mapped_and_then_explains_the_band(services, tmp_path):
    messages = [ODILE.admit(), *(ODILE.result("30400^Morse score (ward)^L", *one) for one in ((30, 1), (60, 8)))]
    with Page("messages", tmp_path, services.site) as page:
        page.write("feed/messages.hl7", *messages)
        assert "30400" in page.run("--draft site.toml").stdout
        page.write("site.toml", re.sub(r'(?m)^# *(?=.*30400.* = "morse")', "", page.read("site.toml")))
        assert "30400" not in page.run("profile feed/ --site").stdout

        services.publish(*messages)
        explained = [page.run(words).stdout for words in ("'ELM|700101'", "--at", "explain 700101 --site")]
        assert [re.search(r"band +(\w+)", text)[1] for text in explained] == ["high", "moderate", "high"]


def test_an_incident_export_is_read_with_its_pages_site_file(tmp_path):
    with Page("incident-exports", tmp_path) as page:
        page.write("site.toml", blocks("incident-exports", "toml")[0])
        page.write("feed/adt.hl7", ODILE.admit())
        page.write("exports/march.csv", "Incident ID,Client UR,Incident Date,Harm", "7,700101,04/03/2026 09:30,Minor")
        done = page.run("fallwatch score")
    [fall] = printed(done.stdout, "fall")
    assert (fall["stay"], fall["at"], fall["harm"]) == (ODILE.visit, "2026-03-03T23:30:00Z", "minor")
    assert "2026-03-08T20:00" in done.stderr


@pytest.mark.slow
def test_a_points_score_goes_from_a_workbook_to_a_patients_record(tmp_path):
    clinic()[["FRQ-Q1", "FRQ-Q3", "Fell"]].to_excel(tmp_path / "clinic.xlsx", index=False)
    with Page("points-score", tmp_path) as page:
        page.run("fallwatch points clinic.xlsx")
        answers = (ODILE.result(code, answer, 1, kind="ST") for code, answer in (("FRQ-Q1", "Y"), ("FRQ-Q3", "N")))
        page.write("feed.hl7", ODILE.admit(), *answers)
        points = tomllib.loads(page.read("score/points.toml"))["points"]["fall_points"]["items"]
        risk = printed(page.run("fallwatch score").stdout, "risk")[-1]
        assert risk["scales"]["fall_points"] == points["fell_in_past_year"]["points"][1] > 0

        page.run("fallwatch points clinic.csv")
        metrics = json.loads(page.read("clinic/metrics.json"))
        assert set(metrics["predictors"]) > TRUE_PREDICTORS
        assert (
            f"{len(metrics['predictors']) - 3} others | {metrics['c_apparent']:.3f} |" in PAGES[page.name].read_text()
        )


def test_the_gateway_stores_what_curl_posts(services, tmp_path):
    with Page("gateway", tmp_path, services.site) as page:
        wait_for(page.start("fallwatch run"), page.ports[8470])
        assert json.loads(page.run("curl").stdout)["resourceType"] == "OperationOutcome"
    assert [json.loads(one.value) for one in services.read("in")] == [json.loads(page.read("tests/cases/16a.json"))]


def test_the_board_gives_curl_its_labels_and_a_score(kafka_site, tmp_path):
    write_outputs(kafka_site, [noted_fall(ODILE, 1, "Fell.", "confirmed") | {"notes": ["D1"]}])
    with Page("board", tmp_path, kafka_site) as page:
        wait_for(page.start("fallwatch run"), page.ports[8480])
        eventually(lambda: page.run("/review/labels.jsonl") and page.read("labels.jsonl"))
        assert read_labels(tmp_path / "labels.jsonl", kafka_site) == {"D1": True}
        risk = json.loads(page.run("/api/score").stdout)["risk"]
        assert (risk["band"], risk["criteria"]) == ("high", ["new_sedative+age_80"])


def test_every_page_with_commands_has_a_test_that_runs_them():
    tests = "".join(file.read_text() for file in (ROOT / "tests").rglob("test_*.py"))
    untested = {name: set(commands_to_run(name)) for name in PAGES}
    for name in re.findall(r'with Page\("([\w#-]+)"', tests):
        untested[name.partition("#")[0]] -= set(commands_to_run(name))
    assert not any(untested.values()), "run them with a Page, or list them in NOT_RUN"


@pytest.mark.parametrize(("name", "start"), NOT_RUN)
def test_each_reason_excuses_one_block(name, start):
    assert sum(block.startswith(start) for block in blocks(name, "sh")) == 1


def fallwatch_commands(name):
    lines = [line for block in blocks(name, "sh") for line in commands_in(block)]
    inline = re.findall(r"`(fallwatch [a-z][^`\n]*)`", PAGES[name].read_text())
    parts = (part.strip() for line in lines + inline for part in re.split(r" \| |&&", line))
    return [shlex.split(part, comments=True)[1:] for part in parts if part.startswith("fallwatch ")]


def anchors(file):
    return set(map(anchor, re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)))


@pytest.mark.parametrize("name", PAGES)
def test_every_command_option_link_and_setting_exists(name):
    for words in fallwatch_commands(name):
        command = typer.main.get_command(app)
        while words and hasattr(command, "commands") and not words[0].startswith("-"):
            command = command.commands[words.pop(0)]
        known = {"--help", *(option for parameter in command.params for option in parameter.opts)}
        assert {word.partition("=")[0] for word in words if word.startswith("--")} <= known, words
    for target, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[name].read_text()):
        file = PAGES[name].parent / target if target else PAGES[name]
        assert file.exists() and (not heading or heading in anchors(file)), (target, heading)
    for text in blocks(name, "toml"):
        Site(**tomllib.loads(text))


def test_every_page_that_the_code_names_exists():
    folders = (ROOT / name for name in ("schemas", "models", "streams", "deploy", "benchmarks"))
    files = [file for one in folders for file in one.rglob("*") if file.suffix in (".py", ".toml", ".yml", ".yaml")]
    named = {ROOT / name for file in files for name in re.findall(r"docs/[\w/-]+\.md", file.read_text())}
    assert named and named <= set(PAGES.values())


def test_the_readme_leads_to_every_page():
    readme = PAGES["README"].read_text()
    assert [name for name, file in PAGES.items() if f"({file.relative_to(ROOT)}" not in readme] == ["README"]
