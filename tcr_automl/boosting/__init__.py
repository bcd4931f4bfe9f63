"""Native XGBoost: rows, their encoding, folds, metrics and a fit that obeys a deadline."""
