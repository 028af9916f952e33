#!/usr/bin/python3
# SPDX-License-Identifier: LGPL-2.1-or-later
"""Upscales a photograph tile by tile, with a super-resolution model in ONNX. Ctrl-C cancels.

The model takes [N, C, H, W] with values from 0 to 1, where C is 3 for RGB, or 1 for brightness alone.
"""

import argparse
import sys
from typing import Callable

import gi
import numpy as np
from numpy.typing import NDArray
from PIL import Image

gi.require_version("Gsched", "1")
from gi.repository import Gio, GLib, Gsched  # noqa: E402

MARGIN = 12  # The model sees this far beyond the part of a tile that is kept, so that no seam shows.

COMMON = """#version 450
layout (local_size_x = 16, local_size_y = 16) in;
layout (push_constant) uniform P { ivec2 size; int channels; };
const vec3 LUMA = vec3 (0.299, 0.587, 0.114);
#define PLANE (size.x * size.y)
#define AT ivec2 (gl_GlobalInvocationID.xy)
#define BEGIN int i = AT.y * size.x + AT.x; if (any (greaterThanEqual (AT, size))) return;
"""

UNPACK = COMMON + """
layout (binding = 0) buffer Pixels { uint pixels[]; };
layout (binding = 1) buffer Planes { float planes[]; };
void main () {
  BEGIN
  vec3 colour = unpackUnorm4x8 (pixels[i]).rgb;
  for (int c = 0; c < channels; c++)
    planes[c * PLANE + i] = channels == 1 ? dot (colour, LUMA) : colour[c];
}"""

# What the model does not give, which is alpha and perhaps the colour, comes from a plain enlargement.
PACK = COMMON + """
layout (binding = 0) buffer Planes { float planes[]; };
layout (binding = 1) buffer Plain { vec4 plain[]; };
layout (binding = 2) buffer Pixels { uint pixels[]; };
void main () {
  BEGIN
  vec4 colour = plain[i] / 255;
  if (channels == 1)
    colour.rgb += planes[i] - dot (colour.rgb, LUMA);
  else
    colour.rgb = vec3 (planes[i], planes[PLANE + i], planes[2 * PLANE + i]);
  pixels[i] = packUnorm4x8 (colour);
}"""


def build(model: Gsched.Graph, side: int) -> Gsched.Graph:
    """One graph from a tile's pixels to its larger ones. A model of a fixed size decides that of the tile."""
    source, result = (next(tensor for tensor in model.list_tensors() if tensor.get_role() == role)
                      for role in (Gsched.Role.INPUT, Gsched.Role.OUTPUT))
    shape = [int(length) if length.isdigit() else usual for length, usual in zip(source.dup_shape(), (1, 3, side, side))]
    channels, height, width = shape[1:]

    graph = Gsched.Graph()
    pixels, planes = graph.add_input("tile", "u8", [height, width, 4]), graph.add_temporary("planes", "f32", shape)
    graph.add_kernel(Gsched.Kernel.new_from_glsl("unpack", UNPACK), [pixels, planes], size=[width, height],
                     params={"size": [width, height], "channels": channels})
    graph.add_graph("model", model, [source.get_name()], [planes])

    sharp = graph.get_tensor("model." + result.get_name())
    height, width = sharp.dup_shape()[2:]
    plain = pixels.astype("f32").apply("Resize", sizes=[height, width, 4], mode="cubic")
    graph.add_kernel(Gsched.Kernel.new_from_glsl("pack", PACK), [sharp, plain, graph.add_output("large", "u8", [height, width, 4])],
                     size=[width, height], params={"size": [width, height], "channels": channels})
    return graph


def upscale(plan: Gsched.Plan, image: NDArray[np.uint8], progress: Callable[[float], object],
            cancellable: Gio.Cancellable | None = None) -> NDArray[np.uint8]:
    height, width, _ = plan.get_shape("tile")
    scale, down, across = plan.get_shape("large")[0] // height, height - 2 * MARGIN, width - 2 * MARGIN
    if min(down, across) < 1 or plan.get_shape("large") != [scale * height, scale * width, 4]:
        raise ValueError(f"The model must take tiles of more than {2 * MARGIN} pixels, and enlarge them by a whole number")
    padded = np.pad(image, [(MARGIN, height), (MARGIN, width), (0, 0)], mode="edge")
    large = np.empty((scale * image.shape[0], scale * image.shape[1], 4), np.uint8)
    corners = [(y, x) for y in range(0, image.shape[0], down) for x in range(0, image.shape[1], across)]

    # Each tile is submitted before the last one is read, so the device never waits.
    runs = (plan.submit(tile=padded[y:y + height, x:x + width], cancellable=cancellable) for y, x in corners)
    following = next(runs)
    for count, (y, x) in enumerate(corners, 1):
        run, following = following, next(runs, following)
        tile = run.get_output("large").to_numpy(cancellable)[scale * MARGIN:, scale * MARGIN:]
        part = large[scale * y:scale * (y + down), scale * x:scale * (x + across)]
        part[:] = tile[:part.shape[0], :part.shape[1]]
        progress(count / len(corners))
    return large


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("model", "photo", "output"):
        parser.add_argument(name)
    parser.add_argument("--tile", type=int, default=224, choices=range(32, 4097), metavar="PIXELS", help="the side of a tile")
    arguments, cancellable = parser.parse_args(), Gio.Cancellable()
    try:
        image = np.asarray(Image.open(arguments.photo).convert("RGBA"))
        plan = Gsched.Context.new().compile(build(Gsched.Graph.new_from_onnx(arguments.model), arguments.tile))
        large = Image.fromarray(upscale(plan, image, lambda done: print(f"\r{done:.0%}", end="", flush=True), cancellable))
        (large if (image[..., 3] < 255).any() else large.convert("RGB")).save(arguments.output)
        print()
    except KeyboardInterrupt:
        cancellable.cancel()
        sys.exit("\nCancelled; nothing was written.")
    except (GLib.Error, OSError, ValueError) as error:
        sys.exit(str(getattr(error, "message", error)))


if __name__ == "__main__":
    main()
