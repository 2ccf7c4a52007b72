"""Real JupyterLab in headless Chromium."""

import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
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
        page.set_default_timeout(60_000)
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
            path = f"{home}/lab/user-settings/@jupyterlab/{name}.jupyterlab-settings"
            os.makedirs(os.path.dirname(path))  # noqa: PTH103, PTH120
            with open(path, "w") as file:  # noqa: PTH123
                file.write(text)
        command = [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root"]
        command += ["--ip=127.0.0.1", f"--port={port}", f"--IdentityProvider.token={token}"]
        command += ["--expose-app-in-browser", "--LabApp.extension_manager=readonly"]
        env = os.environ | {"JUPYTER_CONFIG_DIR": home, "JUPYTER_RUNTIME_DIR": home}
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


class Notebook:
    """A notebook open in JupyterLab."""

    def __init__(self, page, address):
        self.page = page
        page.goto(address)
        self.wait_until_idle()

    def wait_until_idle(self):
        kernel = "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel"
        self.page.wait_for_function(f"{kernel}?.status === 'idle'")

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
