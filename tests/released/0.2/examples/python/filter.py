"""Brightens a picture with exposure.comp. Usage: filter.py PICTURE RESULT.png"""

import sys

import gi
import numpy as np
from PIL import Image

gi.require_version("Gsched", "1")
from gi.repository import Gsched  # noqa: E402

exposure = Gsched.Filter.new_from_file(None, "exposure.comp")
exposure.set_param("stops", 1)

pixels = np.asarray(Image.open(sys.argv[1]).convert("RGBA"))
Image.fromarray(exposure.apply(pixels).to_numpy()).save(sys.argv[2])
