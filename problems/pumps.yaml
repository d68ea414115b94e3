# Five pumps that wear out independently, and one mechanic.
description: >
  Each week the mechanic can overhaul one pump. A sound pump may start to leak, and a leaking one
  may break. The later pumps work harder, so they wear sooner and earn more.
gamma: 0.97
parameters:
  pumps: 5
  wear: [0.05, 0.08, 0.1, 0.15, 0.2]
  earns: {sound: 3, leaking: 2, broken: 0}
  overhaul: {sound: 0, leaking: 4, broken: 12}
start: {pump: sound}
rules:
  state:
    pump: {count: pumps, values: [sound, leaking, broken]}
  action: {visit: 0..pumps - 1}
  steps:
    - reward: -overhaul[pump[visit]]
      set: {"pump[visit]": sound}
    - reward: sum((1 + j/4)*earns[pump[j]] for j in 0..pumps - 1)
      measures:
        broken_pumps: sum(pump[j] == broken for j in 0..pumps - 1)
    - for: {j: 0..pumps - 1}
      draw:
        worse: bernoulli(wear[j])
      set:
        pump[j]: (leaking if pump[j] == sound else broken) if worse else pump[j]
