"""Race `solve`, with default settings, against QuantEcon, mdpsolver and Storm on the same arrays.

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
    LONGEST_WITHOUT_NUMBA,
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
# How long a QuantEcon method that has lost may run at the middle size, to find QuantEcon's best.
HEAT_SECONDS = 2


@dataclass
class Standings:
    """How the peers did on one workload. A key is a peer's name and one of its methods."""

    timings: dict[tuple, Timing | None] = field(default_factory=dict)
    # Whether QuantEcon's own best was sought too, as the mark for running without numba.
    has_mark: bool = True

    def ranked(self, peer=None):
        """The keys of the right answers, fastest first."""
        right = [
            key
            for key, timing in self.timings.items()
            if timing and timing.values is not None and peer in (None, key[0])
        ]
        return sorted(right, key=lambda key: self.timings[key].seconds)

    def best_seconds(self, peer=None):
        ranked = self.ranked(peer)
        return self.timings[ranked[0]].seconds if ranked else math.inf

    def contenders(self, margin, peer=None):
        limit = margin * self.best_seconds(peer)
        return [key for key in self.ranked(peer) if self.timings[key].seconds <= limit]

    def drop_losers_values(self):
        for key in self.ranked()[1:]:
            self.timings[key] = self.timings[key]._replace(values=())


@dataclass
class Outcome:
    states: int
    ours: Timing
    plain: Timing | None  # without numba
    peers: Standings

    @property
    def ratio(self):
        return self.peers.best_seconds() / self.ours.seconds

    @property
    def plain_ratio(self):
        """Against QuantEcon. If all its methods were stopped, the true ratio is higher."""
        if not self.plain:
            return None
        seconds = self.peers.best_seconds("QuantEcon")
        if seconds == math.inf:
            timings = self.peers.timings.items()
            seconds = min(each.seconds for key, each in timings if each and key[0] == "QuantEcon")
        return seconds / self.plain.seconds


def log(text):
    print(text, file=sys.stderr, flush=True)


def describe(key):
    return f"{key[0]}, {', '.join(key[1])}"


def running_order(keys, size, earlier, mark_seconds):
    """`earlier` has the standings at the size before, which say what to try and what first."""
    # A dense form that led at the size before may be too big now.
    earlier = Standings({key: earlier.timings.get(key) for key in keys})
    order = earlier.ranked()
    if size == "large" and order:
        order = earlier.contenders(MARGIN["middle"])
        if mark_seconds:
            quantecon = [key for key in keys if key[0] == "QuantEcon"]
            order += earlier.contenders(1.5, "QuantEcon") or quantecon[:1]
    else:
        order += keys
    return list(dict.fromkeys(order))


def race_peers(workload, size, reference, earlier, mark_seconds):
    """QuantEcon may run for `mark_seconds` even where another peer has beaten it."""
    from peers import PEERS, QuantEcon

    kinds = {kind.__name__: kind for kind in PEERS}
    keys = [(name, method) for name, kind in kinds.items() for method in kind.methods(workload)]
    standings, built = Standings(has_mark=mark_seconds > 0), {}
    for key in running_order(keys, size, earlier, mark_seconds):
        name, method = key
        rival = standings.best_seconds()
        if name == "QuantEcon":
            QuantEcon.compile()
            rival = min(standings.best_seconds(name), max(rival, mark_seconds / MARGIN[size]))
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
    def __init__(self, sizes, peers_file, without_numba):
        self.sizes, self.peers_file, self.without_numba = sizes, peers_file, without_numba
        self.ours, self.plain = Ours(numba=True), Ours(numba=False)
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
        ours, plain = self.ours.time(workload), None
        if ours.values is None:
            raise TimeoutError(f"mdpsolve took over {ours.seconds} s")
        log(f"  mdpsolve: {ours.seconds:.3g} s")
        suits_quantecon = workload.gamma < 1 or workload.horizon
        mark_seconds = HEAT_SECONDS if self.without_numba and size == "middle" else 0
        if self.without_numba and suits_quantecon and size == self.sizes[-1]:
            plain = self.plain.time(workload)
            mark_seconds = min(MARGIN[size] * plain.seconds, LONGEST_WITHOUT_NUMBA)
            log(f"  mdpsolve without numba: {plain.seconds:.3g} s")
            if plain.values is not None and miss(workload, plain.values, ours.values) > 1:
                raise ValueError("mdpsolve gives other values without numba")
        peers = self.saved.get((name, argument))
        if not peers or (suits_quantecon and mark_seconds and not peers.has_mark):
            peers = race_peers(workload, size, ours.values, earlier, mark_seconds)
        if not peers.ranked():
            raise ValueError("no peer agrees with mdpsolve")
        # Saved values were judged by an earlier answer of ours, which had an error of its own.
        if miss(workload, ours.values, peers.timings[peers.ranked()[0]].values) > 2:
            raise ValueError("mdpsolve disagrees with the saved values")
        if self.peers_file and peers is not self.saved.get((name, argument)):
            self.saved[name, argument] = peers
            self.peers_file.write_bytes(pickle.dumps(self.saved))
        return Outcome(workload.size, ours, plain, peers)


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
    plain = ""
    if last.plain:
        plain = figure(last.plain_ratio)
        quantecon_finished = last.peers.ranked("QuantEcon")
        if last.plain.values is None:
            plain = f"under {plain}" if quantecon_finished else "both stopped"
        elif not quantecon_finished:
            plain = f"over {plain}"
    times = [f"{figure(seconds)} s" for seconds in (last.ours.seconds, last.peers.best_seconds())]
    return [*cells, f"{last.states:,}", *times, describe(last.peers.ranked()[0]), plain]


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
    print_header(["Geometric mean", *titles, "All sizes", "Without numba"])
    for title, names in groups.items():
        runs = [(name, *each) for name in names for each in results.get(name, {}).items()]
        columns = [
            [(outcome.ratio, name) for name, size, outcome in runs if size in wanted]
            for wanted in [*([size] for size in sizes), sizes]
        ]
        columns.append([(outcome.plain_ratio, name) for name, _, outcome in runs if outcome.plain])
        if runs:
            print_row([title, *map(summary, columns)])
    stopped = [
        name
        for name, outcomes in results.items()
        if any(each.plain and each.plain.values is None for each in outcomes.values())
    ]
    if stopped:
        limit = f"{LONGEST_WITHOUT_NUMBA} s"
        print(f"\nStopped without numba, and counted as only {limit}: {', '.join(stopped)}.")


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
    option("--numba-only", action="store_true", help="skip the runs without numba")
    options = parser.parse_args()
    families, names = TUNED | HELD_OUT, options.families
    if unknown := [name for name in names if name not in families]:
        parser.error(f"there is no family {unknown[0]}; the tuned ones are {', '.join(TUNED)}")
    if options.tuned:
        names += TUNED
    if options.held_out:
        names += HELD_OUT
    sizes = [size for size in SIZES if size in options.sizes]

    race, results = Race(sizes, options.peers, not options.numba_only), {}
    details = ["States", "`solve`", "Fastest peer", "Its method", "Without numba"]
    print_header(["Family", *(size.title() for size in sizes), *details])
    for name in dict.fromkeys(names or families):
        results[name] = race.family(name, *families[name])
        print_row([name, *family_cells(results[name], sizes)])
    race.ours.close()
    race.plain.close()
    print_summaries({"Tuned": TUNED, "Held out": HELD_OUT, "All": families}, results, sizes)
    if race.faults:
        sys.exit("\n".join(race.faults))


if __name__ == "__main__":
    main()
