"""`python -m banditlab`."""

from banditlab._cli import main

if __name__ == "__main__":
    main()
