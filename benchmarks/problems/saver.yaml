# A household saves against spells of low pay, which drifts up and down among 25 grades.
gamma: 0.96
rules:
  state:
    wealth: {from: 0, to: 20, points: 300}
    grade: 0..24
  action: {saved: {from: 0, to: 20, points: 300}}
  let: {spent: exp((grade - 12)/12) + 1.03*wealth - saved}
  allowed: spent > 0
  steps:
    - draw:
        drawn: rounded(normal(12 + 0.9*(grade - 12), 2))
      set:
        wealth: saved
        grade: min(max(drawn, 0), 24)
      reward: log(spent)
