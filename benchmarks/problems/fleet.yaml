# Six buses wear out independently, and the workshop can overhaul one of them each week.
objective: min
rules:
  state:
    wear: {count: 6, values: 0..5}
  action: {overhaul: -1..5}
  steps:
    - when: overhaul >= 0
      set: {"wear[overhaul]": 0}
      reward: 12
    - for: {j: 0..5}
      draw:
        worse: bernoulli(0.1 + 0.05*j)
      set:
        wear[j]: min(wear[j] + worse, 5)
      reward: wear[j]**2/2
