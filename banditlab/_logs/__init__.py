"""All of logged data: reading, simulating, scoring, replaying and presenting."""
