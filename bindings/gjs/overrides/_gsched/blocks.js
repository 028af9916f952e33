// Loops and conditions, whose bodies are functions.
//
// SPDX-License-Identifier: LGPL-2.1-or-later

/* exported override */

const {Gsched} = imports.gi;
const {isPlain, takeOptions, wrap} = imports.overrides._gsched.common;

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

function override() {
    const {Graph} = Gsched;
    wrap(Graph, 'begin_repeat', (original, count, flag = null, index = null, name = null) => original(String(count ?? ''), flag, index, name));
    wrap(Graph, 'begin_if', (original, flag, name = null) => original(flag, name));

    Graph.prototype.repeat = function (count, ...rest) {
        const [settings, body] = rest.length > 1 ? rest : [{}, rest[0]];
        if (!isPlain(settings))
            throw new TypeError('The options of a loop are an object, as in {while: flag}');
        const {while: flag, index, name} = takeOptions(settings, {while: null, index: null, name: null});
        checkBody(body);
        const loop = this.begin_repeat(count, flag, index, name);
        fillBlock(this, () => {
            addBody(body);
            this.end_repeat();
        });
        return loop;
    };

    Graph.prototype.if = function (flag, ...rest) {
        const [settings, then, otherwise = null] = isPlain(rest[0]) ? rest : [{}, ...rest];
        const {name} = takeOptions(settings, {name: null});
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
