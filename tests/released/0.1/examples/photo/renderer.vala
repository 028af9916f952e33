/* Keeps a filtered picture up to date with its settings. It knows nothing of widgets.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

class Photo.Renderer : Object {
    /* The newest frame, or null before the first. */
    public Gdk.Texture? texture { get; private set; }
    public string status { get; private set; default = "Open a picture"; }

    File filter;
    Gsched.Context? context;
    Gsched.Plan? plan;
    HashTable<string, double?> settings = new HashTable<string, double?> (str_hash, str_equal);
    Cancellable opening = new Cancellable ();
    bool is_rendering;
    bool is_stale;
    uint n_dropped;

    public Renderer (File filter) {
        this.filter = filter;
    }

    /* The picture is bound to the plan once, so after the first run it stays on the device. */
    public async void open (File file) {
        opening.cancel ();
        var cancellable = opening = new Cancellable ();
        status = "Opening %s".printf (Filename.display_name (file.get_basename ()));
        try {
            var picture = yield load (file, cancellable);
            var graph = yield Gsched.Graph.new_from_file_async (filter, cancellable);
            if (context == null)
                context = new Gsched.Context ();

            var options = new Gsched.PlanOptions ();
            int64[] shape = { picture.height, picture.width, 4 };
            options.set_input ("photo", new Gsched.Buffer.from_bytes (context, "u8", shape, picture.read_pixel_bytes ()));
            plan = yield context.compile_async (graph, options, cancellable);
            render.begin ();
        } catch (IOError.CANCELLED error) {
        } catch (Error error) {
            status = error.message;
        }
    }

    public void change (string name, double value) {
        settings[name] = value;
        if (plan != null)
            render.begin ();
    }

    /* One run is under way at a time. Settings that are superseded while it is never get one. */
    async void render () {
        if (is_stale)
            n_dropped++;
        is_stale = true;
        if (is_rendering)
            return;

        is_rendering = true;
        while (is_stale) {
            is_stale = false;
            try {
                yield draw ();
            } catch (Error error) {
                status = error.message;
            }
        }
        is_rendering = false;
    }

    async void draw () throws Error {
        var timer = new Timer ();
        var options = new Gsched.RunOptions ();
        foreach (var name in settings.get_keys ())
            options.set_param (name, (double) settings[name]);

        var result = plan.submit_full (options).get_output ("result");
        var pixels = yield result.read_async ();
        int height = (int) result.get_shape ()[0], width = (int) result.get_shape ()[1];

        texture = new Gdk.MemoryTexture (width, height, Gdk.MemoryFormat.R8G8B8A8, pixels, 4 * width);
        status = "%d × %d in %.0f ms\n%u superseded".printf (width, height, timer.elapsed () * 1000, n_dropped);
    }

    /* Decoding and turning a large picture would hold the window, so a thread does it. */
    static async Gdk.Pixbuf load (File file, Cancellable cancellable) throws Error {
        Gdk.Pixbuf? picture = null;
        Error? failure = null;

        new Thread<void> ("load", () => {
            try {
                picture = new Gdk.Pixbuf.from_stream (file.read (cancellable), cancellable)
                    .apply_embedded_orientation ().add_alpha (false, 0, 0, 0);
            } catch (Error error) {
                failure = error;
            }
            Idle.add (load.callback);
        });
        yield;
        if (failure != null)
            throw failure;
        return picture;
    }
}
