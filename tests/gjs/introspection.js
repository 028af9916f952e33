// The typelib alone, from GJS without the override.

import GLib from 'gi://GLib';
import Gio from 'gi://Gio';
import Gsched from 'gi://Gsched?version=1';
import System from 'system';

import {SCALE, equal, fails, runTests, signal} from './support.js';

Gio._promisify(Gsched.Buffer.prototype, 'read_async');

const context = Gsched.Context.new();
const toBytes = values => new GLib.Bytes(new Uint8Array(new Float32Array(values).buffer));
const toFloats = bytes => new Float32Array(bytes.toArray().slice().buffer);

function compile(addNode) {
    const graph = new Gsched.Graph(), options = new Gsched.PlanOptions();
    addNode(graph, graph.add_input('x', 'f32', ['n']), graph.add_output('y', 'f32', ['n']));
    options.set_input('x', Gsched.Buffer.new_from_bytes(context, 'f32', [2], toBytes([1, 2])));
    return context.compile(graph, options, null);
}

await runTests({
    async 'a kernel runs'() {
        equal(context.from_array, undefined);
        const run = compile((graph, x, y) => graph.add_kernel(Gsched.Kernel.new_from_glsl('scale', SCALE), [x, y], null).set_param('gain', 2)).submit();
        await signal(run, 'completed');
        equal(toFloats(await run.get_output('y').read_async(null)), [2, 4]);
    },

    async 'a callback writes, or fails by throwing'() {
        const good = compile((graph, x, y) => graph.add_callback([x], [y], null, args => args[1].write(0, args[0].read())));
        const bad = compile((graph, x, y) => graph.add_callback([x], [y], null, () => {
            throw new Error('No such luck');
        }));
        equal(toFloats(good.submit().get_output('y').read(null)), [1, 2]);
        await fails(/No such luck/, () => bad.submit().wait(null));
    },

    'a callback outlives the graph and the scheduler that it was given to'() {
        let nCalls = 0;
        const plan = compile((graph, x, y) => {
            const part = new Gsched.Graph();
            part.add_callback([], [], null, () => ++nCalls > 0);
            graph.add_graph('part', part, [], []);
            graph.add_callback([x], [y], null, () => ++nCalls > 0);
        });
        Gsched.Scheduler.new(context).call([], [], null, () => ++nCalls > 0);
        System.gc();
        plan.submit().wait(null);
        while (nCalls < 3)
            GLib.MainContext.default().iteration(true);
    },

    async 'worker threads are out of reach'() {
        await fails(/./, () => Gsched.Kernel.new_from_func('f', '', 0, () => true));
    },

    async 'no limit is a number that can be given back'() {
        const other = new Gsched.Context({memory_limit: context.memory_limit});
        equal(other.memory_limit, Number.MAX_SAFE_INTEGER);
        equal(context.get_file_pool().get_budget(), Gsched.NO_LIMIT);
        equal(context.get_device('cpu').get_limit('max_sets')[1], Gsched.NO_LIMIT);
    },

    async 'objects that gsched did not make give errors'() {
        await fails(/that gsched has made/, () => new Gsched.Buffer().read(null));
        await fails(/that gsched has made/, () => new Gsched.Plan().submit());
        await fails(/that gsched has made/, () => new Gsched.Run().wait(null));
        await fails(/has ended/, () => new Gsched.Mapping().read());
        await fails(/-1/, () => Gsched.Buffer.new(context, 'f32', [-1]));
        equal(Gsched.Buffer.new(context, 'f32', []).get_shape().length, 0);
        equal(new Gsched.Mapping().get_memory()?.length ?? 0, 0);
    },
});
