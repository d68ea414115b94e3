# Cliff walking.
# Sutton and Barto, Reinforcement Learning, 2nd edition, example 6.6.
# The best path runs along the edge, and is worth -13.
gamma: 1
grid:
  map: |
    . . . . . . . . . . . .
    . . . . . . . . . . . .
    . . . . . . . . . . . .
    S C C C C C C C C C C T
  step_reward: -1
  cells:
    C: {send: S, reward: -100}  # stepping in costs 100, and lands on the start
