"""How learners hold their values."""
