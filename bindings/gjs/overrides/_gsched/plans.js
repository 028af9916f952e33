// Compiling and submitting, with plain objects in the place of options.
//
// SPDX-License-Identifier: LGPL-2.1-or-later

/* exported override */

const {Gsched} = imports.gi;
const {isPlain, takeOptions, wrap} = imports.overrides._gsched.common;
const {toMember} = imports.overrides._gsched.values;

function takeTiles(options, values) {
    const {tiles, tile_overlap: overlap = 0, tile_step: step = 1, ...rest} = values;
    const lengths = Object.values(tiles).map(length => length ?? 0);
    if (![...lengths, overlap, step].every(Number.isInteger) || overlap < 0 || step < 1)
        throw new TypeError('Tiles take whole numbers, with tile_overlap from 0 and tile_step from 1');
    Object.keys(tiles).forEach((name, index) => options.set_tile(name, lengths[index]));
    options.set_tile_overlap(overlap);
    options.set_tile_step(step);
    return rest;
}

function takeIncremental(options, values) {
    const {incremental, incremental_budget: budget = -1, ...rest} = values;
    if (!Number.isInteger(budget) || budget < -1)
        throw new TypeError(`incremental_budget is a number of bytes, or -1, and ${budget} was given`);
    options.set_incremental(incremental);
    options.set_incremental_budget(budget);
    return rest;
}

// Sets what says how to compile, and gives the other values. A graph may use the same names for its own things, so a key counts
// only with a value of the type that it takes.
function takeSettings(options, graph, values) {
    const isSetting = (name, type) => typeof values[name] === type && !graph.has_param(name) && !graph.list_dims().includes(name);

    let rest = {...values};
    if (isPlain(values.tiles))
        rest = takeTiles(options, rest);
    if (isSetting('incremental', 'boolean'))
        rest = takeIncremental(options, rest);
    for (const [name, enumeration] of [['precision', Gsched.Precision], ['effort', Gsched.Effort]]) {
        if (isSetting(name, 'string')) {
            options[`set_${name}`](toMember(enumeration, values[name], name));
            delete rest[name];
        }
    }
    return rest;
}

// A typed array is taken for a parameter's list of numbers, so the library's error only says that there is no such parameter.
function explain(error, values, isTensor) {
    const name = Object.keys(values).find(key => ArrayBuffer.isView(values[key]) && isTensor(key));
    if (name === undefined)
        return error;
    return new TypeError(`“${name}” takes a Buffer, such as one from context.from_array(), and a typed array was given`);
}

function planOptions(graph, values) {
    if (!isPlain(values))
        return values ?? null;
    const options = new Gsched.PlanOptions(), dims = graph.list_dims();
    for (const [name, value] of Object.entries(takeSettings(options, graph, values))) {
        if (value instanceof Gsched.Buffer)
            options.set_input(name, value);
        else if (!dims.includes(name))
            options.set_param(name, value);
        else if (Number.isInteger(value))
            options.set_dim(name, value);
        else
            throw new TypeError(`The dimension ${name} takes a whole number, and ${value} was given`);
    }
    return options;
}

// For both compile() and compile_async().
function compile(original, graph, values, cancellable = null, ...callback) {
    const fail = error => {
        throw explain(error, values ?? {}, name => graph.list_tensors().some(tensor => tensor.name === name));
    };
    try {
        const result = original(graph, planOptions(graph, values), cancellable, ...callback);
        return result instanceof Promise ? result.catch(fail) : result;
    } catch (error) {
        return fail(error);
    }
}

function hasTensor(plan, name) {
    try {
        return plan.get_role(name)[0];
    } catch {
        return false;
    }
}

function submit(values = {}, wishes = {}) {
    const {after, priority, profiled, cancellable} =
        takeOptions(wishes, {after: [], priority: Gsched.Priority.NORMAL, profiled: false, cancellable: null});
    const options = new Gsched.RunOptions();
    for (const [name, value] of Object.entries(values))
        options[value instanceof Gsched.Buffer ? 'bind' : 'set_param'](name, value);
    after.forEach(event => options.add_after(event));
    options.set_priority(priority);
    options.set_profiled(profiled);
    try {
        return this.submit_full(options, cancellable);
    } catch (error) {
        throw explain(error, values, name => hasTensor(this, name));
    }
}

function override() {
    const {Context, Plan} = Gsched;
    wrap(Context, 'compile', compile);
    wrap(Context, 'compile_async', compile);
    Plan.prototype.submit = submit;
}
