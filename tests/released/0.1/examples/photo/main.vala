/* A photo app whose filter follows its sliders live. Usage: gsched-photo [--filter FILE] [PICTURE]
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

string? filter_path;

/* The one on the command line, or else the installed example. */
File find_filter () {
    if (filter_path != null)
        return File.new_for_commandline_arg (filter_path);
    foreach (var folder in Environment.get_system_data_dirs ()) {
        var file = File.new_build_filename (folder, "gsched-1/examples/glow/glow.json");
        if (file.query_exists ())
            return file;
    }
    return File.new_for_path ("data/examples/glow/glow.json");
}

int main (string[] args) {
    var application = new Gtk.Application (null, ApplicationFlags.HANDLES_OPEN | ApplicationFlags.NON_UNIQUE);
    OptionEntry[] options = { { "filter", 0, 0, OptionArg.FILENAME, ref filter_path, "The graph file of the filter", "FILE" }, { null } };

    application.add_main_option_entries (options);
    application.set_option_context_parameter_string ("[PICTURE]");
    application.set_accels_for_action ("window.close", { "<Control>w" });
    application.activate.connect (() => new Photo.Window (application, find_filter ()).present ());
    application.open.connect ((files, hint) => {
        foreach (var file in files) {
            var window = new Photo.Window (application, find_filter ());
            window.renderer.open.begin (file);
            window.present ();
        }
    });
    return application.run (args);
}
