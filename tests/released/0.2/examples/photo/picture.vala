/* Reads and writes picture files, on threads, since a large one would hold the window for a second.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

class Photo.Picture : Object {
    public File file { get; private set; }
    public Gsched.Buffer pixels { get; private set; }

    string? colour_profile;

    delegate void Work () throws Error;

    static async void in_thread (owned Work work) throws Error {
        Error? failure = null;

        new Thread<void> ("picture", () => {
            try {
                work ();
            } catch (Error error) {
                failure = error;
            }
            Idle.add (in_thread.callback);
        });
        yield;
        if (failure != null)
            throw failure;
    }

    /* The picture is turned as its EXIF data says. gsched takes the pixbuf's rows as they lie. */
    public async Picture.load (Gsched.Context context, File file, Cancellable cancellable) throws Error {
        Gdk.Pixbuf? picture = null;
        yield in_thread (() => {
            picture = new Gdk.Pixbuf.from_stream (file.read (cancellable), cancellable);
            colour_profile = picture.get_option ("icc-profile");
            picture = picture.apply_embedded_orientation ();

            var bytes = picture.read_pixel_bytes ();
            var memory = new Gsched.Buffer.from_bytes (context, "u8", { (int64) bytes.get_size () }, bytes);
            pixels = memory.view_rows ("u8", { picture.height, picture.width, picture.n_channels }, 0, picture.rowstride);
        });
        cancellable.set_error_if_cancelled ();
        this.file = file;
    }

    /* Throws unless a copy may be saved there. A link to the original is the original. */
    public void check_target (File target) throws Error {
        if (identify (target) == identify (file))
            throw new IOError.EXISTS (_("The original is never replaced. Choose another name."));
        if (!/\.(png|jpe?g)$/i.match (target.get_basename ()))
            throw new IOError.INVALID_FILENAME (_("The name must end with .png or .jpg"));
    }

    static string identify (File file) {
        try {
            var info = file.query_info (FileAttribute.ID_FILE, FileQueryInfoFlags.NONE);
            return info.get_attribute_string (FileAttribute.ID_FILE) ?? file.get_uri ();
        } catch (Error error) {
            return file.get_uri ();
        }
    }

    /* The file is touched only once the copy is encoded, so cancelling leaves nothing behind. */
    public async void save_copy (Gsched.Buffer rgba, File target, Cancellable cancellable) throws Error {
        yield in_thread (() => {
            int height = (int) rgba.get_shape ()[0], width = (int) rgba.get_shape ()[1];
            var copy = new Gdk.Pixbuf.from_bytes (rgba.read (cancellable), Gdk.Colorspace.RGB, true, 8, width, height, 4 * width);
            var encoded = new MemoryOutputStream.resizable ();
            string? profile_key = colour_profile != null ? "icc-profile" : null;

            if (target.get_basename ().down ().has_suffix (".png"))
                copy.save_to_stream (encoded, "png", cancellable, profile_key, colour_profile);
            else
                on_white (copy).save_to_stream (encoded, "jpeg", cancellable, "quality", "95", profile_key, colour_profile);
            encoded.close ();
            cancellable.set_error_if_cancelled ();
            target.replace_contents (encoded.steal_as_bytes ().get_data (), null, false, FileCreateFlags.NONE, null);
        });
    }

    /* JPEG has no transparency. */
    static Gdk.Pixbuf on_white (Gdk.Pixbuf picture) {
        var opaque = new Gdk.Pixbuf (Gdk.Colorspace.RGB, false, 8, picture.width, picture.height);
        opaque.fill (uint32.MAX);
        picture.composite (opaque, 0, 0, picture.width, picture.height, 0, 0, 1, 1, Gdk.InterpType.NEAREST, 255);
        return opaque;
    }
}
