"""Flood fill, a run of pixels at a time."""

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]


def region_at(mask: Mask, row: int, column: int) -> Mask:
    """The true pixels that are joined, side to side, to the true one at this row and column."""
    height, stride = mask.shape[0], mask.shape[1] + 1
    padded = np.zeros((height, stride), np.bool_)  # a false column, so that no run goes on into the next row
    padded[:, 1:] = mask
    flat = np.append(padded, False)
    edges = np.flatnonzero(flat[1:] != flat[:-1])
    starts, ends = edges[::2], edges[1::2]

    # The runs that touch one from above are consecutive, and so are those below.
    touching = [
        (ends.searchsorted(starts + shift, "right").tolist(), starts.searchsorted(ends + shift).tolist())
        for shift in (-stride, stride)
    ]
    waiting = [int(ends.searchsorted(row * stride + column, "right"))]
    joined = set(waiting)
    for run in waiting:
        for first, last in touching:
            for other in range(first[run], last[run]):
                if other not in joined:
                    joined.add(other)
                    waiting.append(other)

    stretches = np.zeros(len(edges) + 1, np.bool_)  # gaps and runs in turn
    stretches[1::2][waiting] = True
    lengths = np.diff(np.concatenate([[0], edges, [padded.size]]))
    return np.repeat(stretches, lengths).reshape(padded.shape)[:, :-1]
