# The demo: two datasets that need no download, in about a minute.
datasets:
  - sklearn: friedman1          # 8,000 generated rows with a known, noisy function
    automl: {max_runtime_secs: 20}
    retrofit: {time_budget: 15}
  - sklearn: diabetes           # 442 rows: little to gain, and too few rows to prove it
    automl: {max_runtime_secs: 10}
    retrofit: {time_budget: 8}
