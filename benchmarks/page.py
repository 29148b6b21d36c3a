"""The page in Chromium, up to the visible change, and the HTTP endpoint."""

import itertools
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import psutil
from gradio_client import Client, handle_file
from playwright.sync_api import Page, sync_playwright

from benchmarks.timing import PeakMemory, Result, medians

SETTLED = "!('busy' in document.body.dataset) && document.querySelector('.class')"
# Runs an action in the page, and gives the time until its result is in the document.
TIME_ACTION = """async (action) => {
  const start = performance.now();
  otfcbm.act(...action);
  await new Promise((done) => new MutationObserver(() => "busy" in document.body.dataset || done())
    .observe(document.body, { attributes: true }));
  await new Promise(requestAnimationFrame);
  return performance.now() - start;
}"""
TIME_DRAG = """async () => {
  const slider = document.querySelector("[data-concept]"), times = [];
  for (let step = 100; step >= 0; step--) {
    await new Promise(requestAnimationFrame);
    const start = performance.now();
    slider.value = step / 100;
    slider.dispatchEvent(new Event("input", { bubbles: true }));
    document.querySelector(".class").offsetHeight;
    times.push(performance.now() - start);
  }
  slider.dispatchEvent(new Event("change", { bubbles: true }));
  return times;
}"""


def time_page(photos: dict[str, Path], model: Path | str = "birds") -> Iterator[Result]:
    command = [sys.executable, "-c", "from otfcbm.cli.dashboard import main; main()"]
    command += ["--no-browser", "--model", str(model)]
    with sync_playwright() as playwright:
        path = os.environ.get("OTFCBM_CHROMIUM") or shutil.which("chromium")
        browser = playwright.chromium.launch(executable_path=path)
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                with PeakMemory(server.pid) as memory:
                    urls = (re.search(r"http://\S+", line) for line in server.stdout or ())
                    url = next(match for match in urls if match)[0]
                    page.goto(url)
                    page.wait_for_function(SETTLED, timeout=120_000)
                    launch = Result(
                        "Page", "launch to an explained example", time.perf_counter() - start, "s"
                    )
                    for row in itertools.chain(
                        [launch], _interactions(page, photos), _endpoint(url, photos)
                    ):
                        yield replace(row, peak=memory.gigabytes)
                resident = psutil.Process(server.pid).memory_info().rss / 1e9
                yield Result("Page", "resident memory after all this", resident, "GB")
            finally:
                server.terminate()


def _endpoint(url: str, photos: dict[str, Path]) -> Iterator[Result]:
    client = Client(url, verbose=False)
    for name, photo in photos.items():
        call = partial(client.predict, handle_file(photo), api_name="/explain")
        yield Result("HTTP", f"explain, {name}", medians(call, repeats=3)[0])


def _interactions(page: Page, photos: dict[str, Path]) -> Iterator[Result]:
    def timed(task: str, *actions: Sequence[object], repeats: int = 8) -> Result:
        turns = itertools.islice(itertools.cycle(actions), repeats)
        return Result(
            "Page", task, float(np.median([page.evaluate(TIME_ACTION, a) for a in turns]))
        )

    def upload(path: Path) -> None:
        page.set_input_files("[data-upload=photo]", path)
        page.wait_for_function(SETTLED)

    def open_tab(name: str) -> None:
        page.get_by_role("tab", name=name).click()
        page.wait_for_timeout(2500)

    for name, path in photos.items():
        yield Result(
            "Page", f"upload to drawn, {name}", medians(partial(upload, path), repeats=3)[0]
        )
    yield timed("first mask", ["choose", "overlay", "mask"], repeats=1)
    yield timed("pick a concept", *(["pick_concept", j] for j in range(8)))
    yield timed("pick a region", *(["pick_region", k] for k in range(8)))
    toggles = [["replace_background", True], ["replace_background", False]]
    yield timed("first background swap", toggles[0], repeats=1)
    yield timed("repeated background toggle", *reversed(toggles))
    open_tab("Transport plan")
    yield timed("solve the plan again", *(["choose", "lambda_bg", x / 2] for x in range(8)))
    open_tab("Velocity alignment")
    yield timed("first phrase probe", ["choose", "phrase", "webbed feet"], repeats=1)
    yield timed("another phrase", *(["choose", "phrase", f"{n} toes"] for n in range(3)), repeats=3)
    open_tab("Response curves")
    page.locator(".concept .name").first.click()
    page.wait_for_function(SETTLED)
    frames = page.evaluate(TIME_DRAG)
    yield Result("Page", "drag a slider, 95th percentile", float(np.percentile(frames, 95)))
    page.wait_for_function(SETTLED)
