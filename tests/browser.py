"""Real JupyterLab in headless Chromium."""

import ast
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
PATIENCE = 60  # seconds, enough for a busy machine
KERNEL = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
SETTINGS = {
    "notebook-extension/tracker": '{"windowingMode": "none"}',  # so that every cell is in the page
    "apputils-extension/notification": '{"fetchNews": "false", "checkForUpdates": false}',
}


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)
        page = browser.new_page(viewport={"width": 1200, "height": 900})
        page.set_default_timeout(1000 * PATIENCE)
        expect.set_options(timeout=1000 * PATIENCE)
        yield page
        browser.close()


@contextmanager
def jupyterlab(folder):
    """Serve folder on loopback. Yields a function from a path to its address."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    token = secrets.token_hex()
    with tempfile.TemporaryDirectory() as home:
        for name, text in SETTINGS.items():
            path = Path(home, f"lab/user-settings/@jupyterlab/{name}.jupyterlab-settings")
            path.parent.mkdir(parents=True)
            path.write_text(text)
        command = [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root"]
        command += ["--ip=127.0.0.1", f"--port={port}", f"--IdentityProvider.token={token}"]
        command += ["--expose-app-in-browser", "--LabApp.extension_manager=readonly"]
        env = os.environ | {"JUPYTER_CONFIG_DIR": home, "JUPYTER_RUNTIME_DIR": home}
        env |= {"JUPYTER_DATA_DIR": home}  # where notebooks are marked as trusted
        server = subprocess.Popen(command, cwd=folder, env=env, stderr=subprocess.DEVNULL)
        try:
            while not _listens(port):
                assert server.poll() is None, "JupyterLab did not start"
                time.sleep(0.2)
            yield lambda path: f"http://127.0.0.1:{port}/{path}?token={token}"
        finally:
            server.terminate()
            server.wait()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def drag(page, points):
    """Drag the mouse through the points, no faster than a hand: ipympl drops hurried moves."""
    page.mouse.move(*points[0])
    page.mouse.down()
    for (x0, y0), (x1, y1) in pairwise(points):
        for t in (0.25, 0.5, 0.75, 1):
            page.wait_for_timeout(50)
            page.mouse.move(x0 + t * (x1 - x0), y0 + t * (y1 - y0))
    page.mouse.up()


class Notebook:
    """A notebook open in JupyterLab."""

    def __init__(self, page, address):
        self.page = page
        page.goto(address)
        self.wait_until_idle()

    def wait_until_idle(self):
        self.page.wait_for_function(f"{KERNEL}?.status === 'idle'")

    def wait_for(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition():
            assert time.monotonic() < deadline, "the page never reached the expected state"
            self.page.wait_for_timeout(100)

    def command(self, name):
        self.page.evaluate("async name => { await jupyterapp.commands.execute(name) }", name)

    def cell(self, text):
        """The first code cell whose source holds text."""
        index = self.page.evaluate(
            """text => jupyterapp.shell.currentWidget.content.widgets.findIndex(
            ({model}) => model.type === 'code' && model.sharedModel.source.includes(text))""",
            text,
        )
        assert index >= 0, f"no cell holds {text!r}"
        self.page.evaluate("i => jupyterapp.shell.currentWidget.content.activeCellIndex = i", index)
        cell = self.page.locator(".jp-Notebook .jp-Cell").nth(index)
        cell.scroll_into_view_if_needed()
        return cell

    def run(self, text):
        cell = self.cell(text)
        self.command("notebook:run-cell")
        self.wait_until_idle()
        return cell

    def write(self, text, source):
        """Type source over the first code cell that holds text, and run it."""
        editor = self.cell(text).locator(".cm-content")
        editor.click()
        editor.press("ControlOrMeta+a")
        self.page.keyboard.insert_text(source)
        return self.run(source)

    def evaluate(self, expression):
        """The value of a Python expression in the kernel, which must print as a literal."""
        reply = self.page.evaluate(
            f"""async value => (await {KERNEL}.requestExecute(
            {{code: '', silent: true, user_expressions: {{value}}}}).done).content""",
            expression,
        )["user_expressions"]["value"]
        assert reply["status"] == "ok", reply
        return ast.literal_eval(reply["data"]["text/plain"])
