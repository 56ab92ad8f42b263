"""Opens the page in Chromium, which is driven through the DevTools protocol on a pair of pipes."""

import json
import os
import select
import shutil
import signal
import time
from itertools import count

import pytest

VISIBLE = """[...document.querySelectorAll(".claim")].filter(claim => claim.checkVisibility())
    .map(claim => claim.id.split(".").pop())"""
BOX = "document.querySelector('input')"
SHARP = "document.getElementById('claim.sample_claims.sharp')"
PAPER = {"width": 700, "height": 1000, "deviceScaleFactor": 1, "mobile": False}
FOLD = "document.querySelectorAll('details').forEach(each => each.open = false)"


class Browser:
    def __init__(self, program, profile):
        commands, self._commands = os.pipe()
        self._answers, answers = os.pipe()
        flags = ["--headless", "--remote-debugging-pipe", f"--user-data-dir={profile}"]
        flags += ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
        flags += ["--host-resolver-rules=MAP * ~NOTFOUND", *["--no-sandbox"] * (os.getuid() == 0)]
        # Chromium wants the pipes as descriptors 3 and 4.
        moves = (commands, 200), (answers, 201), (200, 3), (201, 4)
        actions = [(os.POSIX_SPAWN_DUP2, *move) for move in moves]
        self._process = os.posix_spawn(
            program, [program, *flags], os.environ, file_actions=actions, setpgroup=0
        )
        os.close(commands)
        os.close(answers)
        self._buffer, self._numbers, self._session, self.events = b"", count(1), {}, []

    def _receive(self):
        while b"\0" not in self._buffer:
            assert select.select([self._answers], [], [], 120)[0], "Chromium does not answer"
            data = os.read(self._answers, 2**16)
            assert data, "Chromium has stopped"
            self._buffer += data
        message, _, self._buffer = self._buffer.partition(b"\0")
        self.events.append(json.loads(message))
        return self.events[-1]

    def call(self, method, **params):
        request = {"id": next(self._numbers), "method": method, "params": params, **self._session}
        os.write(self._commands, json.dumps(request).encode() + b"\0")
        while (message := self._receive()).get("id") != request["id"]:
            pass
        return message.get("result", {"result": {}})  # a page that is being left has no answer

    def seen(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def open(self, path):
        target = self.call("Target.createTarget", url="about:blank")["targetId"]
        self._session = self.call("Target.attachToTarget", targetId=target, flatten=True)
        for domain in "Page", "Runtime", "Log", "Network":
            self.call(f"{domain}.enable")
        self.call("Page.navigate", url=path.as_uri())
        self.until("location.protocol + document.readyState == 'file:complete'")

    def run(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer
        return answer["result"].get("value")

    def until(self, expression):
        deadline = time.monotonic() + 20
        while not self.run(expression):
            assert time.monotonic() < deadline, expression

    def follow(self, link):
        self.run(f"document.querySelector({link!r}).click()")
        self.until(f"document.querySelector({link!r}).href == location.href && !!history.state")

    def search(self, words):
        self.run(f"{BOX}.value = {words!r}; {BOX}.dispatchEvent(new Event('input'))")
        return self.run(VISIBLE)

    def close(self):
        os.killpg(self._process, signal.SIGKILL)
        os.waitpid(self._process, 0)
        os.close(self._commands)
        os.close(self._answers)


@pytest.fixture
def browser(program, tmp_path):
    browser = Browser(program("chromium"), tmp_path / "profile")
    yield browser
    browser.close()


def test_the_page_works_alone_and_offline(browser, sample, tmp_path):
    page = tmp_path / "alone.html"
    shutil.copy(sample.with_suffix(".html"), page)
    browser.open(page)
    assert len(browser.run(VISIBLE)) == 6
    assert browser.run("[...document.images].filter(image => image.naturalWidth).length") == 13

    for verdict, claims in ("refuted", ["misprint"]), ("tested", ["sampled"]), ("undecided", []):
        browser.run(f"document.querySelector('button[value={verdict}]').click()")
        assert browser.run(VISIBLE) == claims
    browser.follow("#errata a[href$=sharp]")
    assert len(browser.run(VISIBLE)) == 6  # a link never leads to a hidden claim
    browser.run("document.querySelector('input').focus()")
    browser.call("Input.insertText", text="Factorials")
    assert browser.run(VISIBLE) == ["growth"]

    browser.follow("#errata a[href$=sharp]")
    browser.run("document.querySelectorAll('details').forEach(each => each.open = true)")
    for width in 360, 1400:
        screen = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        browser.call("Emulation.setDeviceMetricsOverride", **screen)
        assert browser.run("document.documentElement.scrollWidth") <= width
        assert browser.run("Math.max(...[...document.images].map(i => i.x + i.width))") <= width

    assert browser.seen("Log.entryAdded") == browser.seen("Runtime.exceptionThrown") == []
    assert browser.seen("Runtime.consoleAPICalled") == []
    requests = [each["request"]["url"] for each in browser.seen("Network.requestWillBeSent")]
    assert [url for url in requests if not url.startswith("data:")] == [page.as_uri()]


def test_the_reader_keeps_their_place(browser, sample):
    browser.open(sample.with_suffix(".html"))
    for words, found in {
        "TYPO": ["misprint"],
        "holder squares": ["growth"],
        "Hoelder": ["growth"],
        "triangle product": ["product"],
        "triangle typo": [],
    }.items():
        browser.search("")
        browser.run("scrollTo(0, document.getElementById('errata').offsetTop - 400)")
        assert browser.search(words) == found
        assert browser.run("document.elementFromPoint(200, 300).closest('#claims') != null")

    # A link out of a filtered list, and Back into it.
    browser.search("typo")
    place = browser.run("scrollBy(0, 90), scrollY")
    browser.follow(".claim:not(.out) a[href$=sharp]")
    assert browser.run(f"{BOX}.value") == ""
    assert 0 <= browser.run(f"{SHARP}.getBoundingClientRect().top") < 100
    browser.run("history.back()")
    browser.until(f"scrollY == {place} && {BOX}.value == 'typo'")
    assert browser.run(VISIBLE) == ["misprint"]

    # Away to another file, and Back.
    browser.run("location.href = location.pathname.replace('.html', '.json')")
    browser.until("!document.querySelector('main')")
    browser.run("history.back()")
    browser.until(f"{BOX}?.value == 'typo' && scrollY == {place}")
    assert browser.run(VISIBLE) == ["misprint"]

    browser.run(f"{FOLD}; location.hash = {SHARP}.id")
    browser.until(f"{SHARP}.open && {SHARP}.checkVisibility() && {BOX}.value == ''")


def test_a_print_holds_everything(browser, sample):
    browser.open(sample.with_suffix(".html"))
    whole = "document.querySelector('main').innerText.length"
    browser.call("Emulation.setEmulatedMedia", media="print")
    browser.call("Emulation.setDeviceMetricsOverride", **PAPER)
    browser.run("document.querySelectorAll('details').forEach(each => each.open = true)")
    length = browser.run(whole)
    browser.run(FOLD)
    browser.search("typo")
    browser.run(f"addEventListener('beforeprint', () => window.printed = {whole})")
    browser.call("Page.printToPDF", pageRanges="1")
    assert browser.run("printed") >= length
    assert browser.run("document.querySelectorAll('details[open]').length") == 0
    cut = "[...document.querySelectorAll('.table, pre, dd')].filter(e => e.scrollWidth > 700)"
    assert browser.run(f"{cut}.length") == 0
    spilling = "[...document.querySelectorAll('td')].filter(e => e.scrollWidth > e.clientWidth + 2)"
    assert browser.run(f"{spilling}.length") == 0
