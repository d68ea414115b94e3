# A tiger behind one of two doors: a hidden state.
# Kaelbling, Littman and Cassandra, Planning and Acting in Partially Observable Stochastic
# Domains (1998).
# Try: mdpsolve belief tiger.yaml listen:growl-left listen:growl-left
gamma: 0.95
start: {left: 0.5, right: 0.5}  # where the tiger is
transitions:
  # Once a door is opened, the tiger is placed anew.
  left:
    listen: left
    open-left: &anew {left: 0.5, right: 0.5}
    open-right: *anew
  right:
    listen: right
    open-left: *anew
    open-right: *anew
rewards:
  left: {listen: -1, open-left: -100, open-right: 10}
  right: {listen: -1, open-left: 10, open-right: -100}
observations:
  # For each action and the state that it arrives in, the chance of each observation.
  listen:
    left: {growl-left: 0.85, growl-right: 0.15}
    right: {growl-left: 0.15, growl-right: 0.85}
  open-left: &noise
    default: {growl-left: 0.5, growl-right: 0.5}
  open-right: *noise
