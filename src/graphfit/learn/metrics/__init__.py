"""What shapes the space that a graph is fitted in."""
