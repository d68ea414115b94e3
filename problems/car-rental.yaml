# Jack's car rental.
# Sutton and Barto, Reinforcement Learning, 2nd edition, example 4.2.
# `mdpsolve pi car-rental.yaml --policy 0` takes five rounds, and U(0,0) = 421.41.
gamma: 0.9
parameters: {spaces: 20, rent: 10, moving_cost: 2}
rules:
  state: {first: 0..spaces, second: 0..spaces}  # cars at each site in the evening
  action: {move: -5..5}                         # from the first to the second, overnight
  allowed: -second <= move <= first
  steps:
    - set:
        first: min(first - move, spaces)
        second: min(second + move, spaces)
      reward: -moving_cost*abs(move)
    - draw: {requests: poisson(3)}
      set:
        first: max(first - requests, 0)
      reward: rent*min(first, requests)
    - draw: {requests: poisson(4)}
      set:
        second: max(second - requests, 0)
      reward: rent*min(second, requests)
    - draw: {returns: poisson(3)}
      set:
        first: min(first + returns, spaces)
    - draw: {returns: poisson(2)}
      set:
        second: min(second + returns, spaces)
