# Two queues with one server: a million states.
gamma: 0.99
objective: min
rules:
  state: {a: 0..999, b: 0..999}
  action: {serve: [first, second]}
  steps:
    - draw: {done: bernoulli(0.7)}
      set:
        a: max(a - done, 0) if serve == 'first' else a
        b: max(b - done, 0) if serve == 'second' else b
      reward: a + 1.5*b
    - draw: {x: bernoulli(0.3), y: bernoulli(0.25)}
      set:
        a: min(a + x, 999)
        b: min(b + y, 999)
