"""A user at a real browser, and a program that speaks the page's protocol."""

import base64
import json
import time
import uuid
from types import SimpleNamespace

from visualization.dashboard.channel import Channel

PATIENCE = 180_000
VIEWS = {
    "Regions": "#panel-regions img",
    "Transport plan": '[data-plot="bases"] svg',
    "Velocity alignment": '[data-plot="flow"] svg',
    "Response curves": '[data-plot="curves"] svg',
    "Background": "#panel-swap table",
    "Why": '[data-plot="waterfall"] svg',
    "Checks": "#panel-deletion table",
    "Dataset": "#panel-compare button",
    "Model": "#panel-card p",
    "Export": "#panel-export button",
    "Train": "#panel-train textarea",
}
DROP = """(target, [name, content]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([Uint8Array.from(atob(content), (c) => c.charCodeAt(0))], name));
  target.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


class Tab:
    def __init__(self, context, url):
        self.page = context.new_page()
        self.page.set_default_timeout(PATIENCE)
        self.errors, self.requests, self.url = [], [], url
        self.page.on("pageerror", lambda error: self.errors.append(error.message))
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.page.goto(url)
        self.loaded()

    def loaded(self):
        self.page.wait_for_selector(".class, .problem, .warning")
        self.settle()

    def reload(self):
        self.page.reload()
        self.loaded()

    @property
    def key(self):
        return self.page.evaluate("JSON.parse(sessionStorage[`otfcbm ${location.pathname}`]).visit")

    @property
    def edited(self):
        """The edited rows' names and values."""
        rows = self.page.locator(".concept.edited").all()
        return {
            r.locator(".name").text_content(): float(r.locator("input").input_value()) for r in rows
        }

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

    def count(self, selector):
        return self.page.locator(selector).count()

    def button(self, name, within="body"):
        return self.page.locator(within).get_by_role("button", name=name).first

    def press(self, name, within="body"):
        self.button(name, within).click()
        self.settle()

    def view(self, name, until=None):
        self.page.get_by_role("tab", name=name).click()
        self.page.wait_for_selector(until or VIEWS[name])
        self.settle()

    def pick_model(self, name):
        option = self.page.locator("#field-model option", has_text=f"{name},")
        self.page.select_option("#field-model", option.get_attribute("value"))
        self.settle()

    def drop(self, path, selector):
        content = base64.b64encode(path.read_bytes()).decode()
        self.page.locator(selector).first.evaluate(DROP, [path.name, content])
        self.settle()

    def draw_box(self, x0, y0, x1, y1):
        stage, mouse = self.page.locator("#panel-photo .stage"), self.page.mouse
        stage.scroll_into_view_if_needed()
        place = stage.bounding_box()
        for x, y, then in ((x0, y0, mouse.down), (x1, y1, mouse.up)):
            mouse.move(place["x"] + x * place["width"], place["y"] + y * place["height"])
            then()
        self.settle()

    def edit(self, concept, value):
        self.slider(concept).fill(str(value))
        self.settle()
        self.page.get_by_label("Search the concepts").fill("")
        self.settle()

    def numbers(self):
        self.view("Export")
        return json.loads(self.download("Numbers (JSON)"))

    def upload(self, path, kind="photo"):
        self.page.set_input_files(f"[data-upload={kind}]", path)
        self.settle()

    def click_at(self, panel, x, y):
        stage = self.page.locator(f"#panel-{panel} .stage")
        size = stage.bounding_box()
        stage.click(position={"x": x * size["width"], "y": y * size["height"]}, force=True)
        self.settle()

    def pick(self, concept):
        self.page.get_by_label("Search the concepts").fill(concept)
        self.settle()
        self.page.locator(".concept").get_by_title(concept, exact=True).click()
        self.settle()

    def named_only(self, on=True):
        self.page.get_by_label("Named concepts only").set_checked(on)
        self.settle()

    def repainted(self):
        """Each concept that the repainting lists, and its values before and after."""
        self.page.wait_for_selector("#panel-repaint .moves")
        self.settle()
        rows = self.page.locator("#panel-repaint .moves tr:has(.name)").all()
        cells = [row.locator("td").all_inner_texts() for row in rows]
        return {name.strip(): (float(was), float(now)) for name, _, was, now in cells}

    def slider(self, concept):
        self.page.get_by_label("Search the concepts").fill(concept)
        self.settle()
        return self.page.get_by_role("slider", name=concept, exact=True)

    def download(self, name):
        with self.page.expect_download(timeout=PATIENCE) as started:
            self.button(name).click()
        return started.value.path().read_bytes()


class Caller:
    def __init__(self, visits):
        self.channel, self.key, self.had_work = Channel(visits), uuid.uuid4().hex, False

    @property
    def visit(self):
        return self.channel.visits.get(self.key)

    def send(self, *actions, panels=("prediction", "notice")):
        message = {
            "visit": self.key,
            "had_work": self.had_work,
            "held": dict.fromkeys(panels, ""),
            "actions": [(name, values) for name, *values in actions],
        }
        reply = self.channel.exchange(message)
        self.had_work = reply.get("has_work", self.had_work)
        return reply

    def see(self, *actions, panels=("prediction", "notice")):
        """The panels' HTML or error, once nothing is pending."""
        reply = self.send(*actions, panels=panels)
        while reply["waiting"]:
            time.sleep(0.03)
            reply = self.send(panels=panels)
        return {name: one.get("html", one.get("error")) for name, one in reply["panels"].items()}

    def upload(self, name, content, kind="photo"):
        data = {"visit": self.key, "kind": kind, "had_work": self.had_work}
        return self.channel.upload(SimpleNamespace(data=data, files=[(name, content)]))
