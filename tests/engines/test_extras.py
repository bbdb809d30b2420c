"""What happens before an engine loads."""

import runpy
import socket
import sys
from configparser import ConfigParser
from pathlib import Path

import pytest

from arb_cli.main import main


@pytest.mark.parametrize(
    ("module", "missing", "extra"),
    [
        ("arb_engines.vllm", "vllm.tokenizers", "vllm"),
        ("arb_engines.llama_cpp", "llama_cpp", "llama-cpp"),
        ("arb_cli.serving.transformers_server", "fastapi", "serve"),
    ],
)
def test_a_missing_engine_is_named_with_its_install_command(monkeypatch, module, missing, extra):
    monkeypatch.setitem(sys.modules, missing, None)
    with pytest.raises(ImportError, match=rf'pip install "arb-lm\[{extra}\]"'):
        runpy.run_module(module)
    setup = ConfigParser()
    setup.read(Path(__file__).parents[2] / "setup.cfg")
    assert extra in setup["options.extras_require"]
    assert list(setup["options.entry_points"]) == ["console_scripts"]  # vLLM would load a plug-in for every model


@pytest.mark.parametrize("command", [["run", "--model"], ["serve", "--port", "0"]])
def test_a_bad_gguf_file_is_named(tmp_path, capsys, command):
    (tmp_path / "page.GGUF").write_text("<html>")
    for name, reason in [("page.GGUF", "is not a GGUF file"), ("absent.gguf", "No such file")]:
        assert main([*command, str(tmp_path / name)]) == 1
        assert reason in capsys.readouterr().err


def test_a_port_in_use_fails_before_the_model_loads(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["serve", "absent.gguf", "--port", str(taken.getsockname()[1])]) == 1
    assert "in use" in capsys.readouterr().err
