// Lets a path stand for a Gio.File, and the nullable arguments after it be left out.
//
// SPDX-License-Identifier: LGPL-2.1-or-later

/* exported override */

const {Gio, Gsched} = imports.gi;

// `place` is that of the file, among `nArguments`. The asynchronous form, if there is one, has it there too.
function takePath(owner, name, place, nArguments) {
    for (const each of [name, `${name}_async`].filter(key => key in owner)) {
        const original = owner[each];
        owner[each] = function (...args) {
            if (typeof args[place] === 'string')
                args[place] = Gio.File.new_for_path(args[place]);
            while (args.length < nArguments)
                args.push(null);
            return original.apply(this, args);
        };
    }
}

function override() {
    const {Buffer, Filter, Graph, Kernel, KernelOptions, Machine} = Gsched;
    takePath(Buffer, 'new_from_npy', 1, 4);
    takePath(Buffer.prototype, 'save_npy', 0, 2);
    takePath(Filter, 'new_from_file', 1, 3);
    takePath(Graph, 'new_from_file', 0, 2);
    takePath(Graph, 'new_from_json', 1, 2);
    takePath(Graph, 'new_from_onnx', 0, 3);
    takePath(Graph.prototype, 'add_constant_from_npy', 1, 4);
    takePath(Graph.prototype, 'save', 0, 2);
    takePath(Graph.prototype, 'save_compiled', 0, 2);
    takePath(Kernel, 'new_from_file', 1, 4);
    takePath(Kernel, 'new_from_file_with_options', 1, 4);
    takePath(Kernel, 'new_from_glsl_full', 3, 4);
    takePath(KernelOptions.prototype, 'add_include_folder', 0, 1);
    takePath(Machine, 'new_from_file', 0, 2);
}
