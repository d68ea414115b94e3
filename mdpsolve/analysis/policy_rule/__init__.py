"""Tell a solved policy as a short rule, such as `x <= 15: order 65 - x`, where it is one."""
