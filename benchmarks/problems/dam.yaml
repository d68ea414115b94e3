# A dam sells power at a price that wanders, and its lake is filled by an uncertain inflow.
gamma: 0.97
rules:
  state:
    lake: 0..300
    price: {from: 1, to: 5, points: 31}
  action: {release: "0..min(lake, 60)"}
  steps:
    - set: {lake: lake - release}
      reward: price*sqrt(release)
    - draw:
        inflow: binomial(80, 0.3)
      set:
        lake: min(lake + inflow, 300)
    - draw:
        tomorrow: rounded(normal(0.6 + 0.8*price, 0.4), price)
      set: {price: tomorrow}
