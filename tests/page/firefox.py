"""A stock Firefox, driven over Marionette: Playwright only drives its own build."""

import contextlib
import json
import socket
import subprocess
import time

from tests.page.driver import PATIENCE


def eventually(condition):
    deadline = time.monotonic() + PATIENCE / 1000
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.2)
    return result


class Firefox:
    def __init__(self, stream):
        self.stream = stream
        self._receive()
        self.send("NewSession")
        self.send("SetWindowRect", width=1440, height=1000)

    def send(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self.stream.write(b"%d:%b" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self._receive()
        assert not error, error
        return result.get("value", result)

    def evaluate(self, expression):
        return self.send("ExecuteScript", script=f"return {expression}")

    def find(self, xpath):
        """The first match, once there is one and the page has settled."""
        first = f"document.evaluate({json.dumps(xpath)}, document).iterateNext()"
        return eventually(lambda: self.evaluate(f"!('busy' in document.body.dataset) && {first}"))

    def click(self, xpath):
        self.send("ElementClick", id=_id(self.find(xpath)))

    def drag(self, xpath, start, end):
        """Along an element, between two fractions of its width."""
        element = self.find(xpath)
        width = self.send("GetElementRect", id=_id(element))["width"]
        first, last = (
            {"type": "pointerMove", "origin": element, "x": int((x - 0.5) * width), "y": 0}
            for x in (start, end)
        )
        down, up = ({"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp"))
        steps = [first, down, last | {"duration": 300}, up]
        self.send("PerformActions", actions=[{"type": "pointer", "id": "mouse", "actions": steps}])

    def _receive(self):
        length = b"".join(iter(lambda: self.stream.read(1) or b":", b":"))
        return json.loads(self.stream.read(int(length)))


def _id(element):
    return next(iter(element.values()))


@contextlib.contextmanager
def firefox(path, folder):
    """`folder` holds its profile, and its `downloads`."""
    preferences = {
        "marionette.port": 0,
        "network.dns.disabled": True,  # So that it reaches nothing but numbered addresses.
        "browser.download.folderList": 2,
        "browser.download.dir": str(folder / "downloads"),
    }
    (folder / "downloads").mkdir()
    lines = [f"user_pref({json.dumps(k)}, {json.dumps(v)});\n" for k, v in preferences.items()]
    (folder / "user.js").write_text("".join(lines))
    announced = folder / "MarionetteActivePort"
    with subprocess.Popen([path, "--headless", "--marionette", "--profile", folder]) as process:
        try:
            port = int(eventually(lambda: announced.exists() and announced.read_text()))
            with socket.create_connection(("127.0.0.1", port), PATIENCE / 1000) as connection:
                yield Firefox(connection.makefile("rwb"))
        finally:
            process.terminate()
