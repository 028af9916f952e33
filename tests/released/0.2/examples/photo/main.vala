/* A photo app on Gsched.Filter and GschedGtk.Paintable. Usage: gsched-photo [--filter FILE]... [PICTURE]...
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

[CCode (cname = "GETTEXT_PACKAGE")]
extern const string GETTEXT_PACKAGE;
[CCode (cname = "LOCALE_DIR")]
extern const string LOCALE_DIR;

class Photo.App : Adw.Application {
    [CCode (array_length = false, array_null_terminated = true)]
    string[]? filter_paths;

    App () {
        /* Each command line may name other filters, so each gets a process. */
        Object (application_id: "org.gsched.Photo", flags: ApplicationFlags.HANDLES_OPEN | ApplicationFlags.NON_UNIQUE);

        add_main_option_entries ({
            { "filter", 'f', 0, OptionArg.FILENAME_ARRAY, ref filter_paths, N_("Add a shader, a graph file or a model"), N_("FILE") },
            { null }
        });
        set_option_context_parameter_string (_("[PICTURE…]"));

        set_accels_for_action ("win.open", { "<Control>o" });
        set_accels_for_action ("win.add-filter", { "<Control><Shift>o" });
        set_accels_for_action ("win.export", { "<Control>e", "<Control>s" });
        set_accels_for_action ("win.cancel", { "<Control>period" });
        set_accels_for_action ("win.compare", { "<Control>b" });
        set_accels_for_action ("win.reset", { "<Control>r" });
        set_accels_for_action ("win.zoom-in", { "<Control>plus", "<Control>equal" });
        set_accels_for_action ("win.zoom-out", { "<Control>minus" });
        set_accels_for_action ("win.zoom-to-fit", { "<Control>0" });
        set_accels_for_action ("win.zoom-to-full", { "<Control>1" });
        set_accels_for_action ("window.close", { "<Control>w", "<Control>q" });
    }

    async void add_photo_window (File? picture) {
        hold ();
        try {
            var window = new Window (this, yield Gsched.Context.new_async (null));
            foreach (var path in filter_paths)
                window.add_filter (File.new_for_commandline_arg (path));
            if (picture != null)
                window.open.begin (picture);
            window.present ();
        } catch (Error error) {
            printerr ("%s\n", error.message);
        }
        release ();
    }

    protected override void activate () {
        add_photo_window.begin (null);
    }

    protected override void open (File[] files, string hint) {
        foreach (var file in files)
            add_photo_window.begin (file);
    }

    static int main (string[] args) {
        Intl.setlocale ();
        Intl.bindtextdomain (GETTEXT_PACKAGE, LOCALE_DIR);
        Intl.bind_textdomain_codeset (GETTEXT_PACKAGE, "UTF-8");
        Intl.textdomain (GETTEXT_PACKAGE);
        return new App ().run (args);
    }
}
