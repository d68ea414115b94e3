# A forest of up to 800 trees. What is left after the felling grows, with a random yield.
gamma: 0.96
parameters: {most: 800}
rules:
  state: {trees: 0..most}
  action: {felled: 0..trees}
  steps:
    - set: {trees: trees - felled}
      reward: sqrt(felled)
    - draw:
        born: binomial(most - trees, 0.002 + 0.3*trees/most)
      set: {trees: trees + born}
    - draw:
        lost: binomial(trees, 0.05)
      set: {trees: trees - lost}
