"""Files and in-memory tables into Polars."""
