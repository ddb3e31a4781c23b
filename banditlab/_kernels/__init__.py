"""Vector instructions and random numbers, for compiled code."""
