# A freelancer saves against lean months.
# Spending is valued by its logarithm.
# Money is in thousands, and a step is a month.
gamma: 0.99
parameters:
  interest: 0.4%
  pay: {lean: 1, busy: 4}
  next_month:
    lean: {lean: 0.6, busy: 0.4}
    busy: {lean: 0.2, busy: 0.8}
start: {savings: 0, month: busy}
rules:
  state:
    savings: {from: 0, to: 15, points: 31}
    month: [lean, busy]
  action:
    kept: {from: 0, to: 15, points: 31}
  let:
    spent: (1 + interest)*savings + pay[month] - kept
  allowed: spent > 0
  steps:
    - draw:
        coming: choice(next_month[month])
      set: {savings: kept, month: coming}
      reward: log(spent)
      measures: {spending: spent}
