"""Ways of getting answers from a graph."""
