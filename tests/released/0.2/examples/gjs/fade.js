// Fades a video in with exposure.comp, in a GStreamer pipeline. Run it with: gjs -m fade.js [SINK]

import Gst from 'gi://Gst?version=1.0';
import GstController from 'gi://GstController?version=1.0';

Gst.init(null);

const pipeline = Gst.parse_launch(`
    videotestsrc num-buffers=60 ! video/x-raw,format=RGBA,width=320,height=240,framerate=30/1 !
    gschedfilter name=exposure location=exposure.comp ! videoconvert ! ${ARGV[0] ?? 'autovideosink'}`);

// Each of the shader's parameters is a child of the element. Its value can be set, or follow a curve.
const stops = pipeline.get_by_name('exposure').get_child_by_name('stops');
const curve = new GstController.InterpolationControlSource({mode: GstController.InterpolationMode.LINEAR});
curve.set(0, -8);
curve.set(Gst.SECOND, 0);
stops.add_control_binding(GstController.DirectControlBinding.new_absolute(stops, 'value', curve));

pipeline.set_state(Gst.State.PLAYING);
const message = pipeline.get_bus().timed_pop_filtered(60 * Gst.SECOND, Gst.MessageType.EOS | Gst.MessageType.ERROR);
pipeline.set_state(Gst.State.NULL);
if (message?.type === Gst.MessageType.ERROR)
    throw message.parse_error()[0];
