"""Host lists, host files and allocations, as `pmr run --dry-run` shows them."""

import os
import re
import shlex
import socket
from pathlib import Path

import pytest

pytestmark = pytest.mark.once

SAMPLES = sorted((Path(__file__).parent / "hostfiles").iterdir())
PLACED = {"node1": "0-3", "node2": "4-5", "node3.example.org": "6"}


def table(output):
    """Each host's ranks."""
    return dict(re.findall(r"^(\S+) +\d+ +(.+)$", output.partition("RANKS\n")[2], re.MULTILINE))


@pytest.fixture(scope="module")
def dry(run):
    return lambda *words, **options: run("pmr", "run", "--dry-run", *words, **options).stdout


def test_a_dry_run_starts_and_contacts_nothing(run, tmp_path):
    trace = "strace", "-fqq", "-e", "trace=network,execve", "-e", "signal=none", "-o", "calls"
    words = "--dry-run", "--hosts", "a.invalid,localhost", "touch", "ran"
    run(*trace, "pmr", "run", *words, cwd=tmp_path)
    # strace also writes of threads that it lost, with no call's name.
    calls = re.findall(r"^\d+ +\w+\(.*", (tmp_path / "calls").read_text(), re.MULTILINE)
    assert calls and all("--dry-run" in call for call in calls)  # pip's pmr starts the real one


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.stem)
def test_each_format_however_it_is_saved(dry, tmp_path, sample):
    assert table(dry("--hostfile", sample)) == PLACED
    untidy = "\n" + sample.read_text().upper().replace(" ", "\t").rstrip()
    for encoding in "utf-8-sig", "utf-16":
        (tmp_path / "my hosts").write_text(untidy, encoding=encoding, newline="\r\n")
        assert table(dry("--hostfile", tmp_path / "my hosts").upper()) == {
            host.upper(): ranks for host, ranks in PLACED.items()
        }


def test_a_host_file_may_be_a_pipe(dry):
    assert table(dry("--hostfile", "/dev/stdin", input="a:2\nb\n")) == {"a": "0-1", "b": "2"}


def test_orders_and_counts(dry):
    hosts = "--hosts", "a:2", "--hosts", "b:4"
    assert table(dry(*hosts)) == {"a": "0-1", "b": "2-5"}
    assert table(dry(*hosts, "-n", 2)) == {"a": "0-1"}
    assert table(dry(*hosts, "-n", 12)) == {"a": "0-3", "b": "4-11"}
    assert table(dry(*hosts, "--map-by", "round-robin")) == {"a": "0,2", "b": "1,3-5"}
    even = dry(*hosts, "--map-by", "round-robin", "--ranks-per-host", 8)
    assert table(even) == {"a": "0-14:2", "b": "1-15:2"}


def test_this_hosts_names_are_one_host_and_need_no_agent(run):
    hosts = f"localhost,{socket.gethostname().upper()}:2,127.0.0.1"
    words = "--hosts", hosts, "--ssh-command", "false", "-x", "A=b c=$d", "-x", "E"
    done = run("pmr", "run", *words, "printenv", "A", "E", env={"A": "old", "E": ""})
    assert sorted(done.stdout.splitlines()) == [""] * 4 + ["b c=$d"] * 4


def test_the_ssh_command_is_split_and_not_expanded(dry):
    words = "--ssh-command", """ssh  -o "User $me" -i my\\ key""", "--remote-pmr", "/opt/pmr"
    agents = "agents: ssh -o 'User $me' -i 'my key' starts /opt/pmr on each other host, within 2s\n"
    for time in "2s", "2", "2000ms":
        assert agents in dry("--hosts", "a", *words, "--start-timeout", time)


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("PBS_NODEFILE", Path(__file__).parent / "hostfiles/pbs.txt"),
        ("LSB_DJOB_HOSTFILE", Path(__file__).parent / "hostfiles/pbs.txt"),
        ("LSB_MCPU_HOSTS", "node1 4 node2 2 node3.example.org 1 "),
        ("LSB_HOSTS", "node1 node1 node1 node1 node2 node2 node3.example.org"),
    ],
    ids=["pbs", "lsf-file", "lsf-counts", "lsf-names"],
)
def test_pbs_and_lsf(dry, variable, value):
    output = dry("--ssh-command", "blaunch", env={variable: value})
    assert table(output) == PLACED
    assert variable in output
    assert "agents: blaunch starts" in output
    assert table(dry("--hosts", "other", env={variable: value})) == {"other": "0"}


def test_a_launcher_under_another_keeps_to_its_host(run, mpi):
    inner = "env", "LSB_HOSTS=a.invalid b.invalid", "pmr", "run", "-n", 3, "--dry-run"
    for outer in mpi.mpirun(2), ("pmr", "run", "-n", 2):
        assert run(*outer, *inner).stdout.count("0-2  (this host)") == 2


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--hostfile bad", 'bad, line 3: "many" is not a number of slots'),
        ("--hostfile missing", "host file missing: no such file"),
        ("--hostfile bad --hosts a", "not both"),
        ("--hosts ''", "no host is named"),
        ("--hosts -oProxyCommand=true", "is not a host name"),
        ("--hosts n[1-999999999]", "past the limit of 65536"),
        ("--hosts a --map-by node", "write round-robin"),
        ("--hosts a --map-by socket", "block or round-robin"),
        ("--hosts a -x NEVER_SET", "-x NEVER_SET: the variable is not set"),
        ("--hosts a -x A,B", '"A,B" is not a variable'),
        ("--hosts a -x =1", '"" is not a variable'),
        ("--hosts a --ssh-command ''", "expected a command"),
        ("--hosts a --ssh-command '-p 22'", "a program's name"),
        ("--hosts a --ssh-command '\"ssh'", "unterminated"),
        ("--hosts a --remote-pmr ''", "a program's name"),
        ("--hosts a --start-timeout 0", "more than 0"),
        ("--hosts a --kill-after soon", "such as 30s"),
        ("--hosts a --bind none --cpus-per-rank 2", "give one of them"),
        ("--np 2", "write -n"),
        ("-host a", "write --hosts"),
        ("--host=a", "write --hosts"),
        ("-hosts a", "write --hosts"),
        ("-H a", "write --hosts"),
        ("-hostfile f", "write --hostfile"),
        ("-machinefile f", "write --hostfile"),
        ("-f f", "write --hostfile"),
        ("-ppn 2", "write --ranks-per-host"),
        ("-npernode 2", "write --ranks-per-host"),
        ("-map-by block", "write --map-by"),
        ("-genv A 1", "write -x NAME"),
        ("--oversubscribe", "leave it out"),
        ("--colour", "unknown flag: --colour"),
    ],
)
def test_bad_input_is_refused_with_its_remedy(run, tmp_path, words, message):
    (tmp_path / "bad").write_text("# rack\na\nb slots=many\n")
    done = run("pmr", "run", "--dry-run", *shlex.split(words), cwd=tmp_path, check=False)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_ranges_are_read_as_slurm_reads_them(run, dry, slurm):
    nodes = "n[01-03,7],m[8-11],k[098-101],j[1-003],h0[9-10],r[1-2]c[3-4,06],login"
    names = run(*slurm.login.shell, "scontrol", "show", "hostnames", nodes).stdout.split()
    assert len(names) == 24
    allocation = {"SLURM_JOB_ID": 1, "SLURM_JOB_NODELIST": nodes, "SLURM_TASKS_PER_NODE": "1(x24)"}
    assert list(table(dry(env=allocation))) == names
    assert list(table(dry("--hosts", nodes))) == names


def in_allocation(run, site, request, *commands):
    """Each command's output and errors, from one allocation."""
    script = "; echo ===; ".join(f"{command} 2>&1" for command in commands) + "; true"
    done = run(*site.login.shell, "salloc", *request.split(), "sh", "-c", script)
    return done.stdout.replace("\r", "").split("===\n")


def test_under_salloc(run, slurm_pair):
    dry = "pmr run --dry-run"
    whole, ssh, part, outside, tasks, farm, shell = in_allocation(
        run,
        slurm_pair,
        "-N2 --ntasks-per-node=2 -c2",
        dry,
        f"{dry} --ssh-command ssh",
        f"{dry} --hosts HOST1:3",
        f"{dry} --hosts host0,host7",
        f"srun {dry} -n 3",
        f"srun -N1 -n1 {dry} -n 3",
        f"script -qec 'srun -N1 -n1 -w host1 --pty {dry} -n 4' /dev/null",
    )
    assert table(whole) == table(ssh) == {"host0": "0-1", "host1": "2-3"}
    assert "agents: srun starts" in whole
    assert "agents: ssh starts" in ssh
    assert table(part) == {"host1": "0-2"}
    assert "host7 is not a node of this Slurm allocation" in outside
    assert tasks.count("0-2  (this host)") == 4
    assert table(farm) == {"localhost": "0-2  (this host)"}
    assert table(shell) == {"host0": "0-1", "host1": "2-3"}


def test_under_sbatch(run, slurm_pair, tmp_path):
    output = tmp_path / "output"
    script = f"pmr run --dry-run > {shlex.quote(str(output))} 2>&1"
    os.mkfifo(output)
    run(*slurm_pair.login.shell, "sbatch", "-N2", "-n9", "-o", "/dev/null", "--wrap", script)
    placed = table(run("cat", output).stdout)
    assert placed == {"host0": "0-7  (this host)", "host1": "8"}


def test_on_the_one_node_of_an_allocation_no_step_starts(run, slurm):
    show = "sh -c 'echo $PMR_SIZE ${SLURM_STEP_ID-no step}'"
    commands = f"pmr run {show}", f"pmr run -n 11 {show}"
    outputs = in_allocation(run, slurm, "-n2", *commands)
    assert outputs == ["2 no step\n" * 2, "11 no step\n" * 11]
