/* Ties a picture, the chosen filter and the widgets of window.ui together.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

[GtkTemplate (ui = "/org/gsched/Photo/window.ui")]
class Photo.Window : Adw.ApplicationWindow {
    [GtkChild] unowned Adw.ToastOverlay toasts;
    [GtkChild] unowned Gtk.Spinner busy;
    [GtkChild] unowned Gtk.Stack pages;
    [GtkChild] unowned Viewer viewer;
    [GtkChild] unowned Adw.ComboRow chooser;
    [GtkChild] unowned Gtk.ListBox sliders;
    [GtkChild] unowned Gtk.ProgressBar progress;

    public Gsched.Context context { get; construct; }
    /* Whether the original is shown in place of the result. */
    public bool comparing { get; set; }
    public bool exporting { get; private set; }

    ListStore effects = new ListStore (typeof (Effect));
    Picture? picture;
    Gsched.Filter original;
    Gsched.Filter filter;
    Cancellable opening = new Cancellable ();
    Cancellable choosing = new Cancellable ();
    Cancellable saving = new Cancellable ();
    Binding? busy_binding;
    Adw.Toast? error_toast;

    static construct {
        typeof (Viewer).ensure ();
        install_action ("win.open", null, widget => ((Window) widget).ask_for_picture.begin ());
        install_action ("win.add-filter", null, widget => ((Window) widget).ask_for_filter.begin ());
        install_action ("win.export", null, widget => ((Window) widget).export.begin ());
        install_action ("win.cancel", null, widget => ((Window) widget).saving.cancel ());
        install_action ("win.reset", null, widget => ((Window) widget).reset ());
        install_action ("win.zoom-in", null, widget => ((Window) widget).viewer.zoom_by_steps (1));
        install_action ("win.zoom-out", null, widget => ((Window) widget).viewer.zoom_by_steps (-1));
        install_action ("win.zoom-to-fit", null, widget => ((Window) widget).viewer.fit ());
        install_action ("win.zoom-to-full", null, widget => ((Window) widget).viewer.zoom_to_full ());
        install_action ("win.show-details", "s", (widget, name, text) => ((Window) widget).show_details ((string) text));
        install_property_action ("win.compare", "comparing");
    }

    public Window (Gtk.Application application, Gsched.Context context) {
        Object (application: application, context: context);
    }

    construct {
        filter = original = new Gsched.Filter (context);
        effects.append (new Effect (_("Glow"), File.new_for_uri ("resource:///org/gsched/Photo/glow/glow.json")));
        effects.append (new Effect (_("Adjust"), File.new_for_uri ("resource:///org/gsched/Photo/adjust/adjust.json")));
        chooser.expression = new Gtk.PropertyExpression (typeof (Effect), null, "name");
        chooser.notify["selected-item"].connect (() => choose.begin ());
        chooser.model = effects;

        var drops = new Gtk.DropTarget (typeof (File), Gdk.DragAction.COPY);
        drops.on_drop.connect (on_drop);
        toasts.add_controller (drops);

        notify["comparing"].connect (update);
        notify["exporting"].connect (update);
        update ();
    }

    void update () {
        var shown = comparing ? original : filter;
        give_picture (filter);
        give_picture (shown);
        viewer.paintable.filter = shown;
        action_set_enabled ("win.export", picture != null && !exporting);
    }

    /* Setting a source renders it, even if it is the same. */
    void give_picture (Gsched.Filter taker) {
        if (picture != null && taker.source != picture.pixels)
            taker.source = picture.pixels;
    }

    public async void open (File file) {
        opening.cancel ();
        var cancellable = opening = new Cancellable ();
        pages.visible_child_name = "opening";
        report_filter_error ();
        try {
            picture = yield new Picture.load (context, file, cancellable);
            title = Filename.display_name (file.get_basename ());
            filter.source = original.source = null;
            viewer.fit ();
            update ();
        } catch (Error error) {
            error.message = _("Cannot open “%s”: %s").printf (Filename.display_name (file.get_basename ()), error.message);
            report (error);
        }
        if (!cancellable.is_cancelled ())
            pages.visible_child_name = picture != null ? "picture" : "empty";
    }

    public void add_filter (File file) {
        uint place = 0;
        while (place < effects.get_n_items () && !((Effect) effects.get_item (place)).file.equal (file))
            place++;
        if (place == effects.get_n_items ()) {
            var effect = new Effect (Filename.display_name (file.get_basename ()), file);
            effect.maybe_mended.connect (retry);
            effects.append (effect);
        }
        if (chooser.selected == place)
            choose.begin ();
        chooser.selected = place;
    }

    void retry (Effect effect) {
        if (effect == chooser.selected_item)
            choose.begin ();
    }

    async void choose () {
        choosing.cancel ();
        choosing = new Cancellable ();
        try {
            use (yield ((Effect) chooser.selected_item).load (context, choosing));
        } catch (IOError.CANCELLED error) {
        } catch (Error error) {
            use (original);
            report (error);
        }
    }

    void use (Gsched.Filter chosen) {
        /* A filter without a source renders nothing, and lets go of its frames. */
        filter.source = null;
        filter.notify["error"].disconnect (report_filter_error);
        busy_binding?.unbind ();

        filter = chosen;
        busy_binding = filter.bind_property ("busy", busy, "spinning", BindingFlags.SYNC_CREATE);
        filter.notify["error"].connect (report_filter_error);
        report_filter_error ();
        sliders.bind_model (filter.parameters, parameter => new Slider ((Gsched.Parameter) parameter));
        comparing = false;
        update ();
    }

    void reset () {
        for (uint i = 0; i < filter.parameters.get_n_items (); i++)
            ((Gsched.Parameter) filter.parameters.get_item (i)).reset ();
    }

    async void export () {
        var name = /\.[^.]*$/.split (title)[0];
        var target = yield ask (_("Export"), Gtk.FileChooserAction.SAVE, picture_files (), _("%s (filtered).jpg").printf (name));
        if (target == null)
            return;

        /* Another picture or filter may be chosen before the export ends. */
        var exported = picture;
        var binding = filter.bind_property ("export-progress", progress, "fraction");
        progress.fraction = 0;
        saving = new Cancellable ();
        exporting = true;
        try {
            exported.check_target (target);
            yield exported.save_copy (yield filter.export_async (saving), target, saving);
            report (null);
            toasts.add_toast (new Adw.Toast (Markup.printf_escaped (_("Exported “%s”"), Filename.display_name (target.get_basename ()))));
        } catch (Error error) {
            report (error);
        }
        binding.unbind ();
        exporting = false;
    }

    /* A window stays until its export has ended, so that no file is left half written. */
    protected override bool close_request () {
        if (!exporting)
            return base.close_request ();
        notify["exporting"].connect (() => close ());
        saving.cancel ();
        return true;
    }

    void report_filter_error () {
        report (filter.get_error ());
    }

    /* Only the newest error is shown, so saving a mended shader takes its toast away. */
    void report (Error? error) {
        if (error is IOError.CANCELLED)
            return;
        error_toast?.dismiss ();
        error_toast = null;
        if (error == null)
            return;

        error_toast = new Adw.Toast (Markup.escape_text (error.message, error.message.index_of_char ('\n'))) {
            timeout = 0, button_label = _("_Details"), action_name = "win.show-details", action_target = error.message
        };
        error_toast.dismissed.connect (() => error_toast = null);
        toasts.add_toast (error_toast);
    }

    void show_details (string text) {
        var dialog = new Adw.MessageDialog (this, _("Error"), text);
        dialog.add_response ("close", _("_Close"));
        dialog.present ();
    }

    bool on_drop (Value value, double x, double y) {
        var file = (File) value;
        if (/\.(comp|glsl|json|onnx|spv)$/i.match (file.get_basename ()))
            add_filter (file);
        else
            open.begin (file);
        return true;
    }

    async void ask_for_picture () {
        var file = yield ask (_("Open a Picture"), Gtk.FileChooserAction.OPEN, picture_files ());
        if (file != null)
            yield open (file);
    }

    async void ask_for_filter () {
        var filters = new Gtk.FileFilter () { name = _("Shaders, graph files and models") };
        foreach (var suffix in new string[] { "comp", "glsl", "json", "onnx", "spv" })
            filters.add_suffix (suffix);
        var file = yield ask (_("Add a Filter"), Gtk.FileChooserAction.OPEN, filters);
        if (file != null)
            add_filter (file);
    }

    static Gtk.FileFilter picture_files () {
        var pictures = new Gtk.FileFilter () { name = _("Pictures") };
        pictures.add_pixbuf_formats ();
        return pictures;
    }

    async File? ask (string question, Gtk.FileChooserAction action, Gtk.FileFilter files, string? name = null) {
        var dialog = new Gtk.FileChooserNative (question, this, action, null, null) { modal = true };
        File? answer = null;

        dialog.add_filter (files);
        if (name != null)
            dialog.set_current_name (name);
        dialog.response.connect ((self, response) => {
            if (response == Gtk.ResponseType.ACCEPT)
                answer = ((Gtk.FileChooser) self).get_file ();
            ask.callback ();
        });
        dialog.show ();
        yield;
        return answer;
    }
}
