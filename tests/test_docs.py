"""The docs' examples, run as they are written."""

import re
import shlex
from pathlib import Path

import pytest

from arb_cli.main import main
from modeling_arb import solve

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def section(page, heading):
    return (ROOT / "docs" / page).read_text(encoding="utf-8").split(f"# {heading}\n")[1].split("\n## ")[0]


def table_code(text):
    rows = (re.findall(r"`([^`]+)`", line) for line in text.splitlines() if line.startswith("|"))
    return [[cell.replace("␣", " ").replace("⏎", "\n") for cell in row] for row in rows if row]


READ = [("reading.md", "Read"), ("reading.md", "Boundaries"), ("everyday.md", "In the model's own text")]


@pytest.mark.parametrize(("text", "answer"), [row for place in READ for row in table_code(section(*place))])
def test_what_is_read(text, answer):
    assert solve(text) == answer


@pytest.mark.parametrize(("turn", "answer"), table_code(section("everyday.md", "Requests")))
def test_what_is_answered(turn, answer):
    assert solve(f"<|im_start|>user\n{turn}<|im_end|>\n<|im_start|>assistant\n") == answer


@pytest.mark.parametrize("text", [text for (text,) in table_code(section("reading.md", "Left alone"))])
def test_what_is_left_alone(text):
    assert solve(text) is None


def test_from_a_table_to_a_pipeline(tmp_path, monkeypatch, capsys):
    blocks = dict(
        re.findall(r"```(\w+)\n(.*?)```", section("discovery.md", "Discovering and mounting a formula"), re.S)
    )
    monkeypatch.chdir(tmp_path)
    Path("drag.csv").write_text(blocks["csv"])
    for command in blocks["sh"].splitlines():
        assert main(shlex.split(command)[1:]) == 0
    exec(blocks["python"], {})
    assert capsys.readouterr().out.splitlines()[-1] == f"drag(12.5, 0.3) = {0.6 * 12.5**2 * 0.3:g}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
