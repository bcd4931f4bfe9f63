# The boosting tutorial's comparison of LOWESS, boosted LOWESS and XGBoost, by repeated 10-fold cross-validation.
# No AutoML runs, and index.html gives each learner's mean test MSE. Put the two files in a data folder beside this
# file: they are Auto from R's ISLR package and Boston from MASS.
splits: {folds: 10, repeats: 100}
report:
  baselines: [lowess, boosted_lowess, xgboost]
  baselines_only: true
  tau: 1.2

datasets:
  - path: data/auto_mpg.parquet
    target: mpg
    features: [displacement, cylinders, weight]
  - path: data/boston_housing.parquet
    target: medv
    features: [rm, crim, lstat]
