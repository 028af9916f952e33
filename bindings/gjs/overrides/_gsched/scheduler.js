// Eager work, with a plain object in the place of a WorkOptions.
//
// SPDX-License-Identifier: LGPL-2.1-or-later

/* exported override */

const {Gsched} = imports.gi;
const {toBytes} = imports.overrides._gsched.buffers;
const {isPlain, takeOptions, wrap} = imports.overrides._gsched.common;
const {KERNEL_OPTIONS, configure, takeArgs} = imports.overrides._gsched.kernels;
const {guard, toAttributes, toValue} = imports.overrides._gsched.values;

const WORK_OPTIONS = {device: null, priority: Gsched.Priority.NORMAL, after: []};

function workOptions(scheduler, wishes) {
    if (!isPlain(wishes))
        return wishes ?? null;
    const {device, priority, after} = takeOptions(wishes, WORK_OPTIONS);
    const options = new Gsched.WorkOptions();
    options.set_device(device);
    options.set_priority(priority);
    options.set_after(after.map(item => item instanceof Gsched.Event ? scheduler.import_event(item) : item));
    return options;
}

// It takes a Launch, or a kernel with its settings. A parameter that is given a buffer gets its address, as a named argument.
function launch(original, given, args, settings) {
    if (!(given instanceof Gsched.Kernel))
        return original(given, takeArgs(given, args), workOptions(this, settings));

    const {device, priority, after, params, ...rest} =
        takeOptions(isPlain(settings) ? settings : {}, {...WORK_OPTIONS, ...KERNEL_OPTIONS});
    const isAddress = ([, value]) => value instanceof Gsched.Buffer;
    const values = Object.fromEntries(Object.entries(params).filter(entry => !isAddress(entry)));
    const made = configure(Gsched.Launch.new(given), {params: values, ...rest});
    const buffers = takeArgs(made, args, Object.entries(params).filter(isAddress));
    return original(made, buffers, workOptions(this, isPlain(settings) ? {device, priority, after} : settings));
}

function override() {
    const {Scheduler} = Gsched;
    wrap(Scheduler, 'launch', launch);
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
