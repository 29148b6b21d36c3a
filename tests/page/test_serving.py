"""The dashboard wherever a Gradio app goes. Every server here listens on loopback only."""

import _thread
import contextlib
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import gradio as gr
import httpx
import pytest
import uvicorn
from fastapi import FastAPI
from gradio_client import Client, handle_file
from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.capture import capture_output
from PIL import Image
from typer.testing import CliRunner

import visualization
from otfcbm import InputError
from otfcbm.base.paths import asset
from otfcbm.cli.dashboard import app as command
from tests.conftest import unavailable
from tests.page.driver import PATIENCE
from tests.page.firefox import eventually, firefox
from visualization.dashboard import server as server_module
from visualization.dashboard.options import Options
from visualization.dashboard.server import running, serve

ROOT = Path(__file__).parents[2]
PELICAN = asset("examples", "pelican.png")
SECONDS = PATIENCE / 1000
NGINX = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
    access_log off; client_body_temp_path .; proxy_temp_path .;
    fastcgi_temp_path .; scgi_temp_path .; uwsgi_temp_path .;
    server {{ listen 127.0.0.1:{port}; {location} }}
}}
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(url):
    deadline = time.monotonic() + SECONDS
    while time.monotonic() < deadline:
        with contextlib.suppress(httpx.TransportError):
            return httpx.get(url, timeout=SECONDS)
        time.sleep(0.1)
    pytest.fail(f"Nothing answers at {url}")


def program(*names):
    search = os.pathsep.join([os.environ["PATH"], "/usr/sbin"])
    found = next(filter(None, (shutil.which(name, path=search) for name in names)), None)
    return found or unavailable(f"needs {names[0]} on PATH")


@contextlib.contextmanager
def launched(page, **options):
    try:
        yield page.launch(prevent_thread_lock=True, quiet=True, **options)[1]
    finally:
        page.close(verbose=False)


def check_it_works(tab, photo=PELICAN):
    """Styled, with an upload that is explained and a plot that is drawn."""
    display = "element => getComputedStyle(element).display"
    assert tab.page.locator(".concept").first.evaluate(display) == "grid"
    tab.upload(photo)
    assert "Pelican" in tab.prediction
    tab.view("Response curves", ".js-plotly-plot")


def test_inside_another_blocks_it_works_and_leaves_the_rest_alone(
    birds, open_tab, tmp_path, monkeypatch
):
    monkeypatch.setenv("GRADIO_TEMP_DIR", str(tmp_path))
    with gr.Blocks() as host:
        with gr.Column(variant="panel", elem_id="theirs"):
            name, greeting = gr.Textbox(label="Name"), gr.Textbox(label="Greeting")
            name.submit("Hello, {}".format, name, greeting)
        visualization.blocks(birds).render()
    with launched(host) as url:
        tab = open_tab(url)
        check_it_works(tab)
        assert not list(tmp_path.rglob("*.png"))
        assert "/explain" not in httpx.get(f"{url}gradio_api/info").json()["named_endpoints"]

        tab.page.get_by_label("Name", exact=True).fill("Ada")
        tab.page.get_by_label("Name", exact=True).press("Enter")
        tab.page.wait_for_function("document.querySelectorAll('#theirs textarea')[1].value")
        assert tab.page.get_by_label("Greeting").input_value() == "Hello, Ada"
        assert tab.page.locator("footer").is_visible()
        assert tab.page.evaluate("getComputedStyle(theirs).fontVariantNumeric") == "normal"
        drop = """element => {
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File(["text"], "notes.txt"));
            const options = {dataTransfer, bubbles: true, cancelable: true};
            return !element.dispatchEvent(new DragEvent("drop", options));
        }"""
        assert not tab.page.get_by_label("Name", exact=True).evaluate(drop)
        assert tab.page.locator("#panel-photo").evaluate(drop)


def test_it_is_placed_once_however_it_is_rendered(birds):
    earlier = visualization.blocks(birds)
    for place in (earlier.render, lambda: visualization.blocks([birds, "objects"])):
        with gr.Blocks() as host, gr.Tab("Explain") as tab:
            place()
        assert [child.elem_id for child in tab.children] == ["otfcbm"]
        assert tab.children[0]._id in host.blocks
    with pytest.raises(InputError, match="one dashboard"), gr.Blocks():
        earlier.render()
        visualization.blocks(birds)
    with pytest.raises(InputError, match="Give a model"):
        visualization.blocks(3)


def test_mounted_in_fastapi(birds, open_tab):
    app, port = FastAPI(), free_port()
    visualization.blocks(birds).mount(app, "/guarded")
    gr.mount_gradio_app(app, visualization.blocks(birds), "/plain")
    host = uvicorn.Server(uvicorn.Config(app, port=port, log_level="error"))
    threading.Thread(target=host.run, daemon=True).start()
    try:
        url = f"http://127.0.0.1:{port}/"
        assert wait_for(f"{url}docs").status_code == 200
        tab = open_tab(f"{url}plain/")
        check_it_works(tab)
        assert not tab.page.get_by_role("tab", name="Train").count()
        assert open_tab(f"{url}guarded/").prediction == "Mallard"
        upload = httpx.post(f"{url}guarded/gradio_api/upload", files={"files": b"photo"})
        assert upload.status_code == 403
        assert httpx.get(f"{url}guarded/monitoring/summary").status_code == 403
    finally:
        host.should_exit = True


def test_inline_in_a_notebook_and_private_by_default(birds, browser, tmp_path, monkeypatch):
    for name in ("ps1", "ps2", "ps3"):  # The shell sets these for good.
        monkeypatch.setattr(sys, name, "", raising=False)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.setenv("GRADIO_SHARE", "true")
    monkeypatch.setattr(gr.networking, "setup_tunnel", lambda **_: pytest.fail("Shared"))
    page = visualization.blocks(birds)
    shell = InteractiveShell.instance(user_ns={"page": page})
    try:
        with capture_output() as cell:
            shell.run_cell("page.launch(); page.close(); page.launch();").raise_error()
        (tmp_path / "notebook.html").write_text(cell.outputs[-1].data["text/html"])
        with browser.new_page() as notebook:
            notebook.goto((tmp_path / "notebook.html").as_uri())
            shown = notebook.frame_locator("iframe").locator(".class .name").first
            assert shown.inner_text(timeout=PATIENCE) == "Mallard"
        url = page.local_url
        assert url.startswith("http://127.0.0.1:")
        assert httpx.get(url, headers={"host": "elsewhere.example"}).status_code == 400
        assert httpx.get(f"{url}config").json()["analytics_enabled"] is False
    finally:
        page.close(verbose=False)
        shell.cleanup()
        InteractiveShell.clear_instance()


def test_behind_nginx_under_a_sub_path_as_the_docs_say(birds, open_tab, tmp_path):
    nginx, port = program("nginx"), free_port()
    location = re.search(r"(?s)```nginx(.*?)```", (ROOT / "docs/serving.md").read_text())[1]
    photo = tmp_path / "large.bmp"
    Image.open(PELICAN).resize((1100, 900)).save(photo)
    with running(Options(root_path="/cbm", no_login=True)) as (inner, _):
        location = location.replace("http://127.0.0.1:7860/", inner)
        (tmp_path / "nginx.conf").write_text(NGINX.format(port=port, location=location))
        with subprocess.Popen([nginx, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]) as proxy:
            try:
                url = f"http://127.0.0.1:{port}/cbm/"
                wait_for(url)
                check_it_works(open_tab(url), photo)
                named = httpx.get(f"{url}config", headers={"host": "lab.example"})
                assert named.json()["root"] == "http://lab.example/cbm"
                result = Client(url, verbose=False).predict(handle_file(photo), api_name="/explain")
                assert "Pelican" in result["prediction"]
                (stored,) = httpx.post(f"{url}gradio_api/upload", files={"files": b"a"}).json()
                for prefix in (url, f"{url}cbm/"):
                    assert httpx.get(f"{prefix}gradio_api/file={stored}").status_code == 403
            finally:
                proxy.terminate()


def test_app_py_on_a_hugging_face_space(birds, open_tab):
    url = f"http://127.0.0.1:{(port := free_port())}/"
    space = {
        "SYSTEM": "spaces",
        "SPACE_ID": "owner/otfcbm",
        "SPACE_HOST": "owner-otfcbm.hf.space",
        "GRADIO_SERVER_NAME": "127.0.0.1",
        "GRADIO_SERVER_PORT": str(port),
        "GRADIO_SSR_MODE": "true",
        "GRADIO_NUM_WORKERS": "2",
    }
    start = [sys.executable, "app.py", "--no-browser"]
    with subprocess.Popen(start, cwd=ROOT, env=os.environ | space) as app:
        try:
            wait_for(url)
            forwarded = {"host": space["SPACE_HOST"], "x-forwarded-proto": "https"}
            config = httpx.get(f"{url}config", headers=forwarded).json()
            assert config["root"] == f"https://{space['SPACE_HOST']}"
            tab = open_tab(url)
            check_it_works(tab)
            assert not tab.page.get_by_role("tab", name="Train").count()
            # There, Gradio's own banner asks for web fonts, and the browser is told to refuse.
            assert "default-src 'self'" in httpx.get(url).headers["content-security-policy"]
            tab.requests[:] = [one for one in tab.requests if "fonts.googleapis.com" not in one]
        finally:
            app.terminate()


def test_who_needs_a_login(birds, monkeypatch):
    monkeypatch.setattr(server_module, "serve", lambda options, **_: chosen.append(options))
    monkeypatch.setattr(gr.Blocks, "launch", lambda *_, **__: pytest.fail("Launched"))
    chosen, everywhere = [], {"GRADIO_SERVER_NAME": "0.0.0.0"}
    for arguments, variables in ((["--share"], {}), ([], everywhere)):
        assert "--no-login" in str(CliRunner().invoke(command, arguments, env=variables).exception)
    CliRunner().invoke(command, ["--share", "--no-login"])
    CliRunner().invoke(command, [], env=everywhere | {"SYSTEM": "spaces", "SPACE_ID": "a/b"})
    assert [(one.host, one.share, one.allows_training) for one in chosen] == [
        ("127.0.0.1", True, False),
        ("0.0.0.0", False, False),
    ]
    page = visualization.blocks(birds)
    for options in ({"share": True}, {"server_name": "0.0.0.0"}):
        with pytest.raises(InputError, match="no_login=True"):
            page.launch(**options)


def test_a_shared_link_asks_for_the_login_and_loads_nothing_from_elsewhere(birds, monkeypatch):
    options = Options(share=True, login="ada:secret")
    monkeypatch.setattr(gr.networking, "setup_tunnel", lambda **_: "https://link.example")
    with running(options) as (url, _):
        page = httpx.get(url, headers={"host": "link.example"}).text
        assert '"auth_required":true' in page
        assert 'src="./assets/' in page
    monkeypatch.setattr(gr.networking, "setup_tunnel", lambda **_: 1 / 0)
    with pytest.raises(InputError, match="public link"), running(options):
        pass


def test_the_ipv6_loopback(birds, open_tab):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        unavailable("needs IPv6 on loopback")
    with running(Options(host="::1")) as (url, _):
        assert url.startswith("http://[::1]:")
        assert open_tab(url).prediction == "Mallard"
        assert httpx.get(url, headers={"host": "[::2]"}).status_code == 400


def test_ctrl_c_stops_the_server_without_a_posix_signal(birds, monkeypatch):
    """As on Windows, `interrupt_main` only sets a flag, which no wait on a lock would notice."""
    addresses, main, stopped = [], threading.get_ident(), threading.Event()

    def press_ctrl_c():
        _thread.interrupt_main()
        if not stopped.wait(SECONDS):
            addresses.clear()
            signal.pthread_kill(main, signal.SIGINT)

    def opened(url):
        addresses.append(url)
        threading.Timer(0.2, press_ctrl_c).start()

    monkeypatch.setenv("DISPLAY", ":0")
    monkeypatch.setattr(server_module.webbrowser, "open", opened)
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        serve(Options(), open_browser=True)
    finally:
        stopped.set()
        for number, handler in handlers.items():
            signal.signal(number, handler)
    with pytest.raises(httpx.TransportError):
        httpx.get(addresses[0])


def test_a_drag_and_a_download_in_firefox(server, birds, tmp_path):
    slider = "//input[@data-concept]"
    with firefox(program("firefox-esr", "firefox"), tmp_path) as browser:
        browser.send("Navigate", url=server[0])
        browser.find(slider)
        index = browser.evaluate("document.querySelector('input[data-concept]').dataset.concept")
        browser.drag(slider, 0.9, 0.3)
        browser.click("//button[@role='tab'][normalize-space()='Export']")
        browser.click("//button[contains(., 'Numbers (JSON)')]")
        saved = eventually(
            lambda: [text for p in tmp_path.glob("downloads/*.json") if (text := p.read_text())]
        )
    concept = birds.concepts[int(index)]
    assert json.loads(saved[0])["edits"] == {concept: pytest.approx(0.3, abs=0.08)}
