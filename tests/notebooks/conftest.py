"""Real Jupyter kernels, with none of the user's settings."""

import contextlib
import re
import tempfile
from pathlib import Path

import psutil
import pytest
from jupyter_client import KernelManager

PATIENCE = 120

# By default a client looks up this host's name, and a new engine waits 3 s for a heartbeat.
CONTROLLER_SETTINGS = """
c.IPController.location = "127.0.0.1"
c.HeartMonitor.period = 300
c.HeartMonitor.max_heartmonitor_misses = 400
"""


class Kernel:
    """Does what a notebook's front end does."""

    def __init__(self, folder):
        self.manager = KernelManager(transport="ipc", ip=str(folder / "kernel"))
        self.manager.start_kernel(cwd=folder)
        self.client = self.manager.client()
        self.client.start_channels()
        self.client.wait_for_ready(PATIENCE)

    @property
    def process(self):
        return psutil.Process(self.manager.provisioner.pid)

    def run(self, cell, interrupt_at=None, check=True):
        """The cell's text, without colours. It is interrupted once that matches `interrupt_at`."""
        __tracebackhide__ = True
        text = ""

        def collect(message):
            nonlocal text, interrupt_at
            content = message["content"]
            text += content.get("text", "") + content.get("data", {}).get("text/plain", "")
            text += "\n".join(content.get("traceback", []))
            if interrupt_at and re.search(interrupt_at, text):
                interrupt_at = None
                self.manager.interrupt_kernel()

        reply = self.client.execute_interactive(
            cell, output_hook=collect, timeout=PATIENCE, stop_on_error=False
        )
        text = re.sub(r"\x1b\[[\d;]*m", "", text)
        if check and reply["content"]["status"] != "ok":
            pytest.fail(f"{cell}\n--- failed\n{text}")
        return text

    def close(self):
        self.client.stop_channels()
        self.manager.shutdown_kernel(now=True)


@pytest.fixture
def jupyter_home(monkeypatch):
    """A folder for the settings and files of Jupyter and IPython."""
    # Not pytest's folder, whose path is too long for a Unix socket.
    with tempfile.TemporaryDirectory(prefix="pmr-jupyter-", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        for variable in "IPYTHONDIR", "JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR":
            monkeypatch.setenv(variable, name)
        (folder / "profile_default").mkdir()
        (folder / "profile_default/ipcontroller_config.py").write_text(CONTROLLER_SETTINGS)
        yield folder


@pytest.fixture
def kernel(jupyter_home):
    with contextlib.closing(Kernel(jupyter_home)) as started:
        yield started
