// Comfort for gsched in GJS: typed arrays, promises and plain objects. Each method still takes its C arguments.
//
// SPDX-License-Identifier: LGPL-2.1-or-later

/* exported _init */

const {GLib, GObject} = imports.gi;

let Gsched;

const ARRAY_TYPES = {
    i8: Int8Array, u8: Uint8Array, i16: Int16Array, u16: Uint16Array, i32: Int32Array, u32: Uint32Array,
    i64: BigInt64Array, u64: BigUint64Array, f32: Float32Array, f64: Float64Array,
};

// Types that JavaScript lacks are given as their bits.
const STAND_INS = {bool: Uint8Array, i4: Uint8Array, u4: Uint8Array, f16: Uint16Array, bf16: Uint16Array};

// A collection takes a few milliseconds, which is about what it takes to fill this many bytes.
const COLLECT_BYTES = 64 << 20;

// The collector sees a buffer as a few bytes. These count what has been made since it was last asked to run.
let madeBytes = 0, nCollections = 0;
const madeAfter = new WeakMap(); // for each buffer, the number of collections before it
const outputNames = new WeakMap(); // for each plan, and for the result of compile_async()
// For each launch: its kernel, whether the user has named its arguments, and else the names that they last implied.
const launches = new WeakMap();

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

function arrayType(dtype) {
    return ARRAY_TYPES[dtype] ?? STAND_INS[dtype] ?? Uint8Array;
}

function dtypeOf(array) {
    const dtype = array instanceof Uint8ClampedArray ? 'u8' : Object.keys(ARRAY_TYPES).find(name => array instanceof ARRAY_TYPES[name]);
    if (!dtype)
        throw new TypeError('A typed array is needed');
    return dtype;
}

// A Uint8Array stands for the bytes of any type. GJS itself would convert other arrays value by value.
function toBytes(data, dtype) {
    if (data instanceof GLib.Bytes)
        return data;
    if (dtypeOf(data) !== 'u8' && dtype && !(data instanceof arrayType(dtype)))
        throw new TypeError(`${dtype} takes a ${arrayType(dtype).name}, and a ${data.constructor.name} was given`);
    collectIfDue();
    madeBytes += data.byteLength;
    return new GLib.Bytes(new Uint8Array(data.buffer, data.byteOffset, data.byteLength));
}

// GJS 1.74 never frees a GLib.Bytes after a call of one of its C methods, such as get_size(). toArray() is safe.
function fromBytes(bytes, dtype) {
    const Type = arrayType(dtype);
    const {buffer, byteOffset, byteLength} = bytes.toArray();
    return new Type(buffer, byteOffset, byteLength / Type.BYTES_PER_ELEMENT);
}

function toTerms(value) {
    if (Array.isArray(value) || ArrayBuffer.isView(value))
        return Array.from(value).flatMap(toTerms);
    if (!['number', 'bigint', 'boolean', 'string'].includes(typeof value))
        throw new TypeError(`A number, an expression or a list of those is needed, and ${value} was given`);
    return [typeof value === 'number' ? String(value).replace('Infinity', 'inf').replace('NaN', 'nan') : String(value)];
}

// As text, since GJS puts no list or BigInt into a GValue.
function toValue(value) {
    return value instanceof GObject.Value || value instanceof GLib.Variant ? value : toTerms(value).join(',');
}

function toExpressions(shape) {
    return shape === null ? null : toTerms(shape);
}

function toAttributes(attributes) {
    return isPlain(attributes) ? Object.entries(attributes).map(([name, value]) => `${name}=${toTerms(value).join(',')}`) : attributes ?? null;
}

function isPlain(object) {
    return object?.constructor === Object;
}

// The replacement is given the original, bound to its object, and then the caller's arguments.
function wrap(Class, name, replacement) {
    const original = Class.prototype[name];
    Class.prototype[name] = function (...args) {
        return replacement.call(this, original.bind(this), ...args);
    };
}

// Without a callback the method gives a promise, and its nullable arguments may be left out.
function promisify(owner, name, nArguments) {
    const start = owner[`${name}_async`], finish = owner[`${name}_finish`];
    owner[`${name}_async`] = function (...args) {
        if (typeof args[nArguments] === 'function')
            return start.apply(this, args);
        const padded = Array.from({length: nArguments}, (_, index) => args[index] ?? null);
        return new Promise((resolve, reject) => start.call(this, ...padded, (source, result) => {
            try {
                resolve(finish.call(this, result));
            } catch (error) {
                reject(error);
            }
        }));
    };
}

// A callback fails by throwing or by returning false.
function guard(func) {
    if (typeof func !== 'function')
        throw new TypeError('A callback must be a function');
    return args => {
        try {
            const result = func(args);
            if (result instanceof Promise)
                throw new TypeError('A callback cannot be async: its mappings end when it returns');
            return result !== false;
        } catch (error) {
            return Gsched.fail_callback(String(error));
        }
    };
}

function setParams(params) {
    for (const [name, value] of Object.entries(params))
        this.set_param(name, value);
    return this;
}

// Returns the other values. No dimension, input or parameter is a plain object, so a graph may use these names too.
function applyTiles(options, values) {
    if (!isPlain(values.tiles))
        return values;
    const {tiles, tile_overlap: overlap = 0, tile_step: step = 1, ...rest} = values;
    const lengths = Object.values(tiles).map(length => length ?? 0);
    if (![...lengths, overlap, step].every(Number.isInteger) || overlap < 0 || step < 1)
        throw new TypeError('Tiles take whole numbers, with tile_overlap from 0 and tile_step from 1');
    Object.keys(tiles).forEach((name, index) => options.set_tile(name, lengths[index]));
    options.set_tile_overlap(overlap);
    options.set_tile_step(step);
    return rest;
}

// Returns the other values. A parameter of that name, the graph's or a kernel's, comes first.
function applyIncremental(options, graph, values) {
    if (typeof values.incremental !== 'boolean' || graph.has_param('incremental'))
        return values;
    const {incremental, incremental_budget: budget = -1, ...rest} = values;
    if (!Number.isInteger(budget) || budget < -1)
        throw new TypeError(`incremental_budget is a number of bytes, or -1, and ${budget} was given`);
    options.set_incremental(incremental);
    options.set_incremental_budget(budget);
    return rest;
}

// Returns the other values. A dimension, an input or a parameter of that name comes first.
function applyPrecision(options, graph, values) {
    const {precision, ...rest} = values;
    if (!['string', 'number'].includes(typeof precision) || graph.has_param('precision') ||
        graph.list_dims().includes('precision'))
        return values;
    if (precision === 'half' || precision === Gsched.Precision.HALF)
        options.set_precision(Gsched.Precision.HALF);
    else if (precision !== 'exact' && precision !== Gsched.Precision.EXACT)
        throw new TypeError(`precision is “exact” or “half”, and “${precision}” was given`);
    return rest;
}

function planOptions(graph, values) {
    if (!isPlain(values))
        return values ?? null;
    const options = new Gsched.PlanOptions(), dims = graph.list_dims();
    const rest = applyPrecision(options, graph, applyIncremental(options, graph, applyTiles(options, values)));
    for (const [name, value] of Object.entries(rest)) {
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

function workOptions(scheduler, wishes) {
    if (!isPlain(wishes))
        return wishes ?? null;
    const {device = null, priority = Gsched.Priority.NORMAL, after = [], ...rest} = wishes;
    refuseKeys(rest);
    const options = new Gsched.WorkOptions();
    options.set_device(device);
    options.set_priority(priority);
    options.set_after(after.map(item => item instanceof Gsched.Event ? scheduler.import_event(item) : item));
    return options;
}

function refuseKeys(object) {
    for (const key of Object.keys(object))
        throw new TypeError(`There is no option “${key}”`);
}

// Whether a kernel's arguments are more than one tensor or buffer for each binding, in order.
function needsNames(args) {
    return Array.isArray(args) ? args.some(arg => arg === null || Array.isArray(arg)) : isPlain(args);
}

// Gives each tensor or buffer with its name, such as "0" or "x[2]".
function flatten(args, kernel) {
    if (!isPlain(args) && (args ?? []).length !== kernel.get_n_args())
        throw new TypeError(`The kernel takes ${kernel.get_n_args()} arguments, and ${(args ?? []).length} were given`);
    return Object.entries(args ?? [])
        .flatMap(([name, arg]) => Array.isArray(arg) ? arg.map((element, index) => [`${name}[${index}]`, element]) : [[name, arg]])
        .filter(([, arg]) => arg !== null);
}

// Names a launch's arguments if they need that, and gives them as a plain array.
function takeArgs(launch, args, addresses = []) {
    const {kernel, hasOwnNames, implied} = launches.get(launch) ?? {};
    if (hasOwnNames || (addresses.length === 0 && !needsNames(args))) {
        if (implied !== undefined)
            launch.set_arg_names(null);
        return args;
    }
    const named = [...flatten(args, kernel), ...addresses];
    const names = named.map(([name]) => name);
    if (implied !== names.join('\n')) {
        launch.set_arg_names(names);
        launches.set(launch, {kernel, implied: names.join('\n')});
    }
    return named.map(([, buffer]) => buffer);
}

// An object has a sampler's properties, where a member of an enumeration may be its name.
function toSampler(given) {
    if (!isPlain(given))
        return given;
    const {filter = 'linear', address = 'clamp', coordinates = 'normalized', srgb = false, ...rest} = given;
    const member = (members, key, choice) => {
        const value = typeof choice === 'string' ? members[choice.toUpperCase()] : choice;
        if (!Number.isInteger(value) || !Object.values(members).includes(value))
            throw new TypeError(`A sampler has no ${key} “${choice}”`);
        return value;
    };
    refuseKeys(rest);
    if (typeof srgb !== 'boolean')
        throw new TypeError(`A sampler's srgb is a boolean, and ${srgb} was given`);
    return new Gsched.Sampler({
        filter: member(Gsched.SamplerFilter, 'filter', filter),
        address: member(Gsched.SamplerAddress, 'address', address),
        coordinates: member(Gsched.SamplerCoordinates, 'coordinates', coordinates),
        srgb,
    });
}

function configure(target, {params = {}, constants = {}, samplers = {}, size = null, size_from: sizeFrom = null, ...rest}) {
    refuseKeys(rest);
    if (size !== null)
        target.set_size(size);
    if (sizeFrom !== null)
        target.set_size_from(sizeFrom);
    for (const [name, value] of Object.entries(constants))
        target.set_constant(name, value);
    for (const [name, sampler] of Object.entries(samplers))
        target.set_sampler(name, sampler);
    return target.set_params(params);
}

function overrideValues() {
    for (const Class of [Gsched.Operation, Gsched.Launch, Gsched.Plan, Gsched.PlanOptions, Gsched.RunOptions]) {
        wrap(Class, 'set_param', (original, name, value) => original(name, value instanceof Gsched.Tensor ? value : toValue(value)));
        Class.prototype.set_params = setParams;
    }
    for (const Class of [Gsched.Operation, Gsched.Launch]) {
        wrap(Class, 'set_constant', (original, name, value) => original(name, toValue(value)));
        wrap(Class, 'set_sampler', (original, name, sampler) => original(name, toSampler(sampler)));
    }
    wrap(Gsched.Launch, 'set_arg_names', function (original, names) {
        const result = original(names);
        launches.set(this, {kernel: launches.get(this)?.kernel, hasOwnNames: names !== null});
        return result;
    });
    const newLaunch = Gsched.Launch.new;
    Gsched.Launch.new = kernel => {
        const launch = newLaunch(kernel);
        launches.set(launch, {kernel});
        return launch;
    };
    wrap(Gsched.Operation, 'set_size', (original, size) => original(toExpressions(size)));
}

function overrideGraph() {
    const {Graph} = Gsched;
    for (const method of ['add_input', 'add_output', 'add_temporary'])
        wrap(Graph, method, (original, name, dtype, shape) => original(name, dtype, toExpressions(shape)));
    wrap(Graph, 'add_view', (original, name, base, offset, shape) => original(name, base, String(offset ?? 0), toExpressions(shape)));
    wrap(Graph, 'add_constant', (original, name, dtype, shape, data) => original(name, dtype, shape, toBytes(data, dtype)));
    wrap(Graph, 'add_param', (original, name, value) => original(name, toValue(value)));
    wrap(Graph, 'add_copy', (original, source, target, name = null) => original(source, target, name));
    wrap(Graph, 'add_rectangle_copy', (original, source, sourceOrigin, target, targetOrigin, size, name = null) =>
        original(source, toExpressions(sourceOrigin ?? []), target, toExpressions(targetOrigin ?? []), toExpressions(size ?? []), name));
    wrap(Graph, 'add_fill', (original, target, value, name = null) => original(target, toValue(value), name));
    wrap(Graph, 'add_callback', (original, reads, writes, ...rest) =>
        original(reads, writes, rest.length > 1 ? rest[0] : null, guard(rest[rest.length - 1])));
    wrap(Graph, 'add_operator', (original, op, args, attributes, results = null, name = null) =>
        original(op, args, toAttributes(attributes), results, name));
    wrap(Graph, 'apply', (original, op, args, attributes) => original(op, args, toAttributes(attributes)));
    wrap(Graph, 'add_kernel', function (original, kernel, args, settings = null) {
        const {name = null, device = null, ...rest} = isPlain(settings) ? settings : {name: settings};
        const named = needsNames(args) ? flatten(args, kernel) : null;
        const operation = named === null ? original(kernel, args, name)
            : this.add_kernel_named(kernel, named.map(([argName]) => argName), named.map(([, tensor]) => tensor), name);
        try {
            operation.set_device(device);
            return configure(operation, rest);
        } catch (error) {
            this.retract(operation);
            throw error;
        }
    });
}

function checkBody(body) {
    if (typeof body !== 'function')
        throw new TypeError('A block takes a function that adds its operations');
}

// Fills the block that has just begun, and removes it if that throws.
function fillBlock(graph, fill) {
    try {
        fill();
    } catch (error) {
        graph.retract_block();
        throw error;
    }
}

function addBody(body) {
    if (body() instanceof Promise)
        throw new TypeError('The function of a block cannot be async: the block ends when it returns');
}

function overrideBlocks() {
    const {Graph} = Gsched;
    wrap(Graph, 'begin_repeat', (original, count, flag = null, index = null, name = null) => original(String(count ?? ''), flag, index, name));
    wrap(Graph, 'begin_if', (original, flag, name = null) => original(flag, name));

    Graph.prototype.repeat = function (count, ...rest) {
        const [settings, body] = rest.length > 1 ? rest : [{}, rest[0]];
        if (!isPlain(settings))
            throw new TypeError('The options of a loop are an object, as in {while: flag}');
        const {while: flag = null, index = null, name = null, ...others} = settings;
        refuseKeys(others);
        checkBody(body);
        const loop = this.begin_repeat(count, flag, index, name);
        fillBlock(this, () => {
            addBody(body);
            this.end_repeat();
        });
        return loop;
    };

    Graph.prototype.if = function (flag, ...rest) {
        const [{name = null, ...others}, then, otherwise = null] = isPlain(rest[0]) ? rest : [{}, ...rest];
        refuseKeys(others);
        (otherwise === null ? [then] : [then, otherwise]).forEach(checkBody);
        const condition = this.begin_if(flag, name);
        fillBlock(this, () => {
            addBody(then);
            if (otherwise !== null) {
                this.begin_else();
                addBody(otherwise);
            }
            this.end_if();
        });
        return condition;
    };
}

function overrideBuffers() {
    const {Buffer, Context, Mapping} = Gsched;
    Context.prototype.from_array = function (array, shape = [array.length], dtype = dtypeOf(array)) {
        return Buffer.new_from_bytes(this, dtype, shape, toBytes(array, dtype));
    };
    Buffer.prototype.to_array = function (cancellable = null) {
        return fromBytes(this.read(cancellable), this.dtype);
    };
    Buffer.prototype.to_array_async = async function (cancellable = null) {
        return fromBytes(await this.read_async(cancellable), this.dtype);
    };
    Mapping.prototype.to_array = function () {
        return fromBytes(this.read(), this.get_dtype());
    };
    wrap(Buffer, 'fill', (original, value) => original(toValue(value)));
    wrap(Buffer, 'write', function (original, data) {
        return original(toBytes(data, this.dtype));
    });
    wrap(Mapping, 'write', function (original, offset, data) {
        return original(offset, toBytes(data, this.get_dtype()));
    });
}

function overridePlans() {
    const {Context, Event, Plan} = Gsched;
    wrap(Context, 'compile', function (original, graph, values, cancellable = null) {
        return original(graph, planOptions(graph, values), cancellable);
    });
    wrap(Context, 'compile_async', function (original, graph, values, ...rest) {
        return original(graph, planOptions(graph, values), ...rest);
    });
    Plan.prototype.submit = function (values = {}, wishes = {}) {
        const {after = [], priority = Gsched.Priority.NORMAL, profiled = false, cancellable = null, ...rest} = wishes;
        const options = new Gsched.RunOptions();
        refuseKeys(rest);
        for (const [name, value] of Object.entries(values))
            options[value instanceof Gsched.Buffer ? 'bind' : 'set_param'](name, value);
        after.forEach(event => options.add_after(event));
        options.set_priority(priority);
        options.set_profiled(profiled);
        return this.submit_full(options, cancellable);
    };

    // GJS drops an object's handlers with its wrapper, although the event is still to call them.
    const listenedTo = new Set();
    wrap(Event, 'connect', function (original, ...args) {
        if (this.state === Gsched.EventState.PENDING && !listenedTo.has(this)) {
            listenedTo.add(this);
            this.connect_after('completed', event => void listenedTo.delete(event));
        }
        return original(...args);
    });
}

function overrideScheduler() {
    const {Scheduler} = Gsched;
    wrap(Scheduler, 'launch', function (original, launch, args, settings) {
        if (!(launch instanceof Gsched.Kernel))
            return original(launch, takeArgs(launch, args), workOptions(this, settings));
        const {device, priority, after, params = {}, ...rest} = isPlain(settings) ? settings : {};
        const isAddress = ([, value]) => value instanceof Gsched.Buffer;
        const values = Object.fromEntries(Object.entries(params).filter(entry => !isAddress(entry)));
        const made = configure(Gsched.Launch.new(launch), {params: values, ...rest});
        const buffers = takeArgs(made, args, Object.entries(params).filter(isAddress));
        return original(made, buffers, workOptions(this, isPlain(settings) ? {device, priority, after} : settings));
    });
    wrap(Scheduler, 'apply', function (original, op, args, attributes, wishes) {
        return original(op, args, toAttributes(attributes), workOptions(this, wishes));
    });
    wrap(Scheduler, 'upload', function (original, data, target, wishes) {
        return original(toBytes(data, target.dtype), target, workOptions(this, wishes));
    });
    wrap(Scheduler, 'download', function (original, source, wishes) {
        return original(source, workOptions(this, wishes));
    });
    wrap(Scheduler, 'copy', function (original, source, target, wishes) {
        return original(source, target, workOptions(this, wishes));
    });
    wrap(Scheduler, 'fill', function (original, target, value, wishes) {
        return original(target, toValue(value), workOptions(this, wishes));
    });
    wrap(Scheduler, 'call', function (original, reads, writes, ...rest) {
        return original(reads, writes, workOptions(this, rest.length > 1 ? rest[0] : null), guard(rest[rest.length - 1]));
    });
}

function overrideWaits() {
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

function overrideAllocations() {
    const {Buffer, Context, Mapping, Plan, Scheduler} = Gsched;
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
    countResults(Plan.prototype, 'submit_full', function (run) {
        return (outputNames.get(this) ?? []).map(name => run.get_output(name));
    });
    wrap(Buffer, 'release', function (original) {
        if (madeAfter.get(this) === nCollections)
            madeBytes -= this.get_size();
        madeAfter.set(this, null);
        original();
    });

    // A run's outputs count even if nobody asks for them, and only the graph lists them.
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

function _init() {
    Gsched = this;

    // If a context's thread has ended, any waiter that can acquire the main context runs its callbacks. JavaScript
    // must not run on another thread, so this one keeps the main context.
    GLib.MainContext.default().acquire();

    overrideAllocations();
    overrideWaits();
    overrideValues();
    overrideGraph();
    overrideBlocks();
    overrideBuffers();
    overridePlans();
    overrideScheduler();
}
