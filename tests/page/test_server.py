import http.server
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np
import pytest
from gradio_client import Client, handle_file
from gradio_client.exceptions import AppError
from PIL import Image

from otfcbm import InputError
from otfcbm.analysis.export import summary
from otfcbm.base.paths import asset
from otfcbm.data.images import read_image
from otfcbm.model.model import Model
from tests.data.test_images import saved
from tests.page.driver import Caller
from visualization.dashboard import work
from visualization.dashboard.options import Options
from visualization.dashboard.server import running
from visualization.dashboard.upkeep import sweep_uploads
from visualization.dashboard.work import QUEUE_FULL, WorkQueue

PELICAN, CROW = (asset("examples", f"{name}.png") for name in ("pelican", "crow"))


def test_the_endpoint_returns_pythons_numbers(server, birds):
    client, box, edits = Client(server[0], verbose=False), [0.1, 0.1, 0.9, 0.9], {"blue wing": 1}
    result = client.predict(image=handle_file(PELICAN), box=box, edits=edits, api_name="/explain")
    expected = summary(birds.explain(PELICAN, box=box).edit(edits), spatial=True)
    assert result["prediction"] == "White Pelican"
    assert result["activations"] == pytest.approx(expected["activations"], abs=1e-3)
    np.testing.assert_allclose(result["plan"], expected["plan"], atol=1e-4)
    with pytest.raises(AppError, match="There is no model"):
        client.predict(
            image=handle_file(PELICAN), model=str(asset("models", "birds")), api_name="/explain"
        )

    uploads = server[1].resources.scratch / "uploads"
    assert list(uploads.rglob("pelican.png"))
    sweep_uploads(uploads, older_than=0)
    assert not list(uploads.rglob("pelican.png"))


def test_the_page_decodes_every_real_format_as_python_does(server, shared):
    caller = Caller(server[1])
    for path in (shared / "formats").iterdir():
        caller.upload(path.name.upper(), path.read_bytes())
        assert np.array_equal(caller.visit.state.source.photo, read_image(path))


def test_eight_visitors_at_once_see_only_their_own(server, birds):
    def visit(number):
        caller, photo = Caller(server[1]), Image.open((PELICAN, CROW)[number % 2])
        caller.upload(f"photo-{number}.png", saved(photo.resize((200 + number, 180))))
        seen = caller.see(("edit", number, 0.5), panels=("photo", "prediction"))
        return seen, caller.visit.shown

    with ThreadPoolExecutor(8) as pool:
        for number, (seen, e) in enumerate(pool.map(visit, range(8))):
            assert f"photo-{number}.png" in seen["photo"]
            assert ("Pelican" in e.prediction) == (number % 2 == 0)
            assert (e.image.shape[1], e.edits) == (200 + number, {number: 0.5})


def test_a_slow_photo_blocks_no_edit_and_never_lands_on_the_next(server, monkeypatch):
    slow, other = Caller(server[1]), Caller(server[1])
    other.see()
    started, release, finished = (threading.Event() for _ in range(3))
    explain = Model.explain

    def held_up(model, image, **options):
        is_pelican = image.shape[1] == Image.open(PELICAN).width
        if is_pelican:
            started.set()
            assert release.wait(120)
        e = explain(model, image, **options)
        if is_pelican:
            finished.set()
        return e

    monkeypatch.setattr(Model, "explain", held_up)
    slow.upload("pelican.png", PELICAN.read_bytes())
    assert slow.send()["panels"]["prediction"] == {"pending": "Explaining"}
    assert started.wait(120)
    assert "classes changed" in other.send(("edit", 0, 1))["panels"]["prediction"]["html"]
    slow.upload("crow.png", CROW.read_bytes())
    before = slow.see()["prediction"]
    release.set()
    assert finished.wait(120)
    assert slow.see()["prediction"] == before
    assert "Pelican" not in before


def test_choosing_a_picture_keeps_the_background_replaced(server):
    caller = Caller(server[1])
    caller.see(("replace_background", True), ("pick_fill", "picture"))
    caller.upload("red.png", saved(Image.new("RGB", (9, 9), "red")), "picture")
    caller.see()
    assert caller.visit.shown.image[0, 0].tolist() == [255, 0, 0]


def test_a_failure_is_tried_again_later(monkeypatch):
    monkeypatch.setattr(work, "RETRY_SECONDS", 0)
    memo, outcomes, seen = work.Memo(WorkQueue(), size=1), [1, 0], []

    def flaky():
        return 1 / outcomes.pop()

    while 1 not in seen:
        try:
            seen.append(memo.need("", flaky))
        except work.Pending as pending:
            pending.future.exception()
        except ZeroDivisionError:
            seen.append("failed")
    assert seen[-1] == 1
    assert not outcomes


def test_a_full_queue_says_so_and_recovers(server, monkeypatch):
    queue, release = WorkQueue(workers=1, queue_length=0), threading.Event()
    monkeypatch.setattr(server[1].resources, "queue", queue)
    queue.submit(release.wait, 120)
    caller = Caller(server[1])
    caller.upload("pelican.png", PELICAN.read_bytes())
    assert caller.send()["panels"]["prediction"] == {"pending": QUEUE_FULL}
    release.set()
    assert "White Pelican" in caller.see()["prediction"]


@pytest.mark.parametrize(
    "action",
    [
        ("edit", 0, float("nan")),
        ("edit", 999, 1),
        ("pick_region", 99),
        ("choose", "epsilon", 0),
        ("draw_box", [0, 0, 0, 0]),
    ],
)
def test_a_bad_value_from_the_page_is_a_notice(server, action):
    caller = Caller(server[1])
    before = caller.see()["prediction"]
    seen = caller.see(action)
    assert seen["prediction"] == before
    assert "notice" in seen["notice"]
    assert "went wrong" not in seen["notice"]


@pytest.fixture
def bystander():
    """Another server of ours on this machine, and the requests that reach it."""
    requests = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_error(404)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{other.server_port}/photo.jpg", requests
        other.shutdown()


def test_the_server_opens_no_address_or_path_that_a_visitor_names(server, bystander):
    url, (address, requests) = server[0], bystander
    for name in (address, str(PELICAN), f"{server[1].resources.scratch}/uploads/../x"):
        file = {"path": name, "meta": {"_type": "gradio.FileData"}}
        for route in ("queue/join", "call/explain", "run/explain"):
            reply = httpx.post(f"{url}gradio_api/{route}", json={"data": [file], "fn_index": 1})
            assert reply.status_code == 403
        for route in ("file=", "proxy=", "file/"):
            assert httpx.get(f"{url}gradio_api/{route}{name}").status_code in (403, 404)
    assert not requests


def test_private_defaults(server):
    url = server[0]
    assert url.startswith("http://127.0.0.1:")
    assert httpx.get(f"{url}config").json()["analytics_enabled"] is False
    assert httpx.get(f"{url}monitoring/summary").status_code == 403
    assert httpx.get(url, headers={"host": "elsewhere.example"}).status_code == 400
    assert "default-src 'self'" in httpx.get(url).headers["content-security-policy"]


def test_listening_beyond_loopback_needs_a_login_and_turns_training_off():
    with pytest.raises(InputError, match="--login"):
        Options(host="0.0.0.0")
    assert not Options(host="0.0.0.0", login="a:b").allows_training
    assert Options(host="0.0.0.0", no_login=True, train=True).allows_training


def test_a_login_guards_the_page_and_exit_deletes_uploads():
    with running(Options(login="ada:secret", train=False)) as (url, visits):
        for route in ("component_server/", "queue/join", "upload"):
            assert httpx.post(f"{url}gradio_api/{route}", json={}).status_code == 401
        client = Client(url, auth=("ada", "secret"), verbose=False)
        assert (
            client.predict(handle_file(PELICAN), api_name="/explain")["prediction"]
            == "White Pelican"
        )
        caller = Caller(visits)
        caller.upload("a.zip", b"", "archive")
        assert "switched off" in caller.see()["notice"]
    assert not Path(visits.resources.scratch).exists()
