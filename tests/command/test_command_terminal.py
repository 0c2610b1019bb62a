"""`pmr run` at an interactive shell's terminal."""

import os
import select
import shlex
import time

import pytest
from command_helpers import python

pytestmark = pytest.mark.once


class Terminal:
    def __init__(self, fd):
        self.fd = fd
        self.unread = ""

    def type(self, text):
        os.write(self.fd, text.encode())

    def expect(self, text):
        deadline = time.monotonic() + 10
        while text not in self.unread:
            ready, _, _ = select.select([self.fd], [], [], max(0, deadline - time.monotonic()))
            assert ready, f"no {text!r} in {self.unread!r}"
            self.unread += os.read(self.fd, 4096).decode()
        self.unread = self.unread.partition(text)[2]

    def launch(self, *program, then=""):
        self.type(shlex.join(["pmr", "run", "-n", "2", *map(str, program)]) + then + "\n")

    def expect_status(self, status):
        self.expect("ready> ")
        self.type("echo status $?.\n")
        self.expect(f"status {status}.")


@pytest.fixture
def terminal(start):
    ours, theirs = os.openpty()
    shell = start(
        # A session's leader gets the first terminal that it opens as its own.
        *("sh", "-c", 'exec "$@" <>"$0"', os.ttyname(theirs)),
        *("env", "--default-signal", "bash", "--norc", "--noediting", "-i"),
        env={"PS1": "ready> ", "HISTFILE": ""},
        stdout=theirs,
        stderr=theirs,
    )
    os.close(theirs)
    terminal = Terminal(ours)
    terminal.expect("ready> ")
    terminal.type("stty -echo; PS2=\n")
    terminal.expect("ready> ")
    yield terminal
    os.close(ours)  # the hang-up ends the shell and its jobs
    shell.wait(10)


def test_typing_reaches_rank_0_until_end_of_file(terminal):
    terminal.launch(*python("rank or print('got', input('name? '), sys.stdin.read().split())"))
    terminal.expect("name? ")
    terminal.type("Ada\nmore\n\x04")
    terminal.expect("got Ada ['more']\r\n")
    terminal.expect_status(0)


def test_c_stdio_flushes_each_line_and_ctrl_c_ends_the_job(terminal, run, tmp_path):
    source = '#include <stdio.h>\n#include <unistd.h>\nint main(void) { puts("up"); pause(); }\n'
    run("cc", "-x", "c", "-", "-o", tmp_path / "slow", input=source)
    terminal.launch(tmp_path / "slow")
    terminal.expect("up\r\nup\r\n")
    terminal.type("\x03")
    terminal.expect_status(130)


def test_a_job_in_the_background_runs_and_leaves_the_keyboard_alone(terminal):
    terminal.launch(*python("rank or print('got', input('asking\\n'))"), then=" &")
    terminal.expect("asking")
    terminal.type("sleep 0.3\njobs\n")  # the second line lies unread for a while
    terminal.expect("Running")
    terminal.type("fg\n")
    terminal.expect("pmr run -n 2")
    terminal.type("this\n")
    terminal.expect("got this")


def test_a_rank_that_reads_the_terminal_itself_fails_instead_of_hanging(terminal):
    terminal.launch("cat", "/dev/tty")
    terminal.expect("tried to use the terminal directly")
    terminal.expect_status(149)
