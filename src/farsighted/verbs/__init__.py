"""The public verbs, which join the floors below."""
