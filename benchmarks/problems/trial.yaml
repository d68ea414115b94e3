# Two treatments with unknown chances of a cure, and n patients to treat one after another.
gamma: 1
parameters: {n: 60}
start: (0,0,0,0)
rules:
  reachable: true
  state: {cured_a: 0..n, failed_a: 0..n, cured_b: 0..n, failed_b: 0..n}
  action: {give: [a, b]}
  let:
    cured: cured_a if give == a else cured_b
    failed: failed_a if give == a else failed_b
  terminal: cured_a + failed_a + cured_b + failed_b == n
  steps:
    - draw:
        cure: bernoulli((cured + 1)/(cured + failed + 2))
      reward: cure
      set:
        cured_a: cured_a + cure*(give == a)
        failed_a: failed_a + (1 - cure)*(give == a)
        cured_b: cured_b + cure*(give == b)
        failed_b: failed_b + (1 - cure)*(give == b)
