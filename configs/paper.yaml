# The TCR paper's protocol on its public datasets, which are downloaded. As written it takes weeks on one machine:
# lower max_runtime_secs and splits, or name a Dask scheduler.
automl:
  max_runtime_secs: 10800
  include_algos: [XGBoost]
retrofit:
  refine: false                 # keep the source's hyperparameters
  metric: mae
  time_budget: 3600
  methods:                      # grids run in full; each method's first setting is the paper's conservative one
    tcr:
      factor: [0.9, 0.95, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1]
      fraction: [0.1, 0.05, 0.2]
    denseweight:
      alpha: [0.1, 0.05, 0.25, 0.5, 0.75, 0.9, 1.0]
    axil:
    smogn:
splits: 10
report:
  analyses: [misalignment, adversarial, proxies]

datasets:
  - {sklearn: diabetes}
  - {sklearn: california_housing}
  - {name: treasury, openml: 42367}
  - {name: wine_quality, openml: 287}
  - {name: topo21, openml: 422}
  - {name: bike_sharing, openml: 42713}
  - {name: online_news, openml: 4545}
  - {name: diamonds, openml: 42225}
  - {name: bng, openml: 1213}
  - {name: superconduct, openml: 44148}
  - {name: house_sales, openml: 44066}
  - {name: miami, openml: 44147}
  - {name: mbgm, openml: 44061}
  - {name: yprop41, openml: 44054}
  - {name: elevators, openml: 44134}
  - {name: isolet, openml: 44135}
  - {name: cpu_act, openml: 44132}
  - {name: pol, openml: 44133}
  - {name: ailerons, openml: 44137}
