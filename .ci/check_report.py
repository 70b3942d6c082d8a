"""Opens reports in headless Chromium at desktop and phone widths: check_report.py REPORT...

Fails on a console message, a request for anything but the page, a picture that does not decode, a page wider than the
window, and text in a figure that is clipped or overlaps other text.
"""

import os
import shutil
import sys
from pathlib import Path

from playwright.sync_api import Page, Request, sync_playwright

FAULTS = """async () => {
  const faults = [];
  document.querySelectorAll("details").forEach(fold => fold.open = true);
  if (document.documentElement.scrollWidth > innerWidth) faults.push("the page is wider than the window");
  const drawings = document.querySelectorAll("svg[role=img]");
  if (!drawings.length) faults.push("there is no figure");
  for (const drawing of drawings) {
    const frame = drawing.getBoundingClientRect(), place = drawing.closest("figure").id;
    const texts = [...drawing.querySelectorAll("text")].filter(text => text.textContent.trim())
      .map(text => [text.textContent, text.getBoundingClientRect()]);
    texts.forEach(([words, box], index) => {
      if (box.left < frame.left - 1 || box.right > frame.right + 1
          || box.top < frame.top - 1 || box.bottom > frame.bottom + 1)
        faults.push(`${place}: "${words}" is clipped`);
      for (const [others, other] of texts.slice(0, index))
        if (Math.min(box.right, other.right) - Math.max(box.left, other.left) > 1
            && Math.min(box.bottom, other.bottom) - Math.max(box.top, other.top) > 2.5)
          faults.push(`${place}: "${words}" overlaps "${others}"`);
    });
  }
  for (const image of document.querySelectorAll("image")) {
    const copy = Object.assign(new Image(), {src: image.getAttribute("href")});
    await copy.decode().catch(() => faults.push(`${image.closest("figure").id}: a map does not decode`));
  }
  return [...new Set(faults)];
}"""

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


def find_faults(page: Page, address: str) -> list[str]:
    faults: list[str] = []

    def note_request(request: Request) -> None:
        if request.url != address and not request.url.startswith("data:"):
            faults.append(request.url)

    page.on("console", lambda message: faults.append(f"console: {message.text}"))
    page.on("pageerror", lambda error: faults.append(f"error: {error}"))
    page.on("request", note_request)
    page.goto(address, timeout=120_000)
    for width in (1280, 390):
        page.set_viewport_size({"width": width, "height": 900})
        faults += [f"at {width} px, {fault}" for fault in page.evaluate(FAULTS)]
    return faults


failed = False
with sync_playwright() as playwright:
    # Chromium does not start as root with its sandbox.
    browser = playwright.chromium.launch(
        executable_path=shutil.which("chromium"), args=QUIET, chromium_sandbox=os.geteuid() != 0
    )
    for path in map(Path, sys.argv[1:]):
        page = browser.new_page()
        faults = find_faults(page, path.resolve().as_uri())
        summary = f"{path}: {page.locator('figure').count()} figures, {path.stat().st_size / 1e6:.1f} MB"
        print(summary, *faults[:20], sep="\n  ")
        failed |= bool(faults)
        page.close()
sys.exit(failed)
