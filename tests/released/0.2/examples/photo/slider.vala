/* A row that sets one parameter, with a slider and a number.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

class Photo.Slider : Gtk.ListBoxRow {
    public Gsched.Parameter parameter { get; construct; }

    public Slider (Gsched.Parameter parameter) {
        Object (parameter: parameter, activatable: false, focusable: false);
        parameter.bind_property ("description", this, "tooltip-text", BindingFlags.SYNC_CREATE);

        /* A reload keeps the parameter, and may describe it anew. */
        foreach (var name in new string[] { "label", "minimum", "maximum", "default-value", "integer" })
            parameter.notify[name].connect (build);
        build ();
    }

    void build () {
        /* A lone shader states no range. Its slider then has a small one, and any other number can be typed. */
        double reach = double.max (parameter.integer ? 10 : 1, 2 * parameter.default_value.abs ());
        double lower = parameter.minimum > -double.MAX ? parameter.minimum : double.min (0, parameter.maximum) - reach;
        double upper = parameter.maximum < double.MAX ? parameter.maximum : double.max (0, parameter.minimum) + reach;
        int digits = parameter.integer ? 0 : (int) (2 - Math.floor (Math.log10 (upper - lower))).clamp (0, 6);
        double step = Math.pow (10, -digits);

        var scale = new Gtk.Scale (Gtk.Orientation.HORIZONTAL, bind (lower, upper, step)) { round_digits = digits };
        scale.add_mark (parameter.default_value, Gtk.PositionType.BOTTOM, null);
        var number = new Gtk.SpinButton (bind (parameter.minimum, parameter.maximum, step), 1, digits) {
            width_chars = 5, max_width_chars = 5
        };
        scale.update_property (Gtk.AccessibleProperty.LABEL, parameter.label);
        number.update_property (Gtk.AccessibleProperty.LABEL, parameter.label);

        var grid = new Gtk.Grid () { margin_top = 8, margin_start = 12, margin_end = 12 };
        grid.attach (new Gtk.Label (parameter.label) { xalign = 0, hexpand = true, ellipsize = Pango.EllipsizeMode.END }, 0, 0);
        grid.attach (number, 1, 0);
        grid.attach (scale, 0, 1, 2);
        child = grid;
    }

    Gtk.Adjustment bind (double lower, double upper, double step) {
        var adjustment = new Gtk.Adjustment (0, lower, upper, step, 10 * step, 0);
        parameter.bind_property ("value", adjustment, "value", BindingFlags.BIDIRECTIONAL | BindingFlags.SYNC_CREATE);
        return adjustment;
    }
}
