# An infection spreads through a herd for 40 weeks, and contacts can be cut at a price.
gamma: 1
horizon: 40
objective: min
parameters: {herd: 120}
rules:
  state: {well: 0..herd, ill: 0..herd}
  action: {cut: [0, 0.25, 0.5, 0.75]}
  steps:
    - draw:
        caught: binomial(well, 1 - exp(-(1 - cut)*(ill + 1)/herd))
      set:
        well: well - caught
        ill: min(ill + caught, herd)
      reward: caught + 8*cut**2
    - draw:
        cured: binomial(ill, 0.4)
      set: {ill: ill - cured}
      reward: ill/10 + 1
