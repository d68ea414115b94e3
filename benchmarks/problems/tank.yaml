# A tank is filled or left each hour, so the states lie in as many layers as there are hours.
gamma: 1
parameters: {hours: 20000}
start: (0,0)
rules:
  reachable: true
  state: {hour: 0..hours, level: 0..9}
  action: {pump: 0..1}
  terminal: hour == hours
  steps:
    - draw: {used: bernoulli(0.4)}
      set:
        hour: hour + 1
        level: max(min(level + pump, 9) - used, 0)
      reward: -pump*(1 + hour % 24 // 12) - 9*used*(level + pump == 0)
