/* Shows a picture through exposure.comp, with a slider. Build it with: valac --pkg gsched-gtk-1 slider.vala */

int main (string[] args) {
    var app = new Gtk.Application (null, ApplicationFlags.NON_UNIQUE);
    app.activate.connect (() => {
        try {
            var exposure = new Gsched.Filter.from_file (null, File.new_for_path ("exposure.comp"));
            exposure.source = GschedGtk.buffer_from_texture (exposure.get_context (), Gdk.Texture.from_filename (args[1]));

            var stops = new Gtk.Adjustment (0, -3, 3, 0.1, 1, 0);
            stops.bind_property ("value", exposure.get_parameter ("stops"), "value");

            var box = new Gtk.Box (Gtk.Orientation.VERTICAL, 0);
            box.append (new Gtk.Picture.for_paintable (new GschedGtk.Paintable (exposure)) { vexpand = true });
            box.append (new Gtk.Scale (Gtk.Orientation.HORIZONTAL, stops));
            new Gtk.ApplicationWindow (app) { title = "Exposure", child = box, default_width = 640, default_height = 480 }.present ();
        } catch (Error error) {
            printerr ("%s\n", error.message);
        }
    });
    return app.run ();
}
