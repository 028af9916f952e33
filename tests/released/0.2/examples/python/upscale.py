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


def build(model: Gsched.Graph) -> tuple[Gsched.Graph, dict[str, int | None]]:
    """One graph from pixels to larger ones. Also the names of its height and width, each with the length that the model demands."""
    source, result = (next(tensor for tensor in model.list_tensors() if tensor.get_role() == role)
                      for role in (Gsched.Role.INPUT, Gsched.Role.OUTPUT))
    _, planes_taken, *sides = source.dup_shape()
    channels = int(planes_taken) if planes_taken.isdigit() else 3
    fixed = {name if side.isdigit() else side: int(side) if side.isdigit() else None for side, name in zip(sides, "hw")}
    h, w = fixed

    graph = Gsched.Graph()
    pixels, planes = graph.add_input("photo", "u8", [h, w, 4]), graph.add_temporary("planes", "f32", [1, channels, h, w])
    graph.add_kernel(Gsched.Kernel.new_from_glsl("unpack", UNPACK), [pixels, planes], size=[w, h],
                     params={"size": [w, h], "channels": channels})

    # Tiles are joined along lengths that are multiples of their own, so a fixed length is written as one.
    height, width = (f"{int(length) // side} * {name}" if side else length
                     for length, (name, side) in zip(result.dup_shape()[2:], fixed.items()))
    sharp = graph.add_temporary("sharp", "f32", [1, channels, height, width])
    graph.add_graph("model", model, [source.get_name(), result.get_name()], [planes, sharp])

    plain = pixels.astype("f32").apply("Resize", sizes=[height, width, 4], mode="cubic")
    graph.add_kernel(Gsched.Kernel.new_from_glsl("pack", PACK), [sharp, plain, graph.add_output("large", "u8", [height, width, 4])],
                     size=[width, height], params={"size": [width, height], "channels": channels})
    return graph, fixed


def upscale(model: Gsched.Graph, image: NDArray[np.uint8], side: int, progress: Callable[[float], object],
            cancellable: Gio.Cancellable | None = None) -> NDArray[np.uint8]:
    graph, fixed = build(model)
    tiles = {name: (length or side) - 2 * MARGIN for name, length in fixed.items()}
    if min(tiles.values()) < 1:
        raise ValueError(f"The model must take tiles of more than {2 * MARGIN} pixels")

    # A model of a fixed size needs a photograph of at least one tile.
    missing = [(0, max((length or 0) - given, 0)) for length, given in zip(fixed.values(), image.shape)]
    padded = np.pad(image, [*missing, (0, 0)], mode="edge")
    plan = Gsched.Context.new().compile(graph, photo=padded, tiles=tiles, tile_overlap=MARGIN)
    run = plan.submit(cancellable=cancellable)
    run.connect("progress", lambda _, fraction: progress(fraction))
    run.wait()
    large: NDArray[np.uint8] = run.get_output("large").to_numpy()
    return large[:len(large) * len(image) // len(padded), :large.shape[1] * image.shape[1] // padded.shape[1]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("model", "photo", "output"):
        parser.add_argument(name)
    parser.add_argument("--tile", type=int, default=224, choices=range(32, 4097), metavar="PIXELS", help="the side of a tile")
    arguments, cancellable = parser.parse_args(), Gio.Cancellable()
    try:
        image = np.asarray(Image.open(arguments.photo).convert("RGBA"))
        large = Image.fromarray(upscale(Gsched.Graph.new_from_onnx(arguments.model), image, arguments.tile,
                                        lambda done: print(f"\r{done:.0%}", end="", flush=True), cancellable))
        (large if (image[..., 3] < 255).any() else large.convert("RGB")).save(arguments.output)
        print()
    except KeyboardInterrupt:
        cancellable.cancel()
        sys.exit("\nCancelled; nothing was written.")
    except (GLib.Error, OSError, ValueError) as error:
        sys.exit(str(getattr(error, "message", error)))


if __name__ == "__main__":
    main()
