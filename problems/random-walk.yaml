# The five-state random walk, a chain with no actions.
# Sutton and Barto, example 6.2.
gamma: 1
start: C
terminals: [left, right]
chain:
  A: {left: 0.5, B: 0.5}
  B: {A: 0.5, C: 0.5}
  C: {B: 0.5, D: 0.5}
  D: {C: 0.5, E: 0.5}
  E: {D: 0.5, right: 0.5}
rewards:
  E: {right: 1}
