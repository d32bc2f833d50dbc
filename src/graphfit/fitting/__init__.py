"""The graph models and their solver."""
