# A deterministic 4x4 grid with a goal and a pit.
# A course exercise on value iteration (Sutton and Barto, Reinforcement Learning, section 4.4).
# A cell n moves from the goal is worth 0.9^(n-1), so the top row is 0.59 0.66 0.73 0.81.
gamma: 0.9
grid:
  map: |
    S  .  .  .
    .  -1 .  .
    .  .  .  .
    .  .  .  +1
  coordinates: rc  # (row,column), from 0 at the top left
