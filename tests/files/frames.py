"""Pickles laid out as old pandas wrote them, made without pandas."""

import pickle

import numpy as np


class _Global:
    """Pickles as a name, whether or not that can be imported."""

    def __init__(self, module, name):
        self.module, self.name = module, name

    def __call__(self):
        raise AssertionError("only ever pickled")


class _Call:
    def __init__(self, module, name, args=(), state=None):
        self.reduced = (_Global(module, name), args, state)

    def __reduce__(self):
        return self.reduced


class _Pickler(pickle._Pickler):
    def save(self, value, save_persistent_id=True):
        if isinstance(value, _Global):
            self.write(pickle.GLOBAL + f"{value.module}\n{value.name}\n".encode())
        else:
            super().save(value, save_persistent_id)


def write_frame(path, **columns):
    """Pickle the columns as pandas 0.19 would, under module names that pandas has since dropped."""
    values = np.array([np.fromiter(column, object) for column in columns.values()])
    names = {"data": np.array(list(columns), object)}
    index = _Call("pandas.indexes.base", "_new_Index", (_Global("pandas.indexes.base", "Index"), names))
    layout = {"axes": [index], "blocks": [{"values": values, "mgr_locs": slice(0, len(columns), 1)}]}
    manager = _Call("pandas.core.internals", "BlockManager", state=([], [], [], {"0.14.1": layout}))
    with path.open("wb") as stream:
        _Pickler(stream, 2).dump(_Call("pandas.core.frame", "DataFrame", state={"_data": manager}))
    return path


def write_lswmd(path, maps, labels):
    """Kaggle's layout: labels nested in arrays, which are empty where there is none."""

    def nested(text):
        return np.array([[text]]) if text else np.empty((0, 0))

    return write_frame(
        path,
        waferMap=maps,
        lotName=[f"lot{row // 25 + 1}" for row in range(len(maps))],
        waferIndex=[float(row % 25 + 1) for row in range(len(maps))],
        trianTestLabel=[nested(label and "Training") for label in labels],
        failureType=[nested(label) for label in labels],
    )
