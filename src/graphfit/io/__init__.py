"""Table files and graph files."""
