"""Prediction intervals, by conformal calibration."""
