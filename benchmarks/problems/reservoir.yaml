# Water let out turns a turbine, and water kept serves a lake. Both pay less for each further unit.
gamma: 0.9
parameters: {capacity: 30}
rules:
  state: {water: 0..capacity}
  action: {outflow: 0..water}
  steps:
    - set:
        water: water - outflow
      reward: 12*outflow**0.75 + 9*(water - outflow)**0.45
    - draw:
        inflow: {0: 0.15, 1: 0.2, 2: 0.3, 3: 0.25, 4: 0.1}
      set:
        water: min(water + inflow, capacity)
