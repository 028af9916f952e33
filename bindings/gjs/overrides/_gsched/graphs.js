// A graph's tensors, kernels and operators.
//
// SPDX-License-Identifier: LGPL-2.1-or-later

/* exported override */

const {Gsched} = imports.gi;
const {dtypeOf, toBytes} = imports.overrides._gsched.buffers;
const {isPlain, takeOptions, wrap} = imports.overrides._gsched.common;
const {KERNEL_OPTIONS, configure, flatten, needsNames} = imports.overrides._gsched.kernels;
const {guard, toAttributes, toExpressions, toValue} = imports.overrides._gsched.values;

function addKernel(original, kernel, args, settings = null) {
    const options = takeOptions(isPlain(settings) ? settings : {name: settings}, {name: null, device: null, ...KERNEL_OPTIONS});
    let operation;
    if (needsNames(args)) {
        const named = flatten(args, kernel);
        operation = this.add_kernel_named(kernel, named.map(([name]) => name), named.map(([, tensor]) => tensor), options.name);
    } else {
        operation = original(kernel, args, options.name);
    }
    try {
        operation.set_device(options.device);
        return configure(operation, options);
    } catch (error) {
        this.retract(operation);
        throw error;
    }
}

// A number becomes a constant, and text an expression that follows the graph's parameters. `undo` gets what takes those back.
function toOperand(graph, given, dtype, undo) {
    if (typeof given === 'string') {
        const scalar = graph.add_temporary(null, dtype, []);
        undo.push(() => graph.retract_tensor(scalar));
        const fill = graph.add_fill(scalar, given);
        undo.push(() => graph.retract(fill));
        return scalar;
    }
    if (['number', 'bigint', 'boolean'].includes(typeof given)) {
        const constant = graph.add_operator('Constant', [], {value: given, dtype});
        undo.push(() => graph.retract(constant));
        return constant.list_results()[0];
    }
    return given;
}

// Calls `add` with a tensor for each argument. Those that it makes have the type of the first that is given, but for indices.
function withOperands(graph, op, args, add) {
    const dtype = args?.find(arg => arg instanceof Gsched.Tensor)?.dtype ?? 'f32';
    const [, slots] = Gsched.describe_operator(op);
    const undo = [];
    try {
        return add(args?.map((arg, place) => toOperand(graph, arg, slots[place] === 'indices' ? 'i64' : dtype, undo)) ?? null);
    } catch (error) {
        undo.reverse().forEach(retract => retract());
        throw error;
    }
}

function override() {
    const {Graph} = Gsched;
    for (const method of ['add_input', 'add_output', 'add_temporary'])
        wrap(Graph, method, (original, name, dtype, shape) => original(name, dtype, toExpressions(shape)));
    wrap(Graph, 'add_view', (original, name, base, offset, shape) => original(name, base, String(offset ?? 0), toExpressions(shape)));
    wrap(Graph, 'add_constant', (original, name, dtype, shape, data) => original(name, dtype, shape, toBytes(data, dtype)));
    Graph.prototype.add_array = function (name, array, shape = [array.length], dtype = dtypeOf(array)) {
        return this.add_constant(name, dtype, shape, array);
    };
    wrap(Graph, 'add_param', (original, name, value) => original(name, toValue(value)));
    wrap(Graph, 'add_copy', (original, source, target, name = null) => original(source, target, name));
    wrap(Graph, 'add_rectangle_copy', (original, source, sourceOrigin, target, targetOrigin, size, name = null) =>
        original(source, toExpressions(sourceOrigin ?? []), target, toExpressions(targetOrigin ?? []), toExpressions(size ?? []), name));
    wrap(Graph, 'add_fill', (original, target, value, name = null) => original(target, toValue(value), name));
    wrap(Graph, 'add_callback', (original, reads, writes, ...rest) =>
        original(reads, writes, rest.length > 1 ? rest[0] : null, guard(rest[rest.length - 1])));
    wrap(Graph, 'add_operator', function (original, op, args, attributes, results = null, name = null) {
        return withOperands(this, op, args, tensors => original(op, tensors, toAttributes(attributes), results, name));
    });
    wrap(Graph, 'apply', function (original, op, args, attributes) {
        return withOperands(this, op, args, tensors => original(op, tensors, toAttributes(attributes)));
    });
    wrap(Graph, 'add_kernel', addKernel);
}
