"""Play learners on one seed's rounds, here or on other processes, and log what happens."""
