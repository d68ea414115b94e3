# The recycling robot, as an explicit table.
# Sutton and Barto, Reinforcement Learning, 2nd edition, example 3.3. The book leaves the
# parameters open; these are ours. Try: mdpsolve sweep-r recycling-robot.yaml
gamma: 0.9
parameters:
  alpha: 0.8  # the chance that a high battery stays high during a search
  beta: 0.4   # the chance that a low battery lasts through one
  r: 3        # cans found by searching; waiting finds 1
start: high
terminals: []  # states where an episode ends; this robot never stops
transitions:
  # state, action, next state, probability, reward
  - [high, search, high, alpha, r]
  - [high, search, low, 1 - alpha, r]
  - [high, wait, high, 1, 1]
  - [low, search, low, beta, r]
  - [low, search, high, 1 - beta, -3]  # it runs flat, and is carried home
  - [low, wait, low, 1, 1]
  - [low, recharge, high, 1, 0]
