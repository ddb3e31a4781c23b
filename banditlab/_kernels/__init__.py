"""Vector instructions, random numbers and the picking of an arm, for compiled code."""
