# SPDX-License-Identifier: LGPL-2.1-or-later
"""NumPy's arrays, on any Vulkan GPU or on all cores.

    import gsched as gs

    x = gs.linspace(0, 1, 1_000_000)
    print((gs.sin(x) ** 2).mean())

An operation only records itself. What is pending is fused and run when a value is needed, or by `eval()`.
"""

from math import e, inf, nan, pi

from numpy import (bool_, dtype, errstate, float16, float32, float64, floating, int8, int16, int32, int64, integer, intp, number,
                   signedinteger, uint8, uint16, uint32, uint64, unsignedinteger)

from gsched._apply import apply
from gsched._array import API_VERSIONS, Array
from gsched._control import cond, while_loop
from gsched._functions import (creation, elementwise, manipulation, products, reductions, searching, shapes, sorting, statistics,
                               types)
from gsched._functions.creation import *  # noqa: F401, F403
from gsched._functions.elementwise import *  # noqa: F401, F403
from gsched._functions.manipulation import *  # noqa: F401, F403
from gsched._functions.products import *  # noqa: F401, F403
from gsched._functions.reductions import *  # noqa: F401, F403
from gsched._functions.searching import *  # noqa: F401, F403
from gsched._functions.shapes import *  # noqa: F401, F403
from gsched._functions.sorting import *  # noqa: F401, F403
from gsched._functions.statistics import *  # noqa: F401, F403
from gsched._functions.types import *  # noqa: F401, F403
from gsched._jit import jit
from gsched._kernels import kernel
from gsched._lazy.devices import Device, default_device, devices, set_default_device
from gsched._lazy.library import DeviceError, Gsched
from gsched._models import load
from gsched._waiting import eval

bool = bool_
ndarray = Array
newaxis = None

__array_api_version__ = API_VERSIONS[-1]
__version__ = Gsched.VERSION_STRING

# These make arrays as they load.
from gsched import linalg, random  # noqa: E402

__all__ = [
    "Array", "Device", "DeviceError", "apply", "bool", "bool_", "cond", "default_device", "devices", "dtype", "e", "errstate",
    "eval", "float16", "float32", "float64", "floating", "inf", "int8", "int16", "int32", "int64", "integer", "intp", "jit",
    "kernel", "linalg", "load", "nan", "ndarray", "newaxis", "number", "pi", "random", "set_default_device", "signedinteger",
    "uint8", "uint16", "uint32", "uint64", "unsignedinteger", "while_loop",
]
__all__ += creation.__all__
__all__ += elementwise.__all__
__all__ += manipulation.__all__
__all__ += products.__all__
__all__ += reductions.__all__
__all__ += searching.__all__
__all__ += shapes.__all__
__all__ += sorting.__all__
__all__ += statistics.__all__
__all__ += types.__all__

del API_VERSIONS, Gsched, creation, elementwise, manipulation, products, reductions, searching, shapes, sorting, statistics, types
