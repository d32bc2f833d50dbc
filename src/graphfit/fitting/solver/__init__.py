"""How it is solved: coordinate descent on candidate pairs, and pricing of the rest."""
