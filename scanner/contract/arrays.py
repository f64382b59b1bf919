"""Names for the array types that cross the plugin API."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]
type BoolArray = NDArray[np.bool_]
type FloatArray = NDArray[np.floating[Any]]
type IntArray = NDArray[np.integer[Any]]
type Arrays = dict[str, Array]
