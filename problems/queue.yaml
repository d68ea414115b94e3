# A queue whose server can work faster, at a cost.
# After the service rate control of Puterman, Markov Decision Processes, section 3.7, with
# figures of our own. The best policy speeds up once the queue is long enough.
gamma: 0.99
objective: min  # the rewards are costs
parameters: {room: 15, arrival: 0.4, overtime: 4, lost_customer: 20}
start: 0
rules:
  state: {waiting: 0..room}
  action: {speed: [slow, fast]}
  steps:
    - draw:
        served: bernoulli(0.7 if speed == 'fast' else 0.35)
      set:
        waiting: max(waiting - served, 0)
      reward: waiting + (overtime if speed == 'fast' else 0)
    - draw: {arrived: bernoulli(arrival)}
      set:
        waiting: min(waiting + arrived, room)
      reward: lost_customer if waiting + arrived > room else 0
