// What the other files build their overrides from.
//
// SPDX-License-Identifier: LGPL-2.1-or-later

/* exported isPlain, promisify, takeOptions, wrap */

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

// Gives the defaults, with what the caller has given in their place.
function takeOptions(given, defaults) {
    const options = {...defaults};
    for (const [key, value] of Object.entries(given)) {
        if (!Object.hasOwn(defaults, key))
            throw new TypeError(`There is no option “${key}”; there are ${Object.keys(defaults).join(', ')}`);
        if (value !== undefined)
            options[key] = value;
    }
    return options;
}
