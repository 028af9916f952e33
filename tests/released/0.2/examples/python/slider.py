"""Shows a picture through exposure.comp, with a slider. Usage: slider.py PICTURE"""

import sys

import gi

gi.require_versions({"Gdk": "4.0", "Gsched": "1", "GschedGtk": "1", "Gtk": "4.0"})
from gi.repository import Gdk, GObject, Gsched, GschedGtk, Gtk  # noqa: E402


def activate(app: Gtk.Application) -> None:
    exposure = Gsched.Filter.new_from_file(None, "exposure.comp")
    exposure.set_source(GschedGtk.buffer_from_texture(exposure.get_context(), Gdk.Texture.new_from_filename(sys.argv[1])))

    stops = Gtk.Adjustment(lower=-3, upper=3, step_increment=0.1)
    stops.bind_property("value", exposure.get_parameter("stops"), "value", GObject.BindingFlags.DEFAULT)

    box = Gtk.Box(orientation=Gtk.Orientation.VERTICAL)
    box.append(Gtk.Picture(paintable=GschedGtk.Paintable.new(exposure), vexpand=True))
    box.append(Gtk.Scale(adjustment=stops))
    Gtk.ApplicationWindow(application=app, title="Exposure", child=box, default_width=640, default_height=480).present()


app = Gtk.Application()
app.connect("activate", activate)
app.run()
