// Runs the collector as buffers are made, since it sees each as a few bytes.
//
// SPDX-License-Identifier: LGPL-2.1-or-later

/* exported countBytes, override */

const {Gsched} = imports.gi;
const {wrap} = imports.overrides._gsched.common;

// A collection takes a few milliseconds, which is about what it takes to fill this many bytes.
const COLLECT_BYTES = 64 << 20;

// These count what has been made since the collector was last asked to run.
let madeBytes = 0, nCollections = 0;
const madeAfter = new WeakMap(); // for each buffer, the number of collections before it
const outputNames = new WeakMap(); // for each plan, and for the result of compile_async()

function collectIfDue() {
    if (madeBytes < COLLECT_BYTES)
        return;
    madeBytes = 0;
    nCollections++;
    imports.system.gc();
}

function count(made) {
    if (typeof made === 'number') {
        madeBytes += made;
    } else if (!madeAfter.has(made)) {
        madeAfter.set(made, nCollections);
        madeBytes += made.get_size();
    }
}

// For bytes that are about to be allocated.
function countBytes(nBytes) {
    collectIfDue();
    count(nBytes);
}

// Makes a function collect first, if that is due, and count the buffers or sizes that `list` finds in its result.
function countResults(owner, name, list = result => [result]) {
    const original = owner[name];
    owner[name] = function (...args) {
        collectIfDue();
        const result = original.apply(this, args);
        list.call(this, result).forEach(count);
        return result;
    };
}

function countBuffers() {
    const {Buffer, Mapping, Scheduler} = Gsched;
    for (const name of ['', '_exportable', '_from_bytes', '_from_dma_buf', '_from_floats', '_from_ints', '_from_memfd', '_from_npy'])
        countResults(Buffer, `new${name}`);
    for (const name of ['read', 'read_finish']) {
        countResults(Buffer.prototype, name, function () {
            return [this.get_size()];
        });
    }
    for (const name of ['apply', 'export_finish'])
        countResults(Gsched.Filter.prototype, name);
    countResults(Mapping.prototype, 'read', bytes => [bytes.toArray().length]);
    countResults(Scheduler.prototype, 'take_bytes', bytes => [bytes.toArray().length]);
    countResults(Scheduler.prototype, 'apply', ([results]) => results);
    wrap(Buffer, 'release', function (original) {
        if (madeAfter.get(this) === nCollections)
            madeBytes -= this.get_size();
        madeAfter.set(this, null);
        original();
    });
}

// One whose length the data decides exists only once the run has ended, and counts when it is asked for.
function countOutput(run, name) {
    try {
        run.get_output(name);
    } catch (error) {
        if (!error.matches?.(Gsched.Error, Gsched.Error.INVALID))
            throw error;
    }
}

// A run's outputs count even if nobody asks for them, and only the graph lists them.
function countOutputs() {
    const {Context, Plan, Run} = Gsched;
    wrap(Run, 'get_output', (original, name) => {
        const output = original(name);
        count(output);
        return output;
    });
    wrap(Plan, 'submit_full', function (original, ...args) {
        collectIfDue();
        const run = original(...args);
        outputNames.get(this)?.forEach(name => countOutput(run, name));
        return run;
    });

    const listOutputs = graph => graph.list_tensors()
        .filter(tensor => tensor.get_role() === Gsched.Role.OUTPUT && tensor.get_base() === null).map(tensor => tensor.get_name());
    const withOutputs = (object, names) => {
        outputNames.set(object, names);
        return object;
    };
    wrap(Context, 'compile', (original, graph, ...rest) => withOutputs(original(graph, ...rest), listOutputs(graph)));
    wrap(Context, 'compile_async', (original, graph, options, cancellable, callback) => {
        const names = graph instanceof Gsched.Graph ? listOutputs(graph) : [];
        original(graph, options, cancellable, (source, result) => callback(source, withOutputs(result, names)));
    });
    wrap(Context, 'compile_finish', (original, result) => withOutputs(original(result), outputNames.get(result)));
}

function override() {
    countBuffers();
    countOutputs();
}
