"""Every row of the table, with its targets."""

from figures import Target
from measure import MIB, OversubscribedRace, Race, RaceAgainstC, Row, ShortRace, SingleCase
from networks import OfiRace, TcpRace, TcpSweep
from overheads import Allocations, ExactSum, Footprint, Memory, Start, StartMany
from programs import c_race, fortran_race, ofi_race, python_race
from solvers import EDGES, SolverRace
from tool_costs import ToolCosts

LARGEST = 16 * MIB
FEW_SIZES = (8, 256, 4096, 65536, MIB, LARGEST)
OBJECT_SIZES = (8, 4096, 65536, MIB)
ACCESS_SIZES = (8, 256, 4096, 65536, MIB)
PUT_BOUNDS = {8: 1.0, MIB - 8: None, MIB: 1.0, LARGEST: None}

LEVEL = 0.9  # the bound of every collective
MOVEMENTS = ("gather", "allgather", "scatter", "alltoall")
IN_BOTH = ("broadcast", "reduce", "scan", "exscan", *MOVEMENTS, *(f"{name}v" for name in MOVEMENTS))
PICKLED = ("tagged", "broadcast", "gather", "allgather", "scatter")

ROWS: tuple[Row, ...] = (
    Race("halo", "C halo, exchange", c_race, {8: 2.0, 256: 1.7, LARGEST: 1.0}),
    Race("halo-calls", "C halo, 12 calls", c_race, {8: 1.7, 256: 1.5, LARGEST: 1.0}),
    Race("allreduce", "C allreduce", c_race, {8: 1.6, 256: 1.4, LARGEST: 1.0}),
    Race("pingpong", "C ping-pong", c_race, {8: 1.2, 256: 1.1, LARGEST: 0.95}),
    Race("python-halo", "Python halo", python_race, {8: 4, 256: 3, LARGEST: 1.0}),
    Race("python-allreduce", "Python array sum", python_race, {8: 3, 256: 2.5, LARGEST: 1.0}),
    Race("python-float", "Python float sum", python_race, {8: 8}),
    ShortRace("tagged-pingpong", "C tagged ping-pong", c_race, {8: 1.0, LARGEST: None}),
    SingleCase("halo-3d", "C 3-D halo, faces", c_race, {0: 1.5}),
    SingleCase("halo-3d-corners", "C 3-D halo, corners", c_race, {0: 1.5}),
    SingleCase("barrier", "C barrier", c_race, {0: LEVEL}),
    *(
        ShortRace(name, f"C {name}", c_race, {LARGEST: LEVEL}, FEW_SIZES)
        for name in (*IN_BOTH, "minloc", "persistent-allreduce")
    ),
    ShortRace("put", "C put and quiet", c_race, PUT_BOUNDS, ACCESS_SIZES),
    ShortRace("put-unread", "C put and quiet, unread", c_race, PUT_BOUNDS, ACCESS_SIZES),
    ShortRace("get", "C get", c_race, {8: 1.0, LARGEST: None}, ACCESS_SIZES),
    ShortRace("fetch-add", "C fetch-add", c_race, {8: 1.0}),
    ShortRace("python-put", "Python put and quiet", python_race, {8: 2}),
    ShortRace("python-get", "Python get", python_race, {8: 2}),
    ShortRace("python-fetch-add", "Python fetch-add", python_race, {8: 2}),
    ShortRace("python-tagged", "Python tagged", python_race, {8: 2, LARGEST: None}, FEW_SIZES),
    SingleCase("python-halo-3d", "Python 3-D halo, faces", python_race, {0: 3}),
    SingleCase("python-halo-3d-corners", "Python 3-D halo, corners", python_race, {0: 3}),
    SingleCase("python-minloc", "Python minloc of a float", python_race, {0: LEVEL}),
    SingleCase("python-barrier", "Python barrier", python_race, {0: LEVEL}),
    *(
        ShortRace(f"python-{name}", f"Python {name}", python_race, {LARGEST: LEVEL}, FEW_SIZES)
        for name in (*IN_BOTH, "persistent-allreduce")
    ),
    *(
        ShortRace(f"pickled-{name}", f"Pickled {name}", python_race, {LARGEST: LEVEL}, OBJECT_SIZES)
        for name in PICKLED
    ),
    RaceAgainstC("fortran-halo", "Fortran halo, exchange", fortran_race, {LARGEST: 1.1}),
    RaceAgainstC("fortran-halo-calls", "Fortran halo, 12 calls", fortran_race, {256: 1.1}),
    RaceAgainstC("fortran-allreduce", "Fortran allreduce", fortran_race, {LARGEST: 1.1}),
    SolverRace("fortran-solver", "Fortran solver", fortran_race, {max(EDGES): 2}),
    SolverRace("python-solver", "Python solver", python_race, {max(EDGES): 2}),
    OversubscribedRace("oversubscribed", "8 ranks on 2 cores", c_race, {8: 1.0}),
    TcpRace("tcp-halo", "TCP halo", c_race, {8: 1.4}),
    TcpSweep("tcp-allreduce", "TCP allreduce", c_race, {LARGEST: 1.0}),
    TcpSweep("tcp-pingpong", "TCP ping-pong", c_race, {LARGEST: 1.0}),
    OfiRace("ofi-pingpong", "libfabric shm", ofi_race, {LARGEST: 0.3}),
    ExactSum("exact-sum", Target("<=", 6)),
    Allocations("allocations", Target("<=", 0)),
    Memory("memory", idle=Target("<", 15), connection=Target("<", 1)),
    # Not 1: a pair has one socket or two, as its ends dial in turn or at once.
    Footprint("footprint", descriptors=Target("<", 1.2), memory=Target("<", 1.2)),
    ToolCosts("tools", instance=Target("<=", 10), profiler=Target("<=", 100)),
    Start("start", Target(">", 1)),
    StartMany("start-many", Target(">", 1)),
)
