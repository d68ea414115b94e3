# A worker saves, and takes or refuses the offers that come while out of work (wage 0).
gamma: 0.96
rules:
  state: {assets: 0..199, wage: 0..39}
  action: {kept: "0..min(assets + wage + 4, 199)", quits: 0..1}
  allowed: not quits or kept <= assets + 4
  steps:
    - set:
        assets: kept
        wage: 0 if quits else wage
      reward: log(1 + assets + (0 if quits else wage) + 4 - kept)
    - draw:
        fired: bernoulli(0.05)
        offer: binomial(39, 0.4)
      set:
        wage: offer if wage == 0 else 0 if fired else wage
