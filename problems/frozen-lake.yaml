# Gymnasium's slippery 4x4 frozen lake.
# From Gymnasium's toy-text environments; it needs the `gym` extra. The start is worth 0.5420.
gamma: 0.99
gymnasium:
  id: FrozenLake-v1  # the other keys go to gymnasium.make
  map_name: 4x4
  is_slippery: true
