# A typical batch. Paths are relative to this file. Check it with: tcr-automl run batch.yaml --check
# These sections are the defaults, and any dataset may override their keys.
automl:                         # passed to H2OAutoML
  max_runtime_secs: 600
  nfolds: 5
retrofit:                       # the options of retrofit()
  time_budget: 60
  min_gain: 0.01                # replace the leader only on evidence of more than 1%
splits: 1                       # stratified 4:1 splits; or {folds: 5, repeats: 2}
h2o:
  memory: 8g                    # or url: http://cluster:54321, with H2O_USERNAME and H2O_PASSWORD set
report:
  rows: true                    # the report also shows the rows to check; by default it holds no cell of them

datasets:
  - path: data/houses.csv
    target: price
    ignore: [listing_url]
    column_types: {zipcode: category}
    refit: true                 # the saved model is trained again on all rows, test rows too

  - name: demand
    path: data/demand-*.csv.gz  # the files that match are one table
    test: data/latest.parquet   # in place of a split
    target: units
    missing: [-999]
    date_order: dmy
    retrofit: {metric: mae, time_column: day}

  - path: data/claims.xlsx
    sheet: Claims
    target: amount
    weights_column: exposure
    automl: {distribution: gamma}
    retrofit: {group_column: policy_holder}
