report: {baselines: [xgboost], baselines_only: true}
datasets: [{path: rows.csv, target: price, ignore: [released]}]
