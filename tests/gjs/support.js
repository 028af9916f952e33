// Runs tests that may be async, and reports in the protocol that Meson reads.

import GLib from 'gi://GLib';
import System from 'system';

export const SCALE = `#version 450
layout (local_size_x = 64) in;
layout (push_constant) uniform P { float gain; };
layout (binding = 0) buffer X { float x[]; };
layout (binding = 1) buffer Y { float y[]; };
void main () { uint i = gl_GlobalInvocationID.x; if (i < y.length ()) y[i] = gain * x[i]; }`;

export function equal(actual, expected) {
    if (String(actual) !== String(expected))
        throw new Error(`Got ${actual}, and expected ${expected}`);
}

export async function fails(pattern, func) {
    try {
        await func();
    } catch (error) {
        if (pattern.test(error.message))
            return;
        throw error;
    }
    throw new Error(`Nothing was thrown, and expected ${pattern}`);
}

export function signal(object, name) {
    return new Promise(resolve => object.connect(name, (_, ...args) => resolve(args)));
}

export function sleep(milliseconds) {
    return new Promise(resolve => GLib.timeout_add(GLib.PRIORITY_DEFAULT, milliseconds, () => void resolve()));
}

export async function runTests(tests) {
    let failed = false;
    print(`1..${Object.keys(tests).length}`);
    for (const [index, [name, test]] of Object.entries(tests).entries()) {
        try {
            await test();
            print(`ok ${index + 1} ${name}`);
        } catch (error) {
            print(`not ok ${index + 1} ${name}\n${`${error}\n${error.stack}`.replace(/^/gm, '# ')}`);
            failed = true;
        }
        System.gc();
    }
    if (failed)
        System.exit(1);
}
