"""Pushing to the Hub and loading by name, against a stand-in on loopback."""

import base64
import hashlib
import json
import os
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

TOKEN = "hf_stand_in_secret"
MODELS = ("me/thin", "me/standalone", "me/attached", "me/attached-standalone")
WITHOUT_PROJECT = Path(__file__).parents[1] / "without_project.py"
PUBLISH = f"""
import sys
from huggingface_hub import upload_folder
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM
from arb_cli.main import main
from modeling_arb import ArbForCausalLM

base, export, plain = sys.argv[1:]
upload_folder(repo_id="maker/base", folder_path=base)
arguments = {{"token": "{TOKEN}", "cache_dir": "secret-cache", "local_files_only": False, "trust_remote_code": False}}
model = ArbForCausalLM.from_base("maker/base", **arguments)
model.block.load_state_dict(ArbForCausalLM.from_pretrained(export).block.state_dict())
model.save_thin("thin")
upload_folder(repo_id="me/thin", folder_path="thin")

model = AutoModelForCausalLM.from_pretrained("me/thin", **arguments)
model.push_to_hub("me/standalone")
model.save_pretrained("saved", push_to_hub=True, repo_id="me/saved")

upload_folder(repo_id="maker/plain", folder_path=plain)
assert main(["export", "maker/plain", "attached"]) == 0
upload_folder(repo_id="me/attached", folder_path="attached")
AutoModelForCausalLM.from_pretrained("me/attached", **arguments).push_to_hub("me/attached-standalone")

get_peft_model(model, LoraConfig(target_modules=["q_proj"], modules_to_save=["lm_head"])).save_pretrained("lora")
upload_folder(repo_id="me/lora", folder_path="lora")
tuned = AutoModelForCausalLM.from_pretrained("me/lora")
assert tuned.arb is not None and tuned.peft_config
"""


class StandInHub(BaseHTTPRequestHandler):
    """Repositories with one commit each, and just the calls that an upload and a download make."""

    def reply(self, body, status=200, **headers):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content_Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def route(self):
        """The repository, its commit, and the call with its revision and file."""
        path = self.path.split("?")[0].removeprefix("/api/models")
        repo, call, revision, file = re.match(r"/([^/]+/?[^/]*)/?([^/]*)/?([^/]*)/?(.*)", path).groups()
        return repo, hashlib.sha1(repo.encode()).hexdigest(), call, revision, file

    def do_POST(self):
        repo, commit, call, *_ = self.route()
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if call == "preupload":
            files = json.loads(body)["files"]
            self.reply({"files": [{**file, "uploadMode": "regular", "shouldIgnore": False} for file in files]})
        elif call == "commit":
            files = [line["value"] for line in map(json.loads, body.splitlines()) if line["key"] == "file"]
            self.server.repos[repo] = {file["path"]: base64.b64decode(file["content"]) for file in files}
            self.reply({"commitUrl": f"{self.server.url}/{repo}/commit/{commit}", "commitOid": commit})
        else:
            self.reply({"url": "{}/me/{name}".format(self.server.url, **{"name": "any"} | json.loads(body))})

    def do_GET(self):
        repo, commit, call, revision, file = self.route()
        files = self.server.repos.get(repo, {})
        if revision not in ("", "main", commit):
            self.reply({}, 404, X_Error_Code="RevisionNotFound")
        elif call == "resolve" and file in files:
            self.reply(files[file], ETag=hashlib.sha1(files[file]).hexdigest(), X_Repo_Commit=commit)
        elif call in ("", "revision"):
            self.reply({"id": repo, "sha": commit, "siblings": [{"rfilename": name} for name in files]})
        else:
            self.reply({}, 404, X_Error_Code="EntryNotFound", X_Repo_Commit=commit)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def hub(tiny_base, tiny_folder, plain_model, tmp_path_factory):
    """The stand-in, with two bases and the models made from them."""
    with ThreadingHTTPServer(("127.0.0.1", 0), StandInHub) as server:
        server.repos, server.url = {}, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        folder = tmp_path_factory.mktemp("publisher")
        (folder / "saved").mkdir()
        (folder / "saved" / "private.txt").write_text("not for upload")
        run(server, folder, "-c", PUBLISH, tiny_base, tiny_folder, plain_model)
        yield server
        server.shutdown()


def run(hub, folder, *arguments, **variables):
    variables = {"HF_ENDPOINT": hub.url, "HF_HOME": str(folder / "home"), "HF_HUB_OFFLINE": "0", **variables}
    variables |= {"HF_TOKEN": TOKEN, "HF_HUB_DISABLE_XET": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
    subprocess.run([sys.executable, *arguments], cwd=folder, env={**os.environ, **variables}, check=True)


def test_both_ways_to_push_upload_the_whole_model_and_nothing_else(hub):
    pushed, saved_and_pushed = set(hub.repos["me/standalone"]), set(hub.repos["me/saved"])
    assert pushed == saved_and_pushed >= {"arb_adapter.safetensors", "arb_llama.py", "tokenizer.json"}


def test_an_export_names_its_bases_commit(hub):
    config = json.loads(hub.repos["me/attached"]["config.json"])
    assert config["base_revision"] == hashlib.sha1(b"maker/plain").hexdigest()


def test_no_loading_argument_is_saved(hub):
    for repo in MODELS:
        for name, content in hub.repos[repo].items():
            assert b"secret" not in content, name
            assert not (name.endswith(".json") and b"local_files_only" in content), name


@pytest.mark.parametrize("peft", [[], ["--peft"]])
def test_loading_by_name_and_then_from_the_cache(hub, tmp_path, peft):
    run(hub, tmp_path, WITHOUT_PROJECT, *MODELS, *peft)
    if peft:
        run(hub, tmp_path, WITHOUT_PROJECT, *MODELS, *peft, HF_HUB_OFFLINE="1")
