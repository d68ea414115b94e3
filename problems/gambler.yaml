# The gambler's problem.
# Sutton and Barto, Reinforcement Learning, 2nd edition, example 4.3.
# A state's utility is the chance of reaching the goal from that capital: U(50) = 0.4.
gamma: 1
gambler:
  goal: 100
  p_heads: 0.4
  allow_zero_stake: false  # a stake of 0 ties with the best one, and never wins
