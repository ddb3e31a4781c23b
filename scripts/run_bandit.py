"""Compare agents on linear bandits. The same as `banditlab run`; see --help."""

import sys

from banditlab._cli import main

if __name__ == "__main__":
    main(["run", *sys.argv[1:]])
