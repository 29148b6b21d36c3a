"""Downloads, from a stand-in for the Hub on this machine."""

import hashlib
import http.server
import json
import threading
import time

import pytest
from huggingface_hub import constants, hf_hub_download, snapshot_download

from otfcbm import InputError
from otfcbm.base.settings import Settings
from otfcbm.encoders import hub as hub_module
from otfcbm.encoders.finder import FINDER
from otfcbm.encoders.hub import PINNED, fetch, revision_of
from otfcbm.encoders.sam import SAM2
from otfcbm.encoders.sentence import SentenceEncoder
from tests.encoders.tiny import error, save_sentence_encoder

NAME, OLD, NEW = "owner/model", "a" * 40, "b" * 40
FILES = {"config.json": b"{}", "model.safetensors": b"weights" * 100, "vocab.txt": b"word"}


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, self.path.partition("?")[0]
        hub.requests.append(path)
        if hub.trouble == "silent":
            hub.closing.wait()
            return
        if NAME not in path:
            return self.reply(401, b"", {"X-Error-Code": "RepoNotFound"})
        route, revision, *name = path.partition(f"{NAME}/")[2].split("/", 2)
        commit = max(hub.commits) if revision == "main" else revision
        if commit not in hub.commits:
            return self.reply(404, b"", {"X-Error-Code": "RevisionNotFound"})
        files = hub.commits[commit]
        if route == "revision":
            about = {"id": NAME, "sha": commit, "siblings": [{"rfilename": one} for one in files]}
            return self.reply(200, json.dumps(about).encode())
        if route == "tree":
            tree = [{"type": "file", "path": n, "size": len(files[n]), "oid": n} for n in files]
            return self.reply(200, json.dumps(tree).encode())
        if hub.trouble == "gated":
            return self.reply(401, b"", {"X-Error-Code": "GatedRepo"})
        content = files[name[0]]
        headers = {"X-Repo-Commit": commit, "ETag": hashlib.sha1(content).hexdigest()}
        self.reply(200, content, headers, hub.trouble if name[0].endswith("tensors") else None)

    do_HEAD = do_GET  # noqa: N815

    def reply(self, status, content, headers=None, trouble=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET" and trouble == "stalled":
            self.server.closing.wait()
        elif self.command == "GET" and trouble != "dropped":
            self.wfile.write(content)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.commits, server.requests, server.trouble = {OLD: FILES}, [], None
        server.closing, address = threading.Event(), f"http://127.0.0.1:{server.server_port}"
        for name, value in {
            "ENDPOINT": address,
            "HUGGINGFACE_CO_URL_TEMPLATE": address + "/{repo_id}/resolve/{revision}/{filename}",
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "HF_HUB_OFFLINE": False,
            "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
        }.items():
            monkeypatch.setattr(constants, name, value)
        monkeypatch.setattr(time, "sleep", lambda seconds: None)  # The client's retries.
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.closing.set()
        server.shutdown()


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_sharded_weights_are_fetched_once_and_code_never(hub, tmp_path):
    folder = save_sentence_encoder(tmp_path / "source", max_shard_size="20KB")
    hub.commits[OLD] = contents(tmp_path / "source") | {"run.py": b"", "pytorch_model.bin": b""}
    assert contents(fetch(NAME)) == contents(tmp_path / "source")
    assert len(list(fetch(NAME).glob("*.safetensors"))) > 1
    hub.requests.clear()
    assert error(SentenceEncoder(NAME)(["red"]), SentenceEncoder(folder)(["red"])) == 0
    assert (revision_of(NAME), revision_of(folder), hub.requests) == (OLD, "", [])


@pytest.mark.parametrize("listed", [False, True])
def test_a_partly_cached_model_is_completed_or_refused(hub, listed, monkeypatch):
    for name in ("config.json", "model.safetensors"):
        snapshot_download(NAME, allow_patterns=name) if listed else hf_hub_download(NAME, name)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(InputError, match="hf download"):
        fetch(NAME)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    assert contents(fetch(NAME)) == FILES


def test_a_named_or_pinned_revision_outlives_a_change_upstream(hub, monkeypatch):
    hub.commits[NEW] = FILES | {"model.safetensors": b"saved again"}
    assert revision_of(NAME) == NEW
    assert contents(fetch(f"{NAME}@{OLD}")) == FILES
    monkeypatch.setitem(hub_module.PINNED, NAME, OLD)
    assert (revision_of(NAME), revision_of(f"{NAME}@main")) == (OLD, NEW)


def test_every_default_model_is_pinned():
    defaults = Settings()
    encoders = {defaults.image_encoder, defaults.text_encoder, defaults.sentence_encoder}
    assert encoders | {FINDER, SAM2} <= PINNED.keys()


@pytest.mark.parametrize(
    ("model_id", "message"),
    [
        ("owner/typo", "no folder or public Hub model 'owner/typo'"),
        (f"{NAME}@v9", "no revision 'v9'"),
        ("/no/such/folder", "neither a folder nor a Hub id"),
    ],
)
def test_a_wrong_name_is_explained(hub, model_id, message):
    with pytest.raises(InputError, match=message):
        fetch(model_id)


def test_gated_and_pickled_repositories_say_what_to_do(hub):
    hub.trouble = "gated"
    with pytest.raises(InputError, match=r"is gated\. Ask for access at .*hf auth login"):
        fetch(NAME)
    hub.trouble, hub.commits[NEW] = None, {"config.json": b"{}", "pytorch_model.bin": b"pickle"}
    with pytest.raises(InputError, match="no weights in safetensors"):
        fetch(NAME)


@pytest.mark.parametrize("trouble", ["silent", "stalled", "dropped"])
def test_a_first_download_that_hangs_or_fails_ends_and_the_next_works(hub, trouble, monkeypatch):
    hub.trouble = trouble
    with monkeypatch.context() as impatient:
        impatient.setattr(constants, "HF_HUB_DOWNLOAD_TIMEOUT", 0.3)
        with pytest.raises(InputError, match=r"connection to huggingface\.co.*hf download owner"):
            fetch(NAME)
    hub.trouble = None
    assert contents(fetch(NAME)) == FILES


def test_a_hub_cache_that_cannot_be_written_is_named(hub, tmp_path):
    (tmp_path / "hub").write_text("a file")
    with pytest.raises(InputError, match="HF_HOME"):
        fetch(NAME)
