"""The papers' diagnostics, LOWESS and the factor guide. None of it counts against a time budget."""
