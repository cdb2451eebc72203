"""How a user states a problem and its objective."""
