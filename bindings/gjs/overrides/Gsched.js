// Comfort for gsched in GJS: typed arrays, promises, paths and plain objects. Each method still takes its C arguments.
//
// SPDX-License-Identifier: LGPL-2.1-or-later

/* exported _init */

const {GLib} = imports.gi;

// The files in _gsched. Each wraps what those before it have made, so the collector's counts see only the C arguments.
const PARTS = ['collection', 'waits', 'files', 'values', 'kernels', 'graphs', 'blocks', 'buffers', 'plans', 'scheduler'];

function _init() {
    // If a context's thread has ended, any waiter that can acquire the main context runs its callbacks. JavaScript
    // must not run on another thread, so this one keeps the main context.
    GLib.MainContext.default().acquire();

    for (const part of PARTS)
        imports.overrides._gsched[part].override();
}
