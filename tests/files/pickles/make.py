"""Write a small frame in WM-811K's layout with whichever pandas is installed: `python make.py PROTOCOL`."""

import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd

maps = [np.array([[0, 1, 2], [1, 1, 0]], np.uint8), np.asfortranarray([[2, 1], [0, 1]]), np.ones((1, 1))]
frame = pd.DataFrame({"dieSize": [4.0, 3.0, 1.0], "lotName": ["lot1", "lot1", "lot2"]})
frame["waferMap"] = pd.Series(maps, dtype=object)
frame["waferIndex"] = [1.0, np.nan, 25.0]
frame["failureType"] = pd.Series(["Edge-Loc", np.array([0, 0], np.uint64), np.str_("none")], dtype=object)
frame["trainTestLabel"] = pd.Categorical(["Training", None, "Test"])
protocol = int(sys.argv[1])
Path(f"pandas-{pd.__version__}-protocol-{protocol}.pkl").write_bytes(pickle.dumps(frame, protocol))
