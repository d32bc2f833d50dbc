"""From rows to the distinct, scaled points that a graph is built on."""
