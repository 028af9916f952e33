// Turns JavaScript's numbers, lists and functions into what gsched's functions take.
//
// SPDX-License-Identifier: LGPL-2.1-or-later

/* exported guard, override, toAttributes, toExpressions, toMember, toValue */

const {GLib, GObject, Gsched} = imports.gi;
const {isPlain, wrap} = imports.overrides._gsched.common;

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

// Takes a member of the enumeration, or its name.
function toMember(enumeration, given, subject) {
    const members = new Map(Object.entries(enumeration)
        .filter(([, value]) => Number.isInteger(value)).map(([name, value]) => [name.toLowerCase(), value]));
    const found = [...members.values()].includes(given) ? given : members.get(given);
    if (found === undefined)
        throw new TypeError(`${subject} is one of ${[...members.keys()].join(', ')}, and “${given}” was given`);
    return found;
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

function override() {
    for (const Class of [Gsched.Operation, Gsched.Launch, Gsched.Plan, Gsched.PlanOptions, Gsched.RunOptions]) {
        wrap(Class, 'set_param', (original, name, value) => original(name, value instanceof Gsched.Tensor ? value : toValue(value)));
        Class.prototype.set_params = setParams;
    }
    Gsched.Filter.prototype.set_params = setParams;
}
