"""Opens the page in Chromium, which is driven through the DevTools protocol on a pair of pipes."""

import json
import os
import select
import shutil
import signal
from itertools import count

import pytest

VISIBLE = """[...document.querySelectorAll(".claim")].filter(claim => claim.checkVisibility())
    .map(claim => claim.id.split(".").pop())"""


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
        return message["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def open(self, path):
        target = self.call("Target.createTarget", url="about:blank")["targetId"]
        self._session = self.call("Target.attachToTarget", targetId=target, flatten=True)
        for domain in "Page", "Runtime", "Log", "Network":
            self.call(f"{domain}.enable")
        self.call("Page.navigate", url=path.as_uri())
        while self.run("location.protocol + document.readyState") != "file:complete":
            pass

    def run(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True)
        assert "exceptionDetails" not in answer
        return answer["result"].get("value")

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
    assert browser.run("[...document.images].filter(image => image.naturalWidth).length") == 8

    for verdict, claims in ("refuted", ["misprint"]), ("tested", ["sampled"]), ("undecided", []):
        browser.run(f"document.querySelector('button[value={verdict}]').click()")
        assert browser.run(VISIBLE) == claims
    browser.run("document.querySelector('#errata a[href$=sharp]').click()")
    assert len(browser.run(VISIBLE)) == 6  # a link never leads to a hidden claim
    browser.run("document.querySelector('input').focus()")
    browser.call("Input.insertText", text="Factorials")
    assert browser.run(VISIBLE) == ["growth"]

    browser.run("document.querySelector('#errata a').click()")
    browser.run("document.querySelectorAll('details').forEach(each => each.open = true)")
    for width in 360, 1400:
        screen = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        browser.call("Emulation.setDeviceMetricsOverride", **screen)
        assert browser.run("document.documentElement.scrollWidth") <= width

    assert browser.seen("Log.entryAdded") == browser.seen("Runtime.exceptionThrown") == []
    assert browser.seen("Runtime.consoleAPICalled") == []
    requests = [each["request"]["url"] for each in browser.seen("Network.requestWillBeSent")]
    assert [url for url in requests if not url.startswith("data:")] == [page.as_uri()]
