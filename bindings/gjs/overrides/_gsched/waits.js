// Promises for the asynchronous calls, and the handlers of events.
//
// SPDX-License-Identifier: LGPL-2.1-or-later

/* exported override */

const {Gsched} = imports.gi;
const {promisify, wrap} = imports.overrides._gsched.common;

function addPromises() {
    const {Buffer, Context, Device, Event, Graph, Kernel, Scheduler} = Gsched;

    // The number of each call's arguments, of which the last is its cancellable.
    const waits = [
        [Buffer, {read: 1, map: 2}], [Context, {compile: 3}], [Device, {open: 1}], [Event, {wait: 1, export_sync_file: 1}],
        [Scheduler, {wait: 2, wait_all: 1, wait_for_room: 1}],
    ];
    for (const [Class, calls] of waits) {
        for (const [name, count] of Object.entries(calls)) {
            promisify(Class.prototype, name, count);
            wrap(Class, name, (original, ...args) => original(...args, ...args.length === count - 1 ? [null] : []));
        }
    }
    promisify(Context, 'new', 2);
    promisify(Gsched.Filter, 'new_from_file', 3);
    promisify(Gsched.Filter.prototype, 'export', 1);
    promisify(Graph, 'new_from_file', 2);
    promisify(Graph, 'new_from_onnx', 3);
    promisify(Kernel, 'new_from_glsl', 5);
    for (const kind of ['file', 'glsl', 'spirv'])
        promisify(Kernel, `new_from_${kind}_with_options`, 4);
}

// GJS drops an object's handlers with its wrapper, although the event is still to call them.
function keepHandlers() {
    const listenedTo = new Set();
    wrap(Gsched.Event, 'connect', function (original, ...args) {
        if (this.state === Gsched.EventState.PENDING && !listenedTo.has(this)) {
            listenedTo.add(this);
            this.connect_after('completed', event => void listenedTo.delete(event));
        }
        return original(...args);
    });
}

function override() {
    addPromises();
    keepHandlers();
}
