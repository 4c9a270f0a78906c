"""Times rddsh and other engines on the same jobs."""
