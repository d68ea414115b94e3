# An economy splits its output between consumption and next year's capital.
gamma: 0.95
rules:
  state: {capital: {from: 0.001, to: 2, points: 500}}
  action: {invested: {from: 0.001, to: 2, points: 500}}
  let: {consumed: capital**0.6 - invested}
  allowed: consumed > 0
  steps:
    - set: {capital: invested}
      reward: log(consumed)
