"""The rows that race a lattice solver, and time its communication beside its whole iterations."""

from collections.abc import Mapping
from statistics import median

from figures import Figure, Line, median_ratio
from measure import Race, Samples, Setup, closest_race, with_best_form

EDGES = (2, 4, 6, 8)
# Samples of an iteration's "seconds", and of those that it spent "communicating" and "summing".
Record = Mapping[str, Samples]


class SolverRace(Race):
    """Its sizes are the edges of a rank's block, and its bounds are for the communication."""

    def measure(self, setup: Setup) -> list[Line]:
        records: dict[int, dict[str, Record]] = {edge: {} for edge in setup.edges}
        for peer in self.peers(setup):
            job = self.run_job(setup, peer, [(self.name, edge) for edge in records])
            for by_peer, record in zip(records.values(), job, strict=True):
                by_peer[peer.name] = record
        return self.solver_lines(records)

    def solver_lines(self, records: Mapping[int, Mapping[str, Record]]) -> list[Line]:
        lines: dict[str, Line] = {}

        def add(label: str, figure: Figure, is_detail: bool = False) -> None:
            line = lines.setdefault(label, Line(self.name, label, [], is_detail, by_blocks=True))
            line.figures.append(figure)

        for key, part in (
            ("communicating", "communication"),
            ("summing", "sums alone"),
            ("seconds", "whole iteration"),
        ):
            judged = key == "communicating"
            title = f"{self.title}, {part}" if judged else part
            for edge, by_peer in records.items():
                races = {peer: with_best_form(record[key]) for peer, record in by_peer.items()}
                race, target = closest_race(races), self.target(edge) if judged else None
                lead = median_ratio(race["mpi"], race["pmr"])
                add(f"{title}: MPI / pmr", Figure(lead, target, edge))
                add(f"{part}: pmr, us", Figure(1e6 * median(race["pmr"]), size=edge))
                for peer, race in races.items():
                    lead = median_ratio(race["mpi"], race["pmr"])
                    add(f"{part}: {peer} / pmr", Figure(lead, size=edge), is_detail=True)
        return list(lines.values())
