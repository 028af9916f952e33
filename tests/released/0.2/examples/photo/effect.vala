/* An entry in the list of filters. It is loaded when it is first chosen.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

class Photo.Effect : Object {
    public string name { get; construct; }
    public File file { get; construct; }

    /* It has not loaded yet, and a file in its folder has been saved. */
    public signal void maybe_mended ();

    Gsched.Filter? filter;
    FileMonitor? monitor;

    public Effect (string name, File file) {
        Object (name: name, file: file);
    }

    public async Gsched.Filter load (Gsched.Context context, Cancellable cancellable) throws Error {
        if (filter == null) {
            watch_folder ();
            filter = yield Gsched.Filter.new_from_file_async (context, file, cancellable);
            filter.watch = file.is_native ();
            monitor = null;
        }
        return filter;
    }

    /* Until it has loaded there is no filter to watch its files. */
    void watch_folder () {
        if (monitor != null || !file.is_native () || !file.has_parent (null))
            return;
        try {
            monitor = file.get_parent ().monitor_directory (FileMonitorFlags.NONE);
            monitor.changed.connect (on_change);
        } catch (Error error) {
            debug ("%s", error.message);
        }
    }

    void on_change (File changed, File? other, FileMonitorEvent event) {
        if (event == FileMonitorEvent.CHANGES_DONE_HINT)
            maybe_mended ();
    }
}
