"""An emulated machine with a Soft-RoCE device: `python tests/testbeds/guest.py COMMAND...`.

The device is rxe0, on the interface net0 with the address 10.9.0.1. No interface leads outside.
Commands run as root with no limit on locked memory. They see this machine's files read-only, and
can write to $TMPDIR and /dev/shm. A file that the guest has read must not change while it runs.
"""

import contextlib
import itertools
import os
import select
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from guest_image import image_folder

INHERITED = ("PATH", "PYTHONPATH", "LD_LIBRARY_PATH", "PMR_DIRECT")
TIMED_OUT = 124


class Guest:
    """A running guest, which takes one command at a time."""

    def __init__(self, qemu, folder):
        self.qemu, self.folder, self.numbers = qemu, folder, itertools.count()

    def answer(self, timeout):
        ready, _, _ = select.select([self.qemu.stdout], [], [], timeout)
        line = self.qemu.stdout.readline() if ready else b""
        if not line:
            self.qemu.kill()
            raise OSError(f"the guest does not answer; its console says:\n{self.console()}")
        return line

    def console(self):
        return (self.folder / "console").read_text(errors="replace")[-4000:]

    def run(self, *command, timeout=120, check=True, env=None):
        """A CompletedProcess. `env` adds variables."""
        __tracebackhide__ = True
        variables = {name: os.environ[name] for name in INHERITED if name in os.environ}
        variables["PATH"] += ":/usr/sbin:/sbin"
        variables |= {"TMPDIR": "/run/tmp", "HOME": "/run/tmp", **(env or {})}
        words = [str(word) for word in command]
        assignments = (f"{name}={value}" for name, value in variables.items())
        script = ["env", "-C", os.getcwd(), *assignments, "timeout", "-k5", str(timeout), *words]
        job = self.folder / str(next(self.numbers))
        job.with_suffix(".sh").write_text(f"exec {shlex.join(script)}\n")
        self.qemu.stdin.write(f"{job.name}\n".encode())
        status = int(self.answer(timeout + 30))
        out, err = (job.with_suffix(end).read_text(errors="replace") for end in (".out", ".err"))
        if status == TIMED_OUT or (check and status != 0):
            problem = (
                f"still running after {timeout} s" if status == TIMED_OUT else f"exit {status}"
            )
            raise AssertionError(
                f"{problem}: {shlex.join(words)}\n--- stdout\n{out}\n--- stderr\n{err}"
                f"\n--- console\n{self.console()}"
            )
        return subprocess.CompletedProcess(words, status, out, err)


@contextlib.contextmanager
def booted():
    """A Guest. It is emulated in software, so it needs no KVM."""
    image = image_folder()
    with tempfile.TemporaryDirectory(prefix="pmr-guest-") as folder:
        Path(folder, "console").touch()
        command = (
            *("setpriv", "--pdeathsig=KILL"),
            *("qemu-system-x86_64", "-accel", "tcg", "-cpu", "max", "-smp", "2", "-m", "2048"),
            *("-nodefaults", "-nic", "none", "-display", "none", "-no-reboot"),
            *("-serial", "file:console", "-serial", "stdio"),
            *("-kernel", image / "vmlinuz", "-initrd", image / "initrd"),
            *("-append", "console=ttyS0 quiet panic=-1 mitigations=off"),
            "-virtfs",
            "local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap",
            *("-virtfs", "local,path=.,mount_tag=jobs,security_model=none"),
        )
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        with subprocess.Popen(command, cwd=folder, **pipes) as qemu:
            try:
                guest = Guest(qemu, Path(folder))
                guest.answer(timeout=180)
                yield guest
            finally:
                qemu.kill()


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    with booted() as machine:
        result = machine.run(*sys.argv[1:], timeout=600, check=False)
    sys.stdout.write(result.stdout)
    sys.stderr.write(result.stderr)
    sys.exit(result.returncode)
