"""What a student types beside a problem: answers, policies and sweep orders."""
