"""A user at a real browser, and a program that speaks the page's protocol."""

import time
import uuid
from types import SimpleNamespace

from visualization.dashboard.channel import Channel

PATIENCE = 180_000


class Tab:
    def __init__(self, browser, url, width=1440, height=900):
        self.page = browser.new_context(viewport={"width": width, "height": height}).new_page()
        self.errors, self.requests, self.url = [], [], url
        self.page.on("pageerror", lambda error: self.errors.append(error.message))
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.page.goto(url)
        self.page.wait_for_selector(".class, .problem", timeout=PATIENCE)
        self.settle()

    @property
    def foreign_requests(self):
        return [url for url in self.requests if not url.startswith((self.url, "data:", "blob:"))]

    @property
    def prediction(self):
        return self.text(".class .name")

    def settle(self):
        self.page.wait_for_function("!('busy' in document.body.dataset)", timeout=PATIENCE)

    def text(self, selector):
        return self.page.locator(selector).first.inner_text()

    def picture(self, panel):
        return self.page.locator(f"#panel-{panel} img").first.get_attribute("src")

    def press(self, name):
        self.page.get_by_role("button", name=name).first.click()
        self.settle()

    def view(self, name, until):
        self.page.get_by_role("tab", name=name).click()
        self.page.wait_for_selector(until, timeout=PATIENCE)
        self.settle()

    def upload(self, path, kind="photo"):
        self.page.set_input_files(f"[data-upload={kind}]", path)
        self.settle()

    def click_at(self, panel, x, y):
        stage = self.page.locator(f"#panel-{panel} .stage")
        size = stage.bounding_box()
        stage.click(position={"x": x * size["width"], "y": y * size["height"]}, force=True)
        self.settle()

    def slider(self, concept):
        self.page.get_by_label("Search the concepts").fill(concept)
        self.settle()
        return self.page.get_by_role("slider", name=concept, exact=True)

    def download(self, name):
        with self.page.expect_download(timeout=PATIENCE) as started:
            self.page.get_by_role("button", name=name).click()
        return started.value.path().read_bytes()


class Caller:
    def __init__(self, visits):
        self.channel, self.key, self.returning = Channel(visits), uuid.uuid4().hex, False

    @property
    def visit(self):
        return self.channel.visits.get(self.key)

    def send(self, *actions, panels=("prediction", "notice")):
        message = {
            "visit": self.key,
            "returning": self.returning,
            "held": dict.fromkeys(panels, ""),
        }
        self.returning = True
        return self.channel.exchange(message | {"actions": [(a[0], list(a[1:])) for a in actions]})

    def see(self, *actions, panels=("prediction", "notice")):
        """The panels' HTML or error, once nothing is pending."""
        reply = self.send(*actions, panels=panels)
        while reply["waiting"]:
            time.sleep(0.03)
            reply = self.send(panels=panels)
        return {name: one.get("html", one.get("error")) for name, one in reply["panels"].items()}

    def upload(self, name, content, kind="photo"):
        data = {"visit": self.key, "kind": kind, "returning": self.returning}
        self.channel.upload(SimpleNamespace(data=data, files=[(name, content)]))
