"""The families that the solvers are tuned on. Each has a small, a middle and a large size."""

from dataclasses import replace

from models.economics import (
    bus_engine,
    career,
    epidemic,
    fishery,
    household,
    job_search,
    swing_option,
)
from models.games import pig, racetrack, sailing, taxi, tetris
from models.operations import admission, forest, inventory, maintenance, platelets, pricing, sensor
from models.protocols import consensus, firewire, intruder, majority, token_ring
from workloads import frozen_lake, gambler, maze, random_model, shuffled, two_queues


def other_queues(capacity):
    rates = {"arrivals": (0.15, 0.25), "service": (0.4, 0.55), "costs": (2.0, 1.0)}
    return shuffled(two_queues(capacity, 0.999, **rates))


# For each name, a function and the three arguments to call it with.
TUNED = {
    "maze": (lambda side: maze(side, 0.999), (33, 150, 700)),
    "maze-undiscounted": (lambda side: maze(side, 1.0), (33, 150, 500)),
    "lake": (lambda side: frozen_lake(side, 0.999), (32, 100, 300)),
    "lake-undiscounted": (lambda side: frozen_lake(side, 1.0), (32, 70, 120)),
    "queues": (lambda capacity: two_queues(capacity, 0.999), (31, 100, 300)),
    "queues-shuffled": (other_queues, (31, 100, 400)),
    "queues-average": (
        lambda capacity: replace(two_queues(capacity, 1.0), average=True),
        (31, 60, 100),
    ),
    "random": (lambda states: random_model(states, 0.99), (1000, 10_000, 100_000)),
    "gambler": (lambda goal: gambler(goal, 0.4), (500, 1000, 2000)),
    "pricing": (pricing, (20, 100, 400)),
    # An inventory's pairs grow with the square of its states, so these start smaller.
    "inventory": (lambda capacity: inventory(capacity, 0.99), (150, 400, 1000)),
    "inventory-horizon": (
        lambda capacity: replace(inventory(capacity, 1.0), horizon=365),
        (50, 100, 200),
    ),
    "forest": (forest, (1000, 30_000, 500_000)),
    "household-shuffled": (lambda points: shuffled(household(points)), (300, 600, 1400)),
    "career": (career, (25, 40, 70)),
    "firewire": (firewire, (1, 12, 36)),
    "bus-engine": (bus_engine, (1000, 10_000, 100_000)),
    "pig-shuffled": (lambda goal: shuffled(pig(goal)), (45, 150, 450)),
    "racetrack": (racetrack, (9, 36, 120)),
    "taxi-shuffled": (lambda side: shuffled(taxi(side)), (7, 20, 50)),
    "swing-option": (swing_option, (14, 45, 180)),
    "consensus": (consensus, (8, 24, 56)),
    "job-search": (job_search, (500, 4000, 25_000)),
    "admission": (admission, (16, 25, 38)),
    "maintenance-shuffled": (lambda levels: shuffled(maintenance(levels)), (10, 18, 34)),
    "sensor-average": (sensor, (10, 18, 32)),
    "platelets-horizon": (platelets, (9, 14, 22)),
    "fishery": (fishery, (333, 2000, 12_000)),
    "epidemic-horizon": (epidemic, (44, 120, 330)),
    "tetris": (tetris, ((3, 3), (4, 4), (5, 3))),
    "sailing-shuffled": (lambda side: shuffled(sailing(side)), (7, 20, 54)),
    "token-ring": (token_ring, (10, 13, 16)),
    "intruder": (intruder, (6, 10, 16)),
    "majority": (majority, (44, 140, 400)),
}
