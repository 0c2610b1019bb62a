"""ipyparallel's engines on several hosts."""

import ast
import os
import sys

import pytest
from site_jobs import User

pytestmark = [pytest.mark.once, pytest.mark.slow]

SCRIPT = """
import os, signal, sys, time
import ipyparallel as ipp

cluster = ipp.Cluster(engines="pmr", n=3, controller_ip=sys.argv[1])
cluster.config.PmrEngineSetLauncher.pmr_args = ["--hosts", "host0:2,host1"]
cluster.config.PmrEngineSetLauncher.environment = {"PYTHONPATH": os.environ["PYTHONPATH"]}
ranks = cluster.start_and_connect_sync()[:]
ranks.execute("import pmr, socket; comm = pmr.init()", block=True)

stuck = ranks.execute("print(1, flush=True); comm.recv_object()")
while not all(stuck.stdout):
    time.sleep(0.05)
cluster.signal_engines_sync(signal.SIGINT)
stuck.wait()

print(ranks.apply_sync(lambda: (comm.rank, socket.gethostname(), comm.allreduce(1))), flush=True)
os.kill(os.getpid(), signal.SIGKILL)
"""


def test_engines_work_are_interrupted_and_end_with_their_owner(ssh_site, run, start, tmp_path):
    user = User(run, start, ssh_site.login)
    address = ssh_site.address(len(ssh_site.nodes))
    env = user.env | {"IPYTHONDIR": tmp_path, "PYTHONPATH": os.environ.get("PYTHONPATH", "")}
    command = *ssh_site.login.shell, sys.executable, "-c", SCRIPT, address
    done = run(*command, env=env, check=False, timeout=120)
    assert done.stdout, done.stderr
    assert ast.literal_eval(done.stdout) == [(0, "host0", 3), (1, "host0", 3), (2, "host1", 3)]
    user.assert_nothing_left()
