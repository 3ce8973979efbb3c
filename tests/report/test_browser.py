"""Opens the pages in headless Chromium, which is driven over its debugging pipe."""

import json
import os
import shutil
import subprocess

import pytest

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-component-update --disable-sync --remote-debugging-pipe --window-size=1100,900""".split()  # noqa: SIM905
COMPLAINTS = (
    "Runtime.consoleAPICalled", "Runtime.exceptionThrown", "Log.entryAdded",
    "Network.loadingFailed", "Page.javascriptDialogOpening",
)  # fmt: skip
INSPECTION = """({
    images: document.images.length,
    broken: [...document.images].filter(image => !image.naturalWidth).length,
    overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
    deadAnchors: [...document.querySelectorAll('a[href^="#"]')]
        .filter(link => !document.getElementById(link.hash.slice(1))).length,
    text: document.body.innerText,
})"""


class Browser:
    def __init__(self, process):
        self.process, self.events, self.unread, self.session = process, [], b"", {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Log", "Network", "Runtime"):
            self.call(f"{domain}.enable")

    def call(self, method, **params):
        command = {"id": 1, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(command).encode() + b"\0")
        self.process.stdin.flush()
        while "id" not in (message := self.receive()):
            pass
        return message["result"]

    def receive(self):
        while b"\0" not in self.unread:
            chunk = self.process.stdout.read1()
            assert chunk, "Chromium has stopped"
            self.unread += chunk
        text, self.unread = self.unread.split(b"\0", 1)
        self.events.append(json.loads(text))
        return self.events[-1]

    def inspect(self, path):
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while not self.sent("Page.loadEventFired", *COMPLAINTS):
            self.receive()
        assert not self.sent(*COMPLAINTS)
        found = self.call("Runtime.evaluate", expression=INSPECTION, returnByValue=True)
        return found["result"]["value"]

    def sent(self, *methods):
        return [event["params"] for event in self.events if event.get("method") in methods]


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium on the PATH")
    flags = [*FLAGS, f"--user-data-dir={tmp_path_factory.mktemp('profile')}"]
    flags += ["--no-sandbox"] if os.geteuid() == 0 else []
    # Chromium reads commands from descriptor 3, and answers on 4.
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", program, *flags]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield Browser(process)
        finally:
            process.terminate()


@pytest.fixture
def pages(study, reported):
    out = study[1]
    return {
        "table": (reported / "report.html", 7),
        "group": (out / "group" / "report.html", 11),
        "person": (out / "sub-11.html", 10),
        "flagged": (out / "sub-02.html", 0),
    }


@pytest.mark.parametrize("name", ["table", "group", "person", "flagged"])
def test_a_page_loads_alone_without_errors_or_requests(browser, pages, tmp_path, hostile, name):
    path, n_images = pages[name]
    alone = tmp_path / path.name
    shutil.copy(path, alone)
    found = browser.inspect(alone)
    requested = {one["request"]["url"] for one in browser.sent("Network.requestWillBeSent")}
    assert {url for url in requested if not url.startswith("data:")} == {alone.as_uri()}
    assert not browser.sent(*COMPLAINTS)
    text = found.pop("text")
    assert found == {"images": n_images, "broken": 0, "overflow": 0, "deadAnchors": 0}
    assert "Research software" in text
    assert (hostile in text) == (name != "table")
    assert not {"nan", "None", "inf"} & set(text.split())


def test_the_browser_would_notice_a_missing_picture(browser, tmp_path):
    (tmp_path / "broken.html").write_text('<img src="absent.png">')
    with pytest.raises(AssertionError):
        browser.inspect(tmp_path / "broken.html")
