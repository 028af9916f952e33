/* Draws a paintable fitted or zoomed, and lets it be panned. The paintable learns from that how sharp to render.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

class Photo.Viewer : Gtk.Widget {
    const double MOST_ZOOM = 16;
    const double ZOOM_STEP = 1.25;
    const double PAN_STEP = 48;

    public GschedGtk.Paintable paintable { get; default = new GschedGtk.Paintable (null); }

    /* The width that the picture is drawn at, or 0 to fit. So an upscaled picture lies exactly over its original. */
    double zoomed_width;
    /* The point of the picture that is in the middle of the widget, from 0 to 1. */
    double centre_x = 0.5;
    double centre_y = 0.5;
    /* From the middle of the widget. */
    double pointer_x;
    double pointer_y;
    /* From the start of a drag. */
    double dragged_x;
    double dragged_y;

    construct {
        overflow = Gtk.Overflow.HIDDEN;
        focusable = true;
        paintable.invalidate_contents.connect (queue_draw);
        paintable.invalidate_size.connect (queue_draw);
        add_pointer_controllers ();

        var keys = new Gtk.EventControllerKey ();
        keys.key_pressed.connect (key => {
            int x = (int) (key == Gdk.Key.Right) - (int) (key == Gdk.Key.Left);
            int y = (int) (key == Gdk.Key.Down) - (int) (key == Gdk.Key.Up);
            pan (x * PAN_STEP, y * PAN_STEP);
            return x != 0 || y != 0;
        });
        add_controller (keys);
    }

    void add_pointer_controllers () {
        var motion = new Gtk.EventControllerMotion ();
        motion.motion.connect ((x, y) => {
            pointer_x = x - get_width () / 2.0;
            pointer_y = y - get_height () / 2.0;
        });
        add_controller (motion);

        var wheel = new Gtk.EventControllerScroll (Gtk.EventControllerScrollFlags.VERTICAL);
        wheel.scroll.connect ((controller, x, y) => {
            zoom_by_steps (controller.get_unit () == Gdk.ScrollUnit.WHEEL ? -y : -y / PAN_STEP, pointer_x, pointer_y);
            return true;
        });
        add_controller (wheel);

        var drag = new Gtk.GestureDrag ();
        drag.drag_begin.connect (() => {
            dragged_x = dragged_y = 0;
            grab_focus ();
        });
        drag.drag_update.connect ((x, y) => {
            pan (dragged_x - x, dragged_y - y);
            dragged_x = x;
            dragged_y = y;
        });
        add_controller (drag);
    }

    public void fit () {
        zoomed_width = 0;
        queue_draw ();
    }

    public void zoom_to_full () {
        zoom (full_width () / drawn_width (), 0, 0);
    }

    public void zoom_by_steps (double steps, double x = 0, double y = 0) {
        zoom (Math.pow (ZOOM_STEP, steps), x, y);
    }

    /* With a pixel of the picture for each of the screen. */
    double full_width () {
        return (double) paintable.get_intrinsic_width () / scale_factor;
    }

    double fitted_width () {
        return double.min (get_width (), get_height () * paintable.get_intrinsic_aspect_ratio ());
    }

    double drawn_width () {
        return zoomed_width > 0 ? zoomed_width : fitted_width ();
    }

    double drawn_height () {
        return drawn_width () / paintable.get_intrinsic_aspect_ratio ();
    }

    /* The point at x and y from the middle stays where it is. */
    void zoom (double factor, double x, double y) {
        double before = drawn_width (), fitted = fitted_width ();
        if (fitted == 0)
            return;

        double after = (before * factor).clamp (double.min (fitted, full_width ()), double.max (fitted, MOST_ZOOM * full_width ()));
        zoomed_width = after != fitted ? after : 0;
        pan (x * (after / before - 1), y * (after / before - 1));
    }

    void pan (double x, double y) {
        if (fitted_width () == 0)
            return;
        centre_x = confine (centre_x + x / drawn_width (), get_width () / drawn_width ());
        centre_y = confine (centre_y + y / drawn_height (), get_height () / drawn_height ());
        queue_draw ();
    }

    /* Centres a picture that is all visible, and keeps the edges of another from coming into the widget. */
    static double confine (double centre, double visible) {
        return visible < 1 ? centre.clamp (visible / 2, 1 - visible / 2) : 0.5;
    }

    protected override void snapshot (Gtk.Snapshot snapshot) {
        if (fitted_width () == 0)
            return;

        double width = drawn_width (), height = drawn_height ();
        centre_x = confine (centre_x, get_width () / width);
        centre_y = confine (centre_y, get_height () / height);
        snapshot.translate ({ (int) (get_width () / 2.0 - centre_x * width), (int) (get_height () / 2.0 - centre_y * height) });
        paintable.snapshot (snapshot, width, height);
    }
}
