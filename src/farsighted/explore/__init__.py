"""Find the states that a problem can reach, and build its finite model."""
