import io
import json
import subprocess
import sys

import pytest

from arb_cli.main import main


@pytest.fixture
def arb(capsys):
    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run


def test_help_imports_nothing_heavy():
    code = "import sys; from arb_cli.main import build_parser; build_parser().format_help(); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "arb_cli.run" in modules
    assert not {"torch", "transformers", "numpy", "pandas"} & set(modules)


def test_run_highlights_what_the_block_wrote(arb, tiny_folder, monkeypatch):
    arguments = ("run", "6 * 7 =", "-m", tiny_folder, "--raw", "--max-new-tokens", 3)
    assert arb(*arguments)[:2] == (0, "6 * 7 = 42\n")
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert arb(*arguments)[1] == "6 * 7 = \033[1;32m4\033[0m\033[1;32m2\033[0m\n"
    assert "\033[1;32m" not in arb(*arguments, "--no-arb")[1]


def test_run_without_a_prompt_chats(arb, tiny_folder, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("347*291\n\nWhat is 2000 / 3?\n"))
    status, out, _ = arb("run", "-m", tiny_folder, "--max-new-tokens", 6, "--rounding", "down")
    assert (status, out) == (0, "100977\n666.66\n")


def test_certify(arb, tiny_run, train_tiny):
    status, out, _ = arb("certify", tiny_run)
    assert status == 0
    assert "Certified" in out
    status, out, _ = arb("certify", train_tiny(steps=0))
    assert status == 1
    assert "NOT certified" in out


def test_eval_suites(arb, tiny_run, tmp_path):
    path = tmp_path / "results.json"
    status, out, _ = arb(
        "eval", tiny_run, "--suite", "direct", "compound", "long", "strict", "--count", 2, "--json", path
    )
    assert status == 0
    assert "| operation | digits | problems | ARB | base |" in out
    *scores, bypasses = (table["rows"][-1] for table in json.loads(path.read_text())["tables"])
    assert [row[2:4] for row in scores] == [[72, 72], [2, 2], [2, 2]]
    assert all(base < total / 4 for *_, total, _, base in scores)
    assert bypasses == ["all", 14, 14]
    assert "--overwrite" in arb("eval", tiny_run, "--json", path)[2]


def test_eval_on_a_users_file(arb, tiny_run, tmp_path):
    lines = [
        '\ufeff{"Prompt": "0.1 + 0.2 =", "Answer": 0.30}',
        "",
        '{"context": "Q: What is 95 times 45?\\nA:", "completion": " 4,275"}',
        '{"prompt": "12 * 12 =", "answer": 14}',
    ]
    (tmp_path / "mine.jsonl").write_bytes("\r\n".join(lines).encode())
    assert "| 3        | 2   |" in arb("eval", tiny_run, "--file", tmp_path / "mine.jsonl", "--no-base")[1]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{"prompt": "1+1=", "answer": 2}\n{"prompt": "1+2="}', "line 2 needs"),
        (b"1+1=,2", "line 1 is not one JSON object"),
        (b'{"prompt": "1+1=", "answer": "two"}', "line 1: the answer 'two'"),
        (b'[{"prompt": "1+1=", "answer": 2}, {"prompt": "1+2="}]', "item 2 needs"),
        (b"\n", "no problems"),
        ("{}".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_problem_file_names_the_cause(arb, tiny_run, tmp_path, content, cause):
    (tmp_path / "bad.jsonl").write_bytes(content)
    status, _, error = arb("eval", tiny_run, "--file", tmp_path / "bad.jsonl")
    assert status == 1
    assert cause in error


def test_containment(arb, tiny_run, tmp_path):
    (tmp_path / "notes.txt").write_text("So 6 * 7 = 42.\nAnd x + 2 = 9.\nBut 2 + 2 = 5, they say.\n")
    arb("eval", tiny_run, "--containment", tmp_path / "notes.txt", "--json", tmp_path / "out.json")
    firings, disagreements, logits = (
        each["rows"] for each in json.loads((tmp_path / "out.json").read_text())["tables"]
    )
    assert firings[0][2:] == [2, 1, 0, 1, 0]
    assert [row[1:] for row in disagreements] == [[3, "2 + 2", "4", "5"]]
    _, compared, acted, others = logits[0]
    assert compared > acted > others == 0


def test_an_unknown_model_lists_the_released_ones(arb):
    status, _, error = arb("run", "1+1=", "-m", "smollm3")
    assert status == 1
    assert "smollm2-360m-instruct" in error


def test_eval_compares_a_solvers_four_systems(arb, solver_run, tmp_path, monkeypatch):
    monkeypatch.setattr("hub_card.evaluation.word_problems.MAX_REPLY_TOKENS", 6)
    (tmp_path / "p.jsonl").write_text('{"question": "347*291", "answer": 100977}\n')
    arb("eval", solver_run, "--word-problems", tmp_path / "p.jsonl", "--json", tmp_path / "out.json")
    (table,) = json.loads((tmp_path / "out.json").read_text())["tables"]
    right = {"base": 0, "base with the block": 1, "LoRA without the block": 0, "LoRA with the block": 1}
    assert {row[0]: row[2] for row in table["rows"]} == right


@pytest.mark.parametrize(
    ("piped", "status", "shown"),
    [
        ("6 × 7 =\r\n".encode("utf-8-sig") * 2, 0, "6 × 7 = 42\n" * 2),
        ("6 × 7 =\n".encode("cp1252"), 1, "not UTF-8"),
        ("6 * 7 =\n".encode("utf-16"), 1, "not UTF-8"),
    ],
)
def test_run_reads_piped_text_as_utf_8(arb, tiny_folder, monkeypatch, piped, status, shown):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(piped), encoding="ascii", newline="\n"))
    result = arb("run", "-m", tiny_folder, "--raw", "--max-new-tokens", 3)
    assert result[0] == status
    assert shown in result[1 + status]
