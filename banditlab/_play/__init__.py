"""Play learners on one seed's rounds, and log what happens."""
