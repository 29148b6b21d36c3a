"""The guard in front of a bare Gradio app, so that no model has to load."""

import gradio as gr
import pytest
from fastapi import FastAPI
from starlette.middleware import Middleware
from starlette.testclient import TestClient

from visualization.dashboard.guard import MAX_JSON_BYTES, Guard


@pytest.fixture(params=["root path", "root path, stripped by a proxy", "mounted"])
def guarded(request, tmp_path, monkeypatch):
    """A client, and the prefix that its requests carry."""
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(tmp_path))
    mounted = request.param == "mounted"
    monkeypatch.setenv("GRADIO_ROOT_PATH", "" if mounted else "/cbm")
    with gr.Blocks() as page:
        gr.File()
    options = {"middleware": [Middleware(Guard, uploads=tmp_path)]}
    if mounted:
        app = gr.mount_gradio_app(FastAPI(), page, "/cbm", app_kwargs=options, ssr_mode=False)
    else:
        page.max_file_size = None
        app = gr.routes.App.create_app(page, app_kwargs=options)
    return TestClient(app), "" if "proxy" in request.param else "/cbm"


def test_a_large_upload_is_taken_and_never_served_back(guarded):
    client, prefix = guarded
    content = b"private" * MAX_JSON_BYTES
    reply = client.post(f"{prefix}/gradio_api/upload", files={"files": ("a.png", content)})
    assert reply.status_code == 200
    for route in ("file=", "file/"):
        assert client.get(f"{prefix}/gradio_api/{route}{reply.json()[0]}").status_code == 403


def test_a_route_is_closed_unless_it_is_listed(guarded):
    client, prefix = guarded
    assert client.get(f"{prefix}/config").status_code == 200
    for route in ("monitoring/summary", "openapi.json", "added/in/a/later/gradio"):
        assert client.get(f"{prefix}/{route}").status_code == 403
