# A cohort aged 60, followed through illness with a life table.
# Try `analyse`.
# The reward is quality-adjusted years of life. The figures are made up.
gamma: 0.97
tables:
  life: cohort-life.csv
parameters:
  onset: 4%
  hazard: {well: 1, ill: 2.5}   # as a multiple of that in the table
  quality: {well: 0.95, ill: 0.6}
  care: {well: 300, ill: 8000}
start: {age: 60, health: well}
rules:
  state: {age: 60..100, health: [well, ill]}
  terminal: age == 100
  steps:
    - reward: quality[health]
      measures:
        years: 1
        cost: care[health]
    - draw:
        dies: bernoulli(1 - (1 - life.deaths[age])**hazard[health])
      end: dies
    - when: health == well
      draw: {falls_ill: bernoulli(onset)}
      set: {health: ill if falls_ill else well}
    - set: {age: age + 1}
