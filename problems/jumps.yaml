# A 5x5 grid with two jumps.
# Sutton and Barto, Reinforcement Learning, 2nd edition, examples 3.5 and 3.8.
# A is worth 8.8 under the uniform policy, and 24.4 at best.
gamma: 0.9
grid:
  map: |
    . A . B .
    . . . . .
    . . . b .
    . . . . .
    . a . . .
  coordinates: rc
  bump_reward: -1  # for walking into the edge
  cells:
    A: {jump: a, reward: 10}  # every action in A leads to a
    B: {jump: b, reward: 5}
