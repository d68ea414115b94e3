# McCall's job search: one offer a month, to be taken for good.
# Wages are in hundreds a month.
gamma: patience
parameters: {patience: 0.98, benefit: 12}
start: 15
rules:
  state: {offer: 15..45}
  action: {answer: [accept, decline]}
  steps:
    - when: answer == accept
      reward: offer/(1 - patience)   # the wage of every month to come
      end: true
    - draw:
        above_least: beta_binomial(30, 2, 4)
      set: {offer: 15 + above_least}
      reward: benefit
      measures: {months_without_work: 1}
