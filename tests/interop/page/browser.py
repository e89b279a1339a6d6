"""Headless Chromium with no network, driven through ChromeDriver's WebDriver protocol."""
import base64
import json
import os
import re
import shutil
import subprocess
import urllib.request

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
           --disable-component-update --disable-sync --disable-dev-shm-usage""".split()


class Browser:
    def __enter__(self):
        self.driver = subprocess.Popen(["chromedriver", "--port=0"], stdout=subprocess.PIPE,
                                       text=True)
        started = (re.search(r"successfully on port (\d+)", line) for line in self.driver.stdout)
        self.address = f"http://127.0.0.1:{next(filter(None, started))[1]}/session"
        flags = FLAGS + ["--host-resolver-rules=MAP * ~NOTFOUND"]
        flags += ["--no-sandbox"] if os.geteuid() == 0 else []
        wanted = {"goog:chromeOptions": {"binary": shutil.which("chromium"), "args": flags},
                  "goog:loggingPrefs": {"browser": "ALL"}}
        try:
            self.address += "/" + self.ask("", capabilities={"alwaysMatch": wanted})["sessionId"]
        except OSError:
            self.driver.terminate()
            raise
        return self

    def __exit__(self, *_):
        try:
            self.ask("", method="DELETE")
        finally:
            self.driver.terminate()
            self.driver.wait()

    def ask(self, path, method="POST", **body):
        sent = json.dumps(body).encode() if method == "POST" else None
        request = urllib.request.Request(self.address + path, sent, method=method)
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(request, timeout=120) as response:
            return json.load(response)["value"]

    def open(self, path, width=1200, height=900, scheme="light"):
        self.ask("/goog/cdp/execute", cmd="Emulation.setDeviceMetricsOverride",
                 params={"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False})
        self.ask("/goog/cdp/execute", cmd="Emulation.setEmulatedMedia",
                 params={"features": [{"name": "prefers-color-scheme", "value": scheme}]})
        self.ask("/url", url="file://" + os.path.abspath(path))

    def evaluate(self, expression):
        return self.ask("/execute/sync", script="return " + expression, args=[])

    def element(self, selector):
        found = self.ask("/element", using="css selector", value=selector)
        return "/element/" + next(iter(found.values()))

    def click(self, selector):
        self.ask(self.element(selector) + "/click")

    def type(self, selector, keys):
        self.ask(self.element(selector) + "/value", text=keys)

    def text(self, selector):
        return self.evaluate(f"document.querySelector({json.dumps(selector)}).textContent")

    def count(self, selector):
        return self.evaluate(f"document.querySelectorAll({json.dumps(selector)}).length")

    def complaints(self):
        return [entry["message"] for entry in self.ask("/se/log", type="browser")]

    def screenshot(self, path):
        with open(path, "wb") as image:
            image.write(base64.b64decode(self.ask("/screenshot", method="GET")))
