"""The result object and the run folder."""
