"""Drive Firefox through WebDriver BiDi."""

import itertools
import json
import re
import subprocess
import time
from contextlib import contextmanager

from websockets.sync.client import connect

from tests.support.markers import FIREFOX

TIMEOUT_SECONDS = 120


class Firefox:
    def __init__(self, socket, download_directory):
        self.socket, self.download_directory, self.ids = socket, download_directory, itertools.count()
        self.send("session.new", capabilities={})
        self.context = self.send("browsingContext.create", type="tab")["context"]

    def send(self, method, **parameters):
        self.socket.send(json.dumps({"id": next(self.ids), "method": method, "params": parameters}))
        reply = json.loads(self.socket.recv(TIMEOUT_SECONDS))
        assert reply["type"] == "success", reply
        return reply["result"]

    def evaluate_reference(self, expression):
        reply = self.send("script.evaluate", expression=expression, target={"context": self.context}, awaitPromise=True)
        assert reply["type"] == "success", reply
        return reply["result"]

    def evaluate(self, expression):
        return self.evaluate_reference(expression).get("value")

    def wait_until(self, expression):
        poll_until(lambda: self.evaluate(expression), expression)

    def click(self, selector):
        expression = f"document.querySelector({json.dumps(selector)})"
        self.evaluate(f"{expression}.scrollIntoView({{block: 'center'}})")
        origin = {"type": "element", "element": {"sharedId": self.evaluate_reference(expression)["sharedId"]}}
        actions = [{"type": "pointerMove", "x": 0, "y": 0, "origin": origin}]
        actions += [{"type": type, "button": 0} for type in ("pointerDown", "pointerUp")]
        self.send(
            "input.performActions", context=self.context, actions=[{"type": "pointer", "id": "0", "actions": actions}]
        )

    def download(self, selector):
        self.click(selector)
        return poll_until(lambda: "".join(path.read_text() for path in self.download_directory.glob("*.csv")), selector)


def poll_until(get_value, description):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (value := get_value()):
        assert time.monotonic() < deadline, f"timed out on {description}"
        time.sleep(0.05)
    return value


@contextmanager
def open_firefox(directory, url):
    """Open `url` in a new profile under `directory`. Name resolution is off, so Firefox contacts nobody."""
    (profile := directory / "profile").mkdir()
    preferences = {"network.dns.disabled": True, "browser.download.folderList": 2, "browser.download.dir": str(profile)}
    preferences["browser.download.alwaysOpenPanel"] = False
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in preferences.items())
    (profile / "user.js").write_text("".join(lines))
    command = [FIREFOX, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    with (log := directory / "firefox.log").open("w") as file, subprocess.Popen(command, stderr=file) as process:
        try:
            address = poll_until(lambda: re.search(r"ws://\S+(?=\n)", log.read_text()), "the start of Firefox")[0]
            with connect(f"{address}/session", proxy=None) as socket:
                firefox = Firefox(socket, profile)
                firefox.send("browsingContext.navigate", context=firefox.context, url=url, wait="complete")
                firefox.wait_until("document.documentElement.matches('.scripted')")
                yield firefox
        finally:
            process.terminate()
