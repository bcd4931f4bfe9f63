"""Fits AutoGluon's default preset and writes its test predictions. It runs in an environment of its own.

python autogluon_peer.py TRAIN.parquet TEST.parquet SECONDS OUT.npy
"""

import sys
import tempfile

import numpy as np
import pandas as pd
from autogluon.tabular import TabularPredictor

if __name__ == "__main__":
    train_file, test_file, seconds, out = sys.argv[1:]
    train, test = pd.read_parquet(train_file), pd.read_parquet(test_file)
    target = train.columns[-1]
    with tempfile.TemporaryDirectory() as folder:
        predictor = TabularPredictor(label=target, problem_type="regression", path=folder, verbosity=1)
        predictor.fit(train, time_limit=float(seconds))
        print(predictor.model_names())
        np.save(out, predictor.predict(test.drop(columns=target)).to_numpy())
