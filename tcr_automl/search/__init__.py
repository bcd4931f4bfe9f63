"""The pipeline: budget, search and verdict. It takes a backend, and knows nothing of H2O."""
