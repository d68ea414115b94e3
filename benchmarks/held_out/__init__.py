"""The families kept out of tuning, which are run only to report.

They show what a user can expect on a model that nobody has looked at. Once a solver is changed for
the sake of one, move it to the tuned families and write another.
"""

from workloads import shuffled

from held_out.economics import epidemic, fishery, job_search
from held_out.games import sailing, tetris
from held_out.operations import admission, maintenance, platelets, sensor
from held_out.verification import intruder, token_ring

HELD_OUT = {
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
}
