# The windy grid.
# Sutton and Barto, Reinforcement Learning, 2nd edition, example 6.5.
# The shortest path takes 15 steps, or 7 with the king's moves of exercise 6.9.
gamma: 1
grid:
  map: |
    . . . . . . . . . .
    . . . . . . . . . .
    . . . . . . . . . .
    S . . . . . . T . .
    . . . . . . . . . .
    . . . . . . . . . .
    . . . . . . . . . .
  wind: [0, 0, 0, 1, 1, 1, 2, 2, 1, 0]  # cells upward, for a move that starts in each column
  step_reward: -1
  # actions: [up, down, left, right, up-left, up-right, down-left, down-right]
