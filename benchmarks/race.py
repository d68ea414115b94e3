"""Race `solve`, on the numba engine, against QuantEcon, mdpsolver and Storm on the same arrays.

Each peer counts with its fastest method, at about the loosest tolerance that agrees with mdpsolve.
A method is stopped once it has lost to another peer method, and one that lost badly at the middle
size sits out the large one. The table goes to stdout and each timing to stderr.
Needs the `bench` extra, and Linux.
"""

import argparse
import math
import pickle
import statistics
import sys
from dataclasses import dataclass, field
from pathlib import Path

from timing import (
    LONGEST_SECONDS,
    Ours,
    Timing,
    allowed_error,
    miss,
    time_peer,
)

SIZES = ["small", "middle", "large"]
# A method is stopped at this multiple of the best time, and sits out the large size if it was
# stopped at the middle one. The margin is wider there, since the order can change with the size.
MARGIN = {"small": 2, "middle": 3, "large": 1.3}
GRACE_SECONDS = 0.03


@dataclass
class Standings:
    """How the peers did on one workload. A key is a peer's name and one of its methods."""

    timings: dict[tuple, Timing | None] = field(default_factory=dict)

    def ranked(self):
        """The keys of the right answers, fastest first."""
        right = [key for key, each in self.timings.items() if each and each.values is not None]
        return sorted(right, key=lambda key: self.timings[key].seconds)

    def best_seconds(self):
        ranked = self.ranked()
        return self.timings[ranked[0]].seconds if ranked else math.inf

    def contenders(self, margin):
        limit = margin * self.best_seconds()
        return [key for key in self.ranked() if self.timings[key].seconds <= limit]

    def drop_losers_values(self):
        for key in self.ranked()[1:]:
            self.timings[key] = self.timings[key]._replace(values=())


@dataclass
class Outcome:
    states: int
    ours: Timing
    peers: Standings

    @property
    def ratio(self):
        return self.peers.best_seconds() / self.ours.seconds


def log(text):
    print(text, file=sys.stderr, flush=True)


def describe(key):
    return f"{key[0]}, {', '.join(key[1])}"


def running_order(keys, size, earlier):
    """`earlier` has the standings at the size before, which say what to try and what first."""
    # A dense form that led at the size before may be too big now.
    earlier = Standings({key: earlier.timings.get(key) for key in keys})
    order = earlier.ranked()
    if size == "large" and order:
        order = earlier.contenders(MARGIN["middle"])
    else:
        order += keys
    return list(dict.fromkeys(order))


def race_peers(workload, size, reference, earlier):
    from peers import PEERS, QuantEcon

    kinds = {kind.__name__: kind for kind in PEERS}
    keys = [(name, method) for name, kind in kinds.items() for method in kind.methods(workload)]
    standings, built = Standings(), {}
    for key in running_order(keys, size, earlier):
        name, method = key
        rival = standings.best_seconds()
        if name == "QuantEcon":
            QuantEcon.compile()
        patience = min(MARGIN[size] * rival + GRACE_SECONDS, LONGEST_SECONDS)
        before = earlier.timings.get(key)
        tolerance = (before and before.tolerance) or 10 * allowed_error(workload, reference).min()
        if name not in built:
            built[name] = kinds[name](workload)
        timing = time_peer(built[name], method, reference, tolerance, rival, patience)
        standings.timings[key] = timing
        if timing is None:
            log(f"  {describe(key)}: no right answer")
        elif timing.values is None:
            log(f"  {describe(key)}: stopped at {timing.seconds:.3g} s")
        else:
            log(f"  {describe(key)}: {timing.seconds:.3g} s at tolerance {timing.tolerance:.1e}")
    standings.drop_losers_values()
    return standings


class Race:
    def __init__(self, sizes, peers_file):
        self.sizes, self.peers_file, self.ours = sizes, peers_file, Ours()
        self.saved = {}
        if peers_file and peers_file.exists():
            self.saved = pickle.loads(peers_file.read_bytes())
        self.faults = []

    def family(self, name, build, arguments):
        """The outcome at each size that has one."""
        outcomes, earlier = {}, Standings()
        for size, argument in zip(SIZES, arguments, strict=True):
            if size in self.sizes:
                try:
                    outcomes[size] = self.run(name, size, argument, build(argument), earlier)
                    earlier = outcomes[size].peers
                except Exception as error:  # one failure should not cost the rest of the table
                    self.faults.append(f"{name}, {size}: {error!r}")
                    log(f"  FAILED: {error!r}")
            earlier = self.saved.get((name, argument), earlier)
        return outcomes

    def run(self, name, size, argument, workload, earlier):
        log(f"{name}, {size}: {workload.size:,} states, {workload.matrix.nnz:,} transitions")
        ours = self.ours.time(workload)
        if ours.values is None:
            raise TimeoutError(f"mdpsolve took over {ours.seconds} s")
        log(f"  mdpsolve: {ours.seconds:.3g} s")
        peers = self.saved.get((name, argument))
        if not peers:
            peers = race_peers(workload, size, ours.values, earlier)
        if not peers.ranked():
            raise ValueError("no peer agrees with mdpsolve")
        # Saved values were judged by an earlier answer of ours, which had an error of its own.
        if miss(workload, ours.values, peers.timings[peers.ranked()[0]].values) > 2:
            raise ValueError("mdpsolve disagrees with the saved values")
        if self.peers_file and peers is not self.saved.get((name, argument)):
            self.saved[name, argument] = peers
            self.peers_file.write_bytes(pickle.dumps(self.saved))
        return Outcome(workload.size, ours, peers)


def figure(number):
    """Two significant digits, or more for a whole number."""
    return f"{number:.{max(0, 1 - math.floor(math.log10(number)))}f}"


def print_row(cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def print_header(cells):
    print_row(cells)
    print_row(["---"] * len(cells))


def family_cells(outcomes, sizes):
    cells = [figure(outcomes[size].ratio) if size in outcomes else "failed" for size in sizes]
    if sizes[-1] not in outcomes:
        return cells
    last = outcomes[sizes[-1]]
    times = [f"{figure(seconds)} s" for seconds in (last.ours.seconds, last.peers.best_seconds())]
    return [*cells, f"{last.states:,}", *times, describe(last.peers.ranked()[0])]


def summary(ratios):
    """The geometric mean and the worst of some (ratio, family) pairs."""
    if not ratios:
        return ""
    worst, name = min(ratios)
    mean = statistics.geometric_mean(ratio for ratio, _ in ratios)
    return f"{figure(mean)}; worst {figure(worst)} ({name})"


def print_summaries(groups, results, sizes):
    print()
    titles = [size.title() for size in sizes]
    print_header(["Geometric mean", *titles, "All sizes"])
    for title, names in groups.items():
        runs = [(name, *each) for name in names for each in results.get(name, {}).items()]
        columns = [
            [(outcome.ratio, name) for name, size, outcome in runs if size in wanted]
            for wanted in [*([size] for size in sizes), sizes]
        ]
        if runs:
            print_row([title, *map(summary, columns)])


def main():
    # Imported here, so that the processes that time mdpsolve do not load Storm.
    from families import TUNED
    from held_out import HELD_OUT

    parser = argparse.ArgumentParser(description=__doc__)
    option = parser.add_argument
    option("families", nargs="*", metavar="FAMILY", help="by default, all")
    option("--tuned", action="store_true", help="the families that the solvers are tuned on")
    option("--held-out", action="store_true", help="the families kept out of tuning")
    option("--sizes", nargs="+", choices=SIZES, default=SIZES)
    option("--peers", type=Path, metavar="FILE", help="save the peers' results, or reuse them")
    options = parser.parse_args()
    families, names = TUNED | HELD_OUT, options.families
    if unknown := [name for name in names if name not in families]:
        parser.error(f"there is no family {unknown[0]}; the tuned ones are {', '.join(TUNED)}")
    if options.tuned:
        names += TUNED
    if options.held_out:
        names += HELD_OUT
    sizes = [size for size in SIZES if size in options.sizes]

    race, results = Race(sizes, options.peers), {}
    details = ["States", "`solve`", "Fastest peer", "Its method"]
    print_header(["Family", *(size.title() for size in sizes), *details])
    for name in dict.fromkeys(names or families):
        results[name] = race.family(name, *families[name])
        print_row([name, *family_cells(results[name], sizes)])
    race.ours.close()
    print_summaries({"Tuned": TUNED, "Held out": HELD_OUT, "All": families}, results, sizes)
    if race.faults:
        sys.exit("\n".join(race.faults))


if __name__ == "__main__":
    main()
