import pytest
from typer.testing import CliRunner

from streams.cli import app


@pytest.mark.parametrize("site", ["", '[incidents]\nauthority = "ELM"\n'])
@pytest.mark.parametrize("path", ["in/notes.csv", "in"])
def test_a_spreadsheet_of_notes_is_not_taken_for_an_incident_export(tmp_path, site, path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/notes.csv").write_text("id,text\n1,Slept well.\n")
    (tmp_path / "site.toml").write_text(site)
    result = CliRunner().invoke(app, ["notes", str(tmp_path / path), "--site", str(tmp_path / "site.toml")])
    assert "notes.csv is a spreadsheet. Give notes as JSON Lines" in str(result.exception)
