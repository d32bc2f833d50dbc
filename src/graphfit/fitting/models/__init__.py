"""What is solved: each model's objective, constraints and dual bound."""
