/* A picture, and a slider for each parameter of the filter.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

class Photo.Window : Gtk.ApplicationWindow {
    public Renderer renderer { get; construct; }

    public Window (Gtk.Application application, File filter) {
        Object (application: application, renderer: new Renderer (filter), title: "Glow", default_width: 960, default_height: 560);
    }

    construct {
        var open = new Gtk.Button.with_mnemonic ("_Open…");
        open.clicked.connect (choose_picture);
        var header = new Gtk.HeaderBar ();
        header.pack_start (open);
        set_titlebar (header);

        var picture = new Gtk.Picture () { hexpand = true, alternative_text = "The filtered picture" };
        renderer.bind_property ("texture", picture, "paintable");

        var panel = new Gtk.Box (Gtk.Orientation.VERTICAL, 6) {
            width_request = 220, margin_top = 18, margin_bottom = 18, margin_start = 18, margin_end = 18
        };
        add_slider (panel, "_Glow", "glow", 0.9, 2, 0.05);
        add_slider (panel, "_Radius", "radius", 12, 48, 1);
        add_slider (panel, "_Threshold", "threshold", 0.55, 1, 0.05);
        add_slider (panel, "_Ink", "ink", 0.6, 1, 0.05);

        var status = new Gtk.Label (null) { wrap = true, max_width_chars = 24, vexpand = true, xalign = 0, yalign = 1 };
        status.add_css_class ("dim-label");
        renderer.bind_property ("status", status, "label", BindingFlags.SYNC_CREATE);
        panel.append (status);

        var content = new Gtk.Box (Gtk.Orientation.HORIZONTAL, 0);
        content.append (picture);
        content.append (panel);
        child = content;
    }

    void add_slider (Gtk.Box panel, string label, string parameter, double start, double most, double step) {
        var slider = new Gtk.Scale.with_range (Gtk.Orientation.HORIZONTAL, 0, most, step) {
            draw_value = true, value_pos = Gtk.PositionType.RIGHT, margin_bottom = 12
        };
        slider.value_changed.connect (() => renderer.change (parameter, step < 1 ? slider.get_value () : (int) slider.get_value ()));
        slider.set_value (start);
        panel.append (new Gtk.Label.with_mnemonic (label) { xalign = 0, mnemonic_widget = slider });
        panel.append (slider);
        if (focus_widget == null)
            focus_widget = slider;
    }

    Gtk.FileChooserNative? chooser;

    void choose_picture () {
        var pictures = new Gtk.FileFilter () { name = "Pictures" };
        pictures.add_pixbuf_formats ();
        chooser = new Gtk.FileChooserNative ("Open a Picture", this, Gtk.FileChooserAction.OPEN, null, null) { modal = true };
        chooser.add_filter (pictures);
        chooser.response.connect (response => {
            if (response == Gtk.ResponseType.ACCEPT)
                renderer.open.begin (chooser.get_file ());
        });
        chooser.show ();
    }
}
