"""Drives headless Chromium through its DevTools pipe, in a network namespace that has only loopback."""

import base64
import json
import os
import subprocess

ISOLATED = ["unshare", "--map-root-user", "--net"]
# Chromium reads commands from descriptor 3, and answers on 4.
ON_PIPES = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh"]
FLAGS = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--remote-debugging-pipe"]


def can_isolate():
    return subprocess.run([*ISOLATED, "true"], capture_output=True, check=False).returncode == 0


class Browser:
    """One tab. `problems` gathers the exceptions, console messages and dialogs of a page, and `requests` its URLs."""

    def __init__(self, folder):
        command = [*ISOLATED, *ON_PIPES, "chromium", *FLAGS, f"--user-data-dir={folder}"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self._process = subprocess.Popen(command, **pipes, env={**os.environ, "HOME": str(folder)})
        self._unread, self._last_id, self._session, self._is_loaded = b"", 0, {}, False
        self.problems, self.requests = [], []
        tab = self.send("Target.createTarget", url="about:blank")
        self._session = self.send("Target.attachToTarget", **tab, flatten=True)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.send(f"{domain}.enable")

    def close(self):
        self._session = {}
        self.send("Browser.close")
        self._process.communicate()

    def send(self, method, **params):
        self._last_id += 1
        command = {"id": self._last_id, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(command).encode() + b"\0")
        self._process.stdin.flush()
        while (message := self._receive()).get("id") != command["id"]:
            pass
        assert "error" not in message, message
        return message["result"]

    def _receive(self):
        while b"\0" not in self._unread:
            chunk = self._process.stdout.read1()
            assert chunk, "Chromium has ended, or is not installed: scripts/test installs it"
            self._unread += chunk
        text, self._unread = self._unread.split(b"\0", 1)
        message = json.loads(text)
        event = message.get("method")
        assert event != "Page.javascriptDialogOpening", message
        self._is_loaded |= event == "Page.loadEventFired"
        if event == "Network.requestWillBeSent":
            self.requests.append(message["params"]["request"]["url"])
        if event in {"Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded"}:
            self.problems.append(message["params"])
        return message

    def open(self, path, width=1440, height=900):
        self.send("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)
        self.problems, self.requests, self._is_loaded = [], [], False
        self.send("Page.navigate", url=path.as_uri())
        while not self._is_loaded:
            self._receive()
        self.settle()

    def evaluate(self, expression):
        answer = self.send("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def settle(self):
        """Waits until what has happened so far is drawn."""
        self.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def text(self, selector):
        return self.evaluate(f"document.querySelector({json.dumps(selector)}).textContent")

    def count(self, selector):
        return self.evaluate(f"document.querySelectorAll({json.dumps(selector)}).length")

    def drag(self, selector, start=0.5, end=0.5):
        """Between two places along the element's width. If they are the same, that is a click."""
        element = f"document.querySelector({json.dumps(selector)})"
        box = self.evaluate(
            f"{element}.scrollIntoView({{block: 'center'}}), {element}.getBoundingClientRect().toJSON()"
        )
        for kind, along in (
            ("mouseMoved", start),
            ("mousePressed", start),
            ("mouseMoved", end),
            ("mouseReleased", end),
        ):
            place = {"x": box["x"] + along * box["width"], "y": box["y"] + box["height"] / 2}
            self.send("Input.dispatchMouseEvent", type=kind, **place, button="left", clickCount=1)
        self.settle()

    def click(self, selector):
        self.drag(selector)

    def type(self, text):
        self.send("Input.insertText", text=text)
        self.settle()

    def press(self, key):
        self.send("Input.dispatchKeyEvent", type="keyDown", key=key)
        self.settle()

    def screenshot(self):
        """The whole page as a PNG file's bytes."""
        return base64.b64decode(self.send("Page.captureScreenshot", captureBeyondViewport=True)["data"])
