"""The backend whose source and winner are scikit-learn XGBRegressors."""
