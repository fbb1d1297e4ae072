"""The page of `cordon audit show --html`, in Chromium, in a network namespace with no way out."""

import json

import pytest

import harness
from forged import hostile_run, large_build, write_log
from lab import lab  # noqa: F401
from test_web import site  # noqa: F401

pytestmark = pytest.mark.usefixtures("lab")

DRIVE = """
import {chromium} from 'playwright-core';
const browser = await chromium.launch({executablePath: '/usr/bin/chromium'});
const page = await browser.newPage({viewport: {width: 1400, height: 850}});
const seen = {complaints: [], requests: []};
page.on('pageerror', (error) => seen.complaints.push(error.message));
page.on('console', (message) => seen.complaints.push(message.text()));
page.on('request', (request) => seen.requests.push(request.url().split('/').pop()));
const rows = () => page.locator('.row .text').allTextContents();
const press = (name) => page.getByRole('button', {name, exact: true}).first().click();
await page.goto(`file://${process.cwd()}/page.html`);
STEPS
console.log(JSON.stringify(seen));
await browser.close();
"""


def browse(box, events, steps):
    log = write_log(box.root / "log", events)
    made = box.native(box.binary, "audit", "show", log, "--html", "page.html")
    assert made.returncode == 0, made.stderr
    box.write("browse.js", DRIVE.replace("STEPS", steps))
    result = box.native("node", "browse.js", timeout=3 * harness.HANG_GUARD)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def test_hostile_names_stay_text(site):  # noqa: F811
    seen = browse(site, hostile_run(), """
        for (const tab of ['Processes', 'Timeline']) {
          await press(tab);
          for (const each of await page.locator('.case').all()) await each.click();
          await page.locator('#search').fill('</script><SCRIPT>');
          seen[tab] = await rows();
          await page.locator('.row').last().click();
        }
        seen.marked = await page.locator('mark').first().textContent();
        seen.elements = await page.locator('script, img, a').count();
        seen.hit = await page.evaluate(() => window.hit ?? 0);""")
    assert (seen["complaints"], seen["requests"]) == ([], ["page.html"])
    assert (seen["hit"], seen["elements"], seen["marked"]) == (0, 2, "</script><script>")
    for tab in ("Processes", "Timeline"):
        assert sum("<img src=x onerror=window.hit=1>" in row for row in seen[tab]) > 5


def test_the_policy_would_stop_markup_and_requests_too(site):  # noqa: F811
    seen = browse(site, hostile_run(), """
        seen.refused = await page.evaluate(() => Promise.all([
          async () => { document.body.innerHTML = '<b>'; },
          () => fetch('data:text/plain,hello'),
        ].map((attempt) => attempt().then(() => false, () => true))));""")
    assert seen["refused"] == [True, True]


def test_a_hundred_thousand_events_can_be_searched_and_folded(site):  # noqa: F811
    seen = browse(site, large_build(100_000), """
        seen.total = await page.locator('#shown').textContent();
        seen.drawn = (await rows()).length;
        await page.locator('#search').fill('PART12345.o');
        seen.found = await rows();
        await page.locator('#search').fill('');
        await press('Fold all');
        seen.folded = await rows();
        await page.locator('.case').click();
        seen.chosen = await page.locator('[aria-selected=true] .text').textContent();
        seen.chain = await page.locator('#detail .chain span').allTextContents();
        await page.locator('#list').press('ArrowUp');
        await page.locator('#list').press('ArrowLeft');
        seen.tags = await page.locator('[aria-selected=true] .tag').allTextContents();
        await press('Timeline');
        await page.locator('#filter').selectOption('finding');
        seen.filtered = await rows();""")
    look = "tried to read /home/someone/.ssh/id_rsa: ENOENT"
    assert seen.pop("drawn") < 50
    assert seen == {
        "complaints": [], "requests": ["page.html"], "total": "75,007 rows",
        "found": ["make", "cc -O2 -c source/part12345.c",
                  "created /work/project/build/objects/part12345.o"],
        "folded": ["make", "(other events)"], "chosen": look,
        "chain": ["make", "sh last.sh", "cat key"], "tags": ["pid 4", "has findings"],
        "filtered": [look]}
