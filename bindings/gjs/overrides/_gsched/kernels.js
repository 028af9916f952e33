// A kernel's arguments and settings, for a graph's operation or a scheduler's launch.
//
// SPDX-License-Identifier: LGPL-2.1-or-later

/* exported KERNEL_OPTIONS, configure, flatten, needsNames, override, takeArgs */

const {Gsched} = imports.gi;
const {isPlain, takeOptions, wrap} = imports.overrides._gsched.common;
const {toExpressions, toMember, toValue} = imports.overrides._gsched.values;

var KERNEL_OPTIONS = {params: {}, constants: {}, samplers: {}, size: null, size_from: null};

// For each launch: its kernel, whether the user has named its arguments, and else the names that they last implied.
const launches = new WeakMap();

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
    const {filter, address, coordinates, srgb} =
        takeOptions(given, {filter: 'linear', address: 'clamp', coordinates: 'normalized', srgb: false});
    if (typeof srgb !== 'boolean')
        throw new TypeError(`A sampler's srgb is a boolean, and ${srgb} was given`);
    return new Gsched.Sampler({
        filter: toMember(Gsched.SamplerFilter, filter, "A sampler's filter"),
        address: toMember(Gsched.SamplerAddress, address, "A sampler's address"),
        coordinates: toMember(Gsched.SamplerCoordinates, coordinates, "A sampler's coordinates"),
        srgb,
    });
}

// It takes all of KERNEL_OPTIONS.
function configure(target, {params, constants, samplers, size, size_from: sizeFrom}) {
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

function override() {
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
