/* Puts a picture through a chain of shaders, graph files and models, at full size and with no window.
 *
 * Build it with: valac --pkg gsched-gtk-1 export.vala
 * Run it with: ./export PICTURE RESULT.png exposure.comp stops=1 upscale.onnx
 */

/* Each word is a filter's file, or NAME=VALUE for a parameter of the filter before it. */
Gsched.Filter load_chain (Gsched.Context context, string[] words) throws Error {
    Gsched.Filter[] parts = {};
    foreach (var word in words) {
        var setting = word.split ("=", 2);
        if (setting.length == 2 && parts.length > 0) {
            parts[parts.length - 1].set_param (setting[0], double.parse (setting[1]));
        } else {
            parts += new Gsched.Filter.from_file (context, File.new_for_path (word)) { precision = Gsched.Precision.HALF };
        }
    }
    return new Gsched.Filter.chain (parts);
}

async void export (string picture, string target, owned string[] words) throws Error {
    var context = yield Gsched.Context.new_async (null);
    var filter = load_chain (context, words);

    filter.source = GschedGtk.buffer_from_texture (context, Gdk.Texture.from_filename (picture));
    filter.notify["export-progress"].connect (() => print ("%.0f%%\n", 100 * filter.export_progress));
    var result = yield filter.export_async ();

    var texture = yield GschedGtk.texture_from_buffer_async (result);
    if (!texture.save_to_png (target)) {
        throw new IOError.FAILED ("Could not write %s", target);
    }
}

int main (string[] args) {
    Intl.setlocale (LocaleCategory.CTYPE, "");
    if (args.length < 4) {
        printerr ("Usage: %s PICTURE RESULT.png FILTER [NAME=VALUE]...\n", args[0]);
        return 2;
    }

    var loop = new MainLoop ();
    var status = 0;
    export.begin (args[1], args[2], args[3:args.length], (source, result) => {
        try {
            export.end (result);
        } catch (Error error) {
            printerr ("%s\n", error.message);
            status = 1;
        }
        loop.quit ();
    });
    loop.run ();
    return status;
}
