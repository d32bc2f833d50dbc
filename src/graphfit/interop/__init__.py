"""Exchange with other libraries' objects."""
