"""One summary of a run, rendered as HTML, JSON and terminal text."""
