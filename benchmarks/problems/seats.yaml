# A flight's fare is set each day, and more people ask as the day of departure comes near.
gamma: 1
parameters: {days: 300, seats: 200}
rules:
  state: {day: 0..days, sold: 0..seats}
  action: {fare: {from: 50, to: 430, points: 20}}
  terminal: day == days
  steps:
    - draw:
        buyers: poisson((1 + 6*day/days)*exp(-fare/150))
      set:
        day: day + 1
        sold: min(sold + buyers, seats)
      reward: fare*min(buyers, seats - sold)
