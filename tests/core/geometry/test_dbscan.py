import numpy as np

from volpose_addon.core.geometry.dbscan import dbscan


def test_cores_chain_and_borders_do_not():
    places = np.array([0, 0.4, 0.8, 1.2, 2.1, 3.05, 6, 9, 9.1, 9.2])
    labels = dbscan(np.column_stack([places, 0 * places]), 0.92, 3)
    assert labels.tolist() == [0, 0, 0, 0, 0, -1, -1, 1, 1, 1]
