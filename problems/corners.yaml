# A 4x4 grid with exits in two corners.
# Sutton and Barto, Reinforcement Learning, 2nd edition, example 4.1.
# Under the uniform policy, the top row is worth 0, -14, -20 and -22.
gamma: 1
grid:
  # T is a terminal with no reward of its own.
  map: |
    T . . .
    . . . .
    . . . .
    . . . T
  coordinates: index  # 0 to 15, row by row
  step_reward: -1
policies:
  drift: {down: 70%, right: 30%}  # mdpsolve evaluate corners.yaml --policy drift
