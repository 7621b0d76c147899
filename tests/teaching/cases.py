"""Together, these inputs and arguments use every mark and every sentence."""

import numpy as np

from tests.support import TUTORIAL

NAN, INF = float("nan"), float("inf")
SPECIAL = [[1, NAN, 0, 3, 1], [NAN, 1, 2, 3, 1], [1, 2, NAN, 0, 0], [5, 2, 3, -INF, 1], [2, 1, 0, 1, -0.0]]

CASES = {
    "overhang": (TUTORIAL, {"kernel_size": 3, "ceil_mode": True}),
    "dropped": (TUTORIAL, {"kernel_size": 3}),
    "nan": (SPECIAL, {"kernel_size": 3, "stride": 2, "padding": ((1, 0), (0, 1))}),
    "dilated": (SPECIAL, {"kernel_size": 2, "stride": 3, "padding": 1, "dilation": 2, "ceil_mode": True}),
    "same": (TUTORIAL, {"kernel_size": (2, 3), "padding": "same"}),
    "empty": ([[7]], {"kernel_size": 2, "stride": 1, "padding": 1, "dilation": 2}),
    "only ceil fits": ([[True, False]], {"kernel_size": 3, "ceil_mode": True}),
    "long floats": (np.random.default_rng(0).standard_normal((2, 3, 4, 5)) * 1e-9, {"kernel_size": 2, "plane": 4}),
    "long integers": (np.arange(12, dtype="uint64").reshape(3, 4) + np.uint64(2**63), {"kernel_size": 2}),
    "many steps": (np.random.default_rng(1).integers(0, 10, (9, 15)), {"kernel_size": 2}),
}
