/* An entry in the list of filters. It is loaded when it is first chosen.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

class Photo.Effect : Object {
    public string name { get; construct; }
    public File file { get; construct; }

    Gsched.Filter? filter;

    public Effect (string name, File file) {
        Object (name: name, file: file);
    }

    public async Gsched.Filter load (Gsched.Context context, Cancellable cancellable) throws Error {
        if (filter == null) {
            filter = yield Gsched.Filter.new_from_file_async (context, file, cancellable);
            filter.watch = file.is_native ();
        }
        return filter;
    }
}
