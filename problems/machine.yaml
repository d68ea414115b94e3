# A machine that wears out, and can be replaced.
# After the equipment replacement of Puterman, Markov Decision Processes, section 4.7, with
# figures of our own. For the best profit per week, run: mdpsolve solve machine.yaml --average
gamma: 0.95
parameters: {worst: 6, new_machine: 25}
start: 0
rules:
  state: {wear: 0..worst}
  action: {decision: [keep, replace]}
  allowed: decision == 'replace' or wear < worst
  steps:
    - set:
        wear: 0 if decision == 'replace' else wear
      reward: -new_machine if decision == 'replace' else 0
    - draw:
        damage: {0: 0.6, 1: 0.3, 2: 0.1}
      set:
        wear: min(wear + damage, worst)
      reward: 12 - 2*wear
