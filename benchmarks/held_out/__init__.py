"""The families kept out of tuning, which are run only to report.

They show what a user can expect on a model that nobody has looked at. Once a solver is changed for
the sake of one, move it to the tuned families and write another.
"""

from workloads import shuffled

from held_out.economics import bandit, battery, central_bank, firm, growth
from held_out.games import blocks_world, lift, mountain_car, sysadmin, twenty_forty_eight
from held_out.operations import (
    ambulances,
    assembly,
    lead_time,
    reservoirs,
    roads,
    routing,
    scheduling,
)
from held_out.verification import cluster, rover, selfish_mining

# For each name, a function and the three arguments to call it with.
HELD_OUT = {
    "growth": (growth, (200, 2000, 12_000)),
    "firm-shuffled": (lambda workers: shuffled(firm(workers)), (100, 1000, 5500)),
    "battery": (battery, ((6, 7), (29, 15), (81, 31))),
    "bandit": (bandit, (10, 20, 45)),
    "lead-time": (lead_time, (10, 20, 36)),
    "routing-shuffled": (lambda places: shuffled(routing(places)), (10, 22, 55)),
    "mountain-car": (mountain_car, (32, 100, 500)),
    "lift": (lift, (6, 9, 12)),
    "scheduling": (scheduling, (10, 13, 17)),
    "roads-shuffled": (lambda junctions: shuffled(roads(junctions)), (333, 3333, 50_000)),
    "2048-shuffled": (
        lambda rules: shuffled(twenty_forty_eight(rules)),
        ((2, 2, 2048), (2, 3, 32), (2, 3, 2048)),
    ),
    "rover": (rover, ((11, 8), (29, 12), (70, 16))),
    "cluster": (cluster, (8, 26, 100)),
    "ambulances": (ambulances, (7, 10, 13)),
    "central-bank": (central_bank, (32, 100, 260)),
    "blocks-shuffled": (lambda blocks: shuffled(blocks_world(blocks)), (5, 6, 7)),
    "reservoirs-horizon": (reservoirs, (18, 58, 140)),
    "sysadmin-horizon": (sysadmin, (10, 13, 16)),
    "assembly-average": (assembly, (10, 22, 38)),
    "mining-average": (selfish_mining, (20, 63, 160)),
}
