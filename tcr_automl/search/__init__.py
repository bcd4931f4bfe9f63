"""Chooses the members on the search rows: the budget, the weightings, the refinement and the mix."""
