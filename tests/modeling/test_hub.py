"""Pushing to the Hub and loading by name, against a stand-in on loopback."""

import base64
import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

REPO, COMMIT = "someone/tiny-arb", "c" * 40
PUSH = f"""
import sys, modeling_arb
model = modeling_arb.ArbForCausalLM.from_pretrained(sys.argv[1])
model.push_to_hub("{REPO}")
model.save_pretrained("saved", push_to_hub=True, repo_id="{REPO}")
"""


class StandInHub(BaseHTTPRequestHandler):
    """One repository, with just the calls that an upload and a download make."""

    def reply(self, body, status=200, **headers):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content_Length": len(body), "X_Repo_Commit": COMMIT, **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def do_POST(self):
        body, url = self.rfile.read(int(self.headers["Content-Length"])), f"{self.server.url}/{REPO}"
        if "/preupload/" in self.path:
            files = json.loads(body)["files"]
            self.reply({"files": [{**file, "uploadMode": "regular", "shouldIgnore": False} for file in files]})
        elif "/commit/" in self.path:
            files = [line["value"] for line in map(json.loads, body.splitlines()) if line["key"] == "file"]
            self.server.commits.append({file["path"]: base64.b64decode(file["content"]) for file in files})
            self.reply({"commitUrl": f"{url}/commit/{COMMIT}", "commitOid": COMMIT})
        else:
            self.reply({"url": url})

    def do_GET(self):
        files = self.server.commits[-1] if self.server.commits else {}
        name = self.path.split("?")[0].rsplit("/", 1)[-1]
        if "/resolve/" in self.path and name in files:
            self.reply(files[name], ETag=hashlib.sha1(files[name]).hexdigest())
        elif self.path.startswith(f"/api/models/{REPO}") and "/tree/" not in self.path:
            self.reply({"id": REPO, "sha": COMMIT, "siblings": [{"rfilename": name} for name in files]})
        else:
            self.reply({}, 404, X_Error_Code="EntryNotFound")

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), StandInHub) as server:
        server.commits, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_push_then_load_by_name_then_from_the_cache(hub, tiny_folder, tmp_path):
    def run(*arguments, **variables):
        variables |= {"HF_ENDPOINT": hub.url, "HF_HOME": str(tmp_path / "home"), "HF_TOKEN": "stand-in"}
        variables |= {"HF_HUB_DISABLE_XET": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
        subprocess.run([sys.executable, *arguments], cwd=tmp_path, env={**os.environ, **variables}, check=True)

    (tmp_path / "saved").mkdir()
    (tmp_path / "saved" / "private.txt").write_text("not for upload")
    run("-c", PUSH, tiny_folder)
    pushed, saved_and_pushed = map(set, hub.commits)
    assert pushed == saved_and_pushed >= {"arb_adapter.safetensors", "arb_llama.py", "tokenizer.json"}

    script = Path(__file__).parents[1] / "without_project.py"
    run(script, REPO)
    hub.commits.clear()
    run(script, REPO, HF_HUB_OFFLINE="1")
