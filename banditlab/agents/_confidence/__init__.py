"""OFUL's confidence sets. `base.py` says what each one states, and `kinds.py` lists them."""
