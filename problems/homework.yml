# A sheet of questions on the recycling robot. See docs/teaching.md.
title: "Homework 2: the recycling robot"
problem: recycling-robot.yaml
set: {notation: V}
questions:
  - text: Do two sweeps of value iteration.
    k: 2
    ask: [values, actions]
    points: 8
  - round: 1
    policy: wait
    ask: [values, actions]
    points: 6
  - method: q-learning
    alpha: 0.5
    ask: q
    points: 10
    from:
      - high search 3 high search 3 low wait 1 low
      - low recharge 0 high search 3 low search -3 high
