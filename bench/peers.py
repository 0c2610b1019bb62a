"""The MPI installations that pmr is raced against, and how to start a job under each."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from jobs import Failure, Word, run

SYSTEM_PEERS = ("openmpi", "mpich")

# Some compiler wrappers name the compiler of the machine that they were built on.
COMPILERS = {"OMPI_CC": "cc", "OMPI_FC": "gfortran", "MPICH_CC": "cc", "MPICH_FC": "gfortran"}


@dataclass(frozen=True)
class Family:
    """Data stays in shared memory, and the launcher's traffic on loopback. Nothing else is set."""

    name: str
    soname: str
    options: tuple[str, ...]
    variables: dict[str, str]


ON_THIS_HOST = {
    "UCX_TLS": "self,sm",
    "FI_TCP_IFACE": "lo",
    "FI_SOCKETS_IFACE": "lo",
    "HWLOC_COMPONENTS": "-gl",  # or hwloc looks for graphics cards on ten X displays
}
OPEN_MPI = Family(
    "Open MPI",
    "libmpi.so.40",
    ("--allow-run-as-root",),
    {**ON_THIS_HOST, "OMPI_MCA_btl": "self,vader"},
)
MPICH = Family(
    "MPICH",
    "libmpi.so.12",
    ("-launcher", "fork", "-hosts", "127.0.0.1", "-localhost", "127.0.0.1"),
    ON_THIS_HOST,
)


@dataclass(frozen=True, eq=False)
class Peer:
    name: str
    family: Family
    cc: list[str]
    fortran: list[str]
    launcher: str
    library: Path
    folder: Path  # for what is built with it

    def mpirun(self, ranks: int, *options: Word) -> list[Word]:
        return [self.launcher, *self.family.options, *options, "-n", ranks]


def name_of(library_version: str) -> tuple[Family, str]:
    """Reads the text of MPI_Get_library_version."""
    for family in (OPEN_MPI, MPICH):
        if found := re.match(rf"{family.name}\D*(\d+(\.\d+)*)", library_version):
            return family, f"{family.name} {found[1]}"
    raise Failure(f"only Open MPI and MPICH can be raced, not {library_version[:60]!r}")


def find_peer(where: str, folder: Path) -> Peer:
    """`where` is one of SYSTEM_PEERS, under Debian's names, or an installation's prefix."""
    if where in SYSTEM_PEERS:
        cc, fortran, launcher = [f"mpicc.{where}"], [f"mpifort.{where}"], f"mpirun.{where}"
    else:
        prefix = Path(where).absolute()
        run_path = ("-Xlinker", f"-rpath={prefix}/lib")  # which not every wrapper adds
        cc, fortran = [f"{prefix}/bin/mpicc", *run_path], [f"{prefix}/bin/mpifort", *run_path]
        launcher = f"{prefix}/bin/mpirun"
    for tool in (cc[0], launcher):
        if not shutil.which(tool):
            raise Failure(f"cannot find {tool}; install that MPI, or name others with --peers")
    folder.mkdir(parents=True, exist_ok=True)
    source, program = Path(__file__).with_name("describe_mpi.c"), folder / "describe_mpi"
    run([*cc, "-D_GNU_SOURCE", source, "-ldl", "-o", program], COMPILERS)
    library, version = run([program]).split("\n", 1)
    family, name = name_of(version)
    return Peer(name, family, cc, fortran, launcher, Path(library), folder)
