# Blood that keeps for four days, is issued oldest first, and arrives the day after it is ordered.
gamma: 0.98
parameters: {most: 12}
rules:
  state: {fresh: 0..most, second: 0..most, third: 0..most, last: 0..most}
  action: {order: 0..most}
  steps:
    - draw: {demand: poisson(5)}
      set:
        fresh: order
        second: max(fresh - max(demand - last - third - second, 0), 0)
        third: max(second - max(demand - last - third, 0), 0)
        last: max(third - max(demand - last, 0), 0)
      reward: -3*order - 9*max(demand - fresh - second - third - last, 0) - 7*max(last - demand, 0)
