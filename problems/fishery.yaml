# A fishery whose stock is continuous, with good and bad years.
description: >
  Each year a share of the stock is caught. What is left grows towards the lake's capacity, by a
  random factor. Bigger catches fetch lower prices.
gamma: 0.95
parameters: {capacity: 60, growth: 0.7, luck: 0.25}
start: 30
rules:
  state:
    tonnes: {from: 0, to: 90, points: 46, between: interpolate}
  action:
    share: {from: 0, to: 0.8, points: 17}
  let:
    catch: share*tonnes
    left: tonnes - catch
  steps:
    - draw:
        year: quadrature(lognormal(-luck**2/2, luck), 7)
      set:
        tonnes: min(year*left*(1 + growth)/(1 + growth*left/capacity), 90)
      reward: catch**0.8
      measures: {caught: catch}
