# An orchard to tend or harvest, with a matrix for each action.
gamma: 0.9
states: [thriving, tired, barren]
matrices:  # a row for each state, and a column for each next state
  tend:
    - [0.9, 0.1, 0]
    - [0.6, 0.4, 0]
    - [0, 0.3, 0.7]
  harvest:
    - [0.5, 0.5, 0]
    - [0, 0.4, 0.6]
    - [0, 0, 1]
rewards:
  tend: [3, 1, -2]
  harvest: [8, 4, 0]
