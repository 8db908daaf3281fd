"""How many maps a second the viewer draws while an access point is dragged, and how soon it sharpens.

    python benchmarks/viewer_drag.py SCENE

It starts `roomwave view`, adds three access points in headless Chromium, and drags one in a circle with the mouse.
A map counts when it is painted, and only if it differs from the one before.
"""

import argparse
import json
import math
import shutil
import subprocess
import sys
import time

from playwright.sync_api import Page, sync_playwright

FLAGS = ("--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update")
MOVES_PER_S = 60
WATCH_MAPS = """() => {
  window.painted = [];
  let last = null;
  addEventListener("painted", ({ detail: map }) => {
    if (!map) return;
    const sum = map.layers.signal.reduce((total, value) => total + value);
    if (sum !== last) painted.push({ ms: performance.now(), isDraft: map.isDraft });
    last = sum;
  });
  for (const name of ["pointerdown", "pointerup"]) {
    addEventListener(name, () => (window[`${name}_ms`] = performance.now()), true);
  }
}"""


def settle(page: Page) -> None:
    page.wait_for_timeout(200)
    page.locator(".stage[aria-busy=false]").wait_for(timeout=600_000)
    page.wait_for_timeout(200)


def measure(page: Page, seconds: float) -> dict[str, float]:
    settle(page)
    box = page.locator(".surface").bounding_box()
    assert box
    x, y, radius = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, box["height"] / 10
    for shift in (-2.5, 2.5, 0):
        page.keyboard.press("a")
        page.mouse.click(x + radius * (shift == 0), y + radius * shift)
        settle(page)
    page.evaluate(WATCH_MAPS)
    page.mouse.down()
    start_s = time.monotonic()
    while (elapsed_s := time.monotonic() - start_s) < seconds:
        turn_rad = math.tau * elapsed_s / seconds
        page.mouse.move(x + radius * math.cos(turn_rad), y + radius * math.sin(turn_rad))
        time.sleep(max(0.0, start_s + elapsed_s + 1 / MOVES_PER_S - time.monotonic()))
    page.mouse.up()
    settle(page)
    painted, down_ms, up_ms = page.evaluate("[painted, pointerdown_ms, pointerup_ms]")
    if not painted or painted[-1]["isDraft"]:
        sys.exit("No sharp map was drawn on release.")
    return {
        "maps_per_s": round(1000 * sum(down_ms < each["ms"] <= up_ms for each in painted) / (up_ms - down_ms), 1),
        "sharp_after_s": round((painted[-1]["ms"] - up_ms) / 1000, 2),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scene")
    parser.add_argument("--seconds", type=float, default=5.0)
    arguments = parser.parse_args()
    command = [sys.executable, "-m", "roomwave", "view", arguments.scene, "--port", "0", "--no-browser", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server, sync_playwright() as playwright:
        try:
            assert server.stdout
            address = json.loads(server.stdout.readline() or sys.exit(2))["url"]
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
            page = browser.new_page(viewport={"width": 1360, "height": 820})
            page.goto(address)
            print(json.dumps(measure(page, arguments.seconds)))
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
