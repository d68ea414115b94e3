# The 4x3 world.
# Russell and Norvig, Artificial Intelligence: A Modern Approach, 4th edition, section 17.1.
# U_1(3,3) = 0.792 and U(1,1) = 0.7453. docs/conventions.md has other courses' settings.
gamma: 1
grid:
  # . is a free cell, # a wall, S the start, and a number a terminal with that reward.
  map: |
    .  .  .  +1
    .  #  .  -1
    S  .  .  .
  step_reward: -0.04  # for a move that earns nothing else; -r changes it
  slip: {forward: 0.8, left: 0.1, right: 0.1}
