# Neal's career choice. Two of its actions redraw part or all of the state.
gamma: 0.95
parameters: {top: 49}
rules:
  state: {field: 0..top, job: 0..top}
  action: {change: [nothing, employer, everything]}
  steps:
    - draw:
        new_field: uniform(0, top)
      set:
        field: new_field if change == 'everything' else field
    - draw:
        offer: uniform(0, top)
      set:
        job: job if change == 'nothing' else offer
      reward: 5*(field + (job if change == 'nothing' else offer))/top
