# Nine ponds are clean, weedy or choked. One can be dredged each year, and the others may get worse.
gamma: 0.95
rules:
  state:
    pond0: 0..2
    pond1: 0..2
    pond2: 0..2
    pond3: 0..2
    pond4: 0..2
    pond5: 0..2
    pond6: 0..2
    pond7: 0..2
    pond8: 0..2
  action: {dredged: 0..8}
  steps:
    - draw: {worse: bernoulli(0.04)}
      set: {pond0: "0 if dredged == 0 else min(pond0 + worse, 2)"}
      reward: -1*pond0
    - draw: {worse: bernoulli(0.06)}
      set: {pond1: "0 if dredged == 1 else min(pond1 + worse, 2)"}
      reward: -2*pond1
    - draw: {worse: bernoulli(0.08)}
      set: {pond2: "0 if dredged == 2 else min(pond2 + worse, 2)"}
      reward: -3*pond2
    - draw: {worse: bernoulli(0.1)}
      set: {pond3: "0 if dredged == 3 else min(pond3 + worse, 2)"}
      reward: -4*pond3
    - draw: {worse: bernoulli(0.12)}
      set: {pond4: "0 if dredged == 4 else min(pond4 + worse, 2)"}
      reward: -5*pond4
    - draw: {worse: bernoulli(0.14)}
      set: {pond5: "0 if dredged == 5 else min(pond5 + worse, 2)"}
      reward: -6*pond5
    - draw: {worse: bernoulli(0.16)}
      set: {pond6: "0 if dredged == 6 else min(pond6 + worse, 2)"}
      reward: -7*pond6
    - draw: {worse: bernoulli(0.18)}
      set: {pond7: "0 if dredged == 7 else min(pond7 + worse, 2)"}
      reward: -8*pond7
    - draw: {worse: bernoulli(0.2)}
      set: {pond8: "0 if dredged == 8 else min(pond8 + worse, 2)"}
      reward: -9*pond8
