"""Candidates that are nothing but their cells."""

import numpy as np

from distrec.likelihood.candidates import NO_CANDIDATES, PLANES, VISIBLE, WEIGHT, Candidates


def candidates_on(grids):
    """From triples: (rows, columns) weights, their probabilities of showing, and the pose of that grid."""
    weights, visible, poses = zip(*grids, strict=True)
    cells = np.zeros((sum(one.size for one in weights), PLANES), np.float32)
    cells[:, WEIGHT] = np.concatenate(weights, axis=None)
    cells[:, VISIBLE] = np.concatenate(visible, axis=None)
    blank = Candidates(*(np.zeros((len(grids), *column.shape[1:]), column.dtype) for column in NO_CANDIDATES[:-1]))
    blank.measures["loose_found"] = 1
    blank.measures["edge_length"] = np.log([2.5 * one.size for one in weights])
    return blank._replace(from_cells=np.array(poses), grids=np.array([one.shape for one in weights]), cells=cells)


def boxes(*spans, height=4):
    """Candidates in a row, each given by its first column, its end, and the columns in which it seems hidden."""
    grids = []
    for start, stop, *hidden in spans:
        shows = np.tile(~np.isin(np.arange(start, stop), hidden), (height, 1))
        grids.append((np.ones(shows.shape), shows, np.array([[1.0, 0, start], [0, 1, 0], [0, 0, 1]])))
    return candidates_on(grids)
