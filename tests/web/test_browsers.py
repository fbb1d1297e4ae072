"""Chromium and Playwright inside a sandbox, in a network namespace that has no way out."""

import pytest

import harness
from lab import lab  # noqa: F401
from test_web import site  # noqa: F401

pytestmark = pytest.mark.usefixtures("lab")

PAGE = """<!doctype html><body style="margin: 0"><button>Paint</button><script type="module">
document.querySelector('button').onclick = () => document.body.style.background = 'rgb(1, 2, 3)';
</script>"""

# A second page reads a pixel of the screenshot.
DRIVE = """
import {chromium} from 'playwright-core';
import {createServer} from 'vite';
const server = await (await createServer({root: 'painted', logLevel: 'silent'})).listen();
const browser = await chromium.launch({executablePath: '/usr/bin/chromium'});
const page = await browser.newPage();
await page.goto(server.resolvedUrls.local[0]);
await page.getByText('Paint').click();
const shot = await page.screenshot({path: 'shot.png'});
console.log(await (await browser.newPage()).evaluate(async (bytes) => {
  const context = new OffscreenCanvas(1, 1).getContext('2d');
  context.drawImage(await createImageBitmap(new Blob([new Uint8Array(bytes)])), -300, -300);
  return context.getImageData(0, 0, 1, 1).data.join(' ');
}, [...shot]));
await browser.close();
await server.close();
"""


def run(box, *command):
    return box.native(box.binary, "run", "--rm", "--", *command, timeout=3 * harness.HANG_GUARD)


def test_playwright_clicks_and_takes_a_screenshot(site):  # noqa: F811
    site.write("painted/index.html", PAGE)
    site.write("drive.js", DRIVE)
    result = run(site, "node", "drive.js")
    assert (result.returncode, result.stdout) == (0, "1 2 3 255\n"), result.stderr


def test_chromium_runs_with_the_flag_that_a_line_names(site):  # noqa: F811
    command = ["chromium", "--headless", "--dump-dom", "data:text/html,hello"]
    refused = run(site, *command)
    assert refused.returncode != 0 and "start it with --no-sandbox\n" in refused.stderr
    assert "<body>hello</body>" in run(site, *command, "--no-sandbox").stdout
