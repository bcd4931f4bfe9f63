"""YAML batches: checking, resuming, and many datasets."""
