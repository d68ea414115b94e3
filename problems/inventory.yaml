# A shop's inventory, with a fixed cost for each order.
# After Puterman, Markov Decision Processes, section 3.2, with figures of our own.
# The best policy orders up to one level whenever the stock falls below another.
gamma: 0.95
parameters: {capacity: 20, price: 8}
start: 0
rules:
  state: {stock: 0..capacity}           # ranges include both ends
  action: {order: 0..capacity - stock}  # and an action's may depend on the state
  steps:
    # Morning: the order arrives. It costs 4, and 2 for each item.
    - set: {stock: stock + order}
      reward: -(4 + 2*order) if order > 0 else 0
    # Day: customers come, and each item on the shelf costs 1 to keep.
    # Within a step, `set` and `reward` both see the stock as it was before it.
    - draw: {demand: poisson(3)}
      set:
        stock: max(stock - demand, 0)
      reward: price*min(stock, demand) - stock
