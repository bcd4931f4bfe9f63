model:
  algo: XGBRegressor
  params:
    objective: reg:squarederror
    enable_categorical: true
    max_depth: 2
    n_estimators: 3
source:
  num_boost_round: 3
  eta: 0.3
  max_depth: 2
  min_child_weight: 1.0
  lambda: 1.0
  objective: reg:squarederror
encoding:
  columns:
  - size
  - grade
  levels:
    grade:
    - a
    - b
    - c
  layout: codes
