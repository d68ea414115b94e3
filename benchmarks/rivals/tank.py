"""problems/tank.yaml as a plain loop, from the last hour to the first."""

values = [0.0] * 10
for hour in reversed(range(20_000)):
    price = 1 + hour % 24 // 12
    values = [
        max(
            -pump * price
            + 0.6 * values[min(level + pump, 9)]
            + 0.4 * (values[max(min(level + pump, 9) - 1, 0)] - 9 * (level + pump == 0))
            for pump in (0, 1)
        )
        for level in range(10)
    ]
print(values[0])
