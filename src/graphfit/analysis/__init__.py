"""What a fitted graph says about its points: dimension, rigidity and uniqueness."""
