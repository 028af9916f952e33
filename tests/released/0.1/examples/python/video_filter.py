"""Inverts a video between an appsink and an appsrc. It submits from the streaming thread, with three frames in flight."""

import argparse
import collections
import sys

import gi
import numpy as np

gi.require_version("Gsched", "1")
gi.require_version("Gst", "1.0")
from gi.repository import GLib, Gsched, Gst  # noqa: E402

INVERT = """#version 450
layout (local_size_x = 64) in;
layout (binding = 0) buffer Frame { uint frame[]; };
layout (binding = 1) buffer Result { uint result[]; };

void main ()
{
  uint i = gl_GlobalInvocationID.x;

  if (i < result.length ())
    result[i] = frame[i] ^ 0xffffff;
}
"""

FRAMES_IN_FLIGHT = 3


class Filter:
    def __init__(self, sink: Gst.Element, source: Gst.Element) -> None:
        self.context = Gsched.Context.new()
        self.graph = Gsched.Graph()
        frame = self.graph.add_input("frame", "u8", ["pixels", 4])
        result = self.graph.add_output("result", "u8", ["pixels", 4])
        self.graph.add_kernel(Gsched.Kernel.new_from_glsl("invert", INVERT), [frame, result], size="pixels")
        self.plans: dict[int, Gsched.Plan] = {}
        self.flying: collections.deque[tuple[Gsched.Run, Gst.Sample]] = collections.deque()
        self.source = source
        sink.connect("new-sample", self.take_frame)
        sink.connect("eos", self.finish)

    def take_frame(self, sink: Gst.Element) -> Gst.FlowReturn:
        sample = sink.emit("pull-sample")
        buffer = sample.get_buffer()
        pixels = np.frombuffer(buffer.extract_dup(0, buffer.get_size()), np.uint8).reshape(-1, 4)
        try:
            if len(pixels) not in self.plans:
                self.plans[len(pixels)] = self.context.compile(self.graph, pixels=len(pixels))
            self.flying.append((self.plans[len(pixels)].submit(frame=pixels), sample))
        except GLib.Error as error:
            return self.fail(error)
        return self.give_frame() if len(self.flying) == FRAMES_IN_FLIGHT else Gst.FlowReturn.OK

    def give_frame(self) -> Gst.FlowReturn:
        run, sample = self.flying.popleft()
        try:
            with run.get_output("result") as result:
                buffer = Gst.Buffer.new_wrapped_bytes(result.read())
        except GLib.Error as error:
            return self.fail(error)
        buffer.pts, buffer.duration = sample.get_buffer().pts, sample.get_buffer().duration
        return self.source.emit("push-sample", Gst.Sample.new(buffer, sample.get_caps(), None, None))

    def fail(self, error: GLib.Error) -> Gst.FlowReturn:
        self.source.post_message(Gst.Message.new_error(self.source, error, ""))
        return Gst.FlowReturn.ERROR

    def finish(self, sink: Gst.Element) -> None:
        while self.flying:
            self.give_frame()
        self.source.emit("end-of-stream")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--source", default="videotestsrc num-buffers=300", help="the pipeline before the filter")
    parser.add_argument("--sink", default="videoconvert ! autovideosink", help="the pipeline after it")
    arguments = parser.parse_args()

    Gst.init(None)
    pipeline = Gst.parse_launch(f"{arguments.source} ! videoconvert ! video/x-raw,format=RGBA ! "
                                "appsink name=sink emit-signals=true sync=false async=false "
                                f"appsrc name=source format=time is-live=true block=true ! {arguments.sink}")
    Filter(pipeline.get_by_name("sink"), pipeline.get_by_name("source"))

    loop, failures = GLib.MainLoop(), []
    bus = pipeline.get_bus()
    bus.add_signal_watch()
    bus.connect("message::error", lambda _, message: failures.append(message.parse_error()[0].message))
    bus.connect("message::error", lambda *_: loop.quit())
    bus.connect("message::eos", lambda *_: loop.quit())
    pipeline.set_state(Gst.State.PLAYING)
    try:
        loop.run()
    finally:
        pipeline.set_state(Gst.State.NULL)
    sys.exit(failures[0] if failures else 0)


if __name__ == "__main__":
    main()
