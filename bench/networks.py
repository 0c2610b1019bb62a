"""The rows that race a network provider, on loopback."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import median

from figures import Figure, Line, Target, median_ratio
from measure import Race, Samples, Setup
from peers import OPEN_MPI, Peer


class TcpRace(Race):
    """The tcp provider against Open MPI's TCP transport."""

    # A round trip takes some tens of times as long as through shared memory.
    block_seconds = 0.005

    def peers(self, setup: Setup) -> Sequence[Peer]:
        return [peer for peer in setup.peers if peer.family is OPEN_MPI]

    def variables(self) -> dict[str, str]:
        return {
            "PMR_PROVIDER": "tcp",
            "PMR_TCP_INTERFACE": "lo",
            "OMPI_MCA_pml": "ob1",
            "OMPI_MCA_btl": "self,tcp",
            "OMPI_MCA_btl_tcp_if_include": "lo",
        }


class TcpSweep(TcpRace):
    """A TcpRace whose worst size has a lower bound."""

    at_worst = Target(">=", 0.9)

    def lines(self, races: Mapping[int, Mapping[str, Samples]]) -> list[Line]:
        lines = super().lines(races)
        ratios = lines[0].figures
        worst = min(ratios, key=lambda figure: figure.value)
        ratios[ratios.index(worst)] = replace(worst, target=self.at_worst)
        return lines


class OfiRace(Race):
    """The ofi provider against bare libfabric. MPI only starts the job, so one peer is enough."""

    comparison = "<="

    def peers(self, setup: Setup) -> Sequence[Peer]:
        return setup.peers[:1]

    def variables(self) -> dict[str, str]:
        # Without the last, a library that libfabric loads takes over the fatal signals.
        return {"PMR_PROVIDER": "ofi", "PMR_OFI_PROVIDER": "shm", "IPATH_NO_BACKTRACE": "1"}

    def lines(self, races: Mapping[int, Mapping[str, Samples]]) -> list[Line]:
        added = Line(self.name, f"{self.title}: us added one way")
        ours, ratio = Line(self.name, "pmr, us"), Line(self.name, "pmr / bare libfabric")
        for size, by_peer in races.items():
            [race] = by_peer.values()
            pmr, bare = race["pmr"], race["libfabric"]
            one_way = median(a - b for a, b in zip(pmr, bare, strict=True)) / 2
            added.figures.append(Figure(1e6 * one_way, self.target(size), size))
            ours.figures.append(Figure(1e6 * median(pmr), size=size))
            ratio.figures.append(Figure(median_ratio(pmr, bare), size=size))
        return [added, ours, ratio]
