# A household saves against spells of low pay.
gamma: 0.96
parameters:
  next_pay: {0.2: {0.2: 0.8, 1: 0.2}, 1: {0.2: 0.1, 1: 0.9}}
rules:
  state:
    wealth: {from: 0, to: 20, points: 200}
    pay: [0.2, 1]
  action: {saved: {from: 0, to: 20, points: 200}}
  let: {spent: pay + 1.03*wealth - saved}
  allowed: spent > 0
  steps:
    - draw:
        drawn: choice(next_pay[pay])
      set: {wealth: saved, pay: drawn}
      reward: log(spent)
