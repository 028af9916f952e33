// The override: typed arrays, promises and plain objects.

import Gio from 'gi://Gio';
import GLib from 'gi://GLib';
import Gsched from 'gi://Gsched?version=1';
import System from 'system';

import {SCALE, equal, fails, runTests, signal, sleep} from './support.js';

const context = await Gsched.Context.new_async();
const scale = await Gsched.Kernel.new_from_glsl_async('scale', SCALE);
const floats = (...values) => context.from_array(new Float32Array(values));

const EXPOSURE = '../../../examples/exposure.comp';
const MIX = `#version 450
#extension GL_EXT_buffer_reference : require
layout (buffer_reference) readonly buffer Floats { float v[]; };
layout (push_constant) uniform P { Floats lift; };
layout (binding = 0) uniform U { float gain; };
layout (binding = 1) uniform sampler2D x[3];
layout (binding = 2, r32f) uniform image2D y;
void main () {
  ivec2 p = ivec2 (gl_GlobalInvocationID.xy);
  vec2 at = vec2 ((p.x + 1.25) / 3, 0.5);
  imageStore (y, p, gain * (texture (x[0], at) + 10 * texture (x[2], at)) + lift.v[p.x]);
}`;

function newGraph() {
    const graph = new Gsched.Graph();
    return [graph, graph.add_input('x', 'f32', ['n']), graph.add_output('y', 'f32', ['n'])];
}

function compileScale(owner = context) {
    const [graph, x, y] = newGraph();
    graph.add_kernel(scale, [x, y], {name: 'louder', params: {gain: 2}});
    return owner.compile(graph, {x: owner.from_array(new Float32Array([1, 2]))});
}

await runTests({
    'a graph copies a rectangle between padded rows'() {
        const graph = new Gsched.Graph(), memory = floats(0, 0, 0, 0, 0);
        graph.add_rectangle_copy(graph.add_input('x', 'f32', [2, 3]), [0, 1], graph.add_output('y', 'f32', [2, 2]));
        const x = floats(1, 2, 3, 0, 4, 5, 6).view_rows('f32', [2, 3], 0, 16);
        context.compile(graph, {x}).submit({y: memory.view_rows('f32', [2, 2], 0, 12)}).wait();
        equal([x.get_row_stride(), memory.to_array()], [16, 2, 3, 0, 5, 6]);
    },

    async 'every typed array comes back'() {
        for (const Type of [Int8Array, Uint8Array, Int16Array, Uint16Array, Int32Array, Uint32Array, Float32Array, Float64Array]) {
            const result = await context.from_array(new Type([9, 1, 2, 3, 4]).subarray(1), [2, 2]).to_array_async();
            equal([result.constructor.name, result], [Type.name, 1, 2, 3, 4]);
        }
        equal(context.from_array(new BigInt64Array([-(2n ** 62n)])).to_array(), -(2n ** 62n));
        equal(floats().to_array().length, 0);
        equal(floats().map(Gsched.Access.READ).to_array().length, 0);
    },

    async 'an array of another type is refused'() {
        const buffer = floats(1, 2);
        await fails(/takes a Float32Array/, () => buffer.write(new Int32Array(2)));
        await fails(/typed array/, () => buffer.write([1, 2]));
        await fails(/takes 8 bytes/, () => buffer.write(new Float32Array(3)));
        await buffer.write(new Float32Array([3, 4])).wait_async();
        equal(buffer.to_array(), [3, 4]);
    },

    async 'plain objects give dimensions, buffers and parameters'() {
        const [graph, x, y] = newGraph(), result = floats(0, 0);
        graph.add_param('boost', 1.5);
        graph.add_kernel(scale, [x, y], {name: 'louder', size: ['n'], params: {gain: 'boost * 2'}});
        const plan = await context.compile_async(graph, {n: 2, boost: 2});
        equal(plan.submit({x: floats(1, 2)}).get_output('y').to_array(), [4, 8]);
        plan.submit({x: floats(1, 2), y: result, 'louder.gain': -Infinity});
        equal(result.to_array(), [-Infinity, -Infinity]);
        await fails(/whole number/, () => context.compile(graph, {n: 1.5}));
        await fails(/bost/, () => context.compile_async(graph, {n: 1, bost: 1}));
    },

    async 'kernel options reach the compiler'() {
        const options = new Gsched.KernelOptions(), source = '#version 450\nlayout (local_size_x = N) in; void main () {}';
        options.set_defines(['N=5']);
        equal((await Gsched.Kernel.new_from_glsl_with_options_async('sized', source, options)).get_workgroup_size(0), 5);
        options.set_entry_point('other');
        await fails(/it has main/, () => Gsched.Kernel.new_from_glsl_with_options_async('sized', source, options));
    },

    async 'kernels take lists, gaps, addresses and samplers'() {
        const mix = Gsched.Kernel.new_from_glsl('mix', MIX), samplers = {x: {filter: 'nearest', address: Gsched.SamplerAddress.REPEAT}};
        const row = context.from_array(new Float32Array([1, 2, 3]), [1, 3]), result = Gsched.Buffer.new(context, 'f32', [1, 3]);
        const graph = new Gsched.Graph(), x = graph.add_input('x', 'f32', [1, 3]), y = graph.add_output('y', 'f32', [1, 3]);
        graph.add_kernel(mix, [null, [null, null, x], y], {params: {gain: 2, lift: x}, samplers});
        await fails(/filter is one of linear, nearest, and “cubic”/, () => graph.add_kernel(mix, [null, x, y], {samplers: {x: {filter: 'cubic'}}}));
        equal(context.compile(graph).submit({x: row}).get_output('y').to_array(), [41, 62, 23]);

        const scheduler = Gsched.Scheduler.new(context), launch = Gsched.Launch.new(mix).set_params({gain: 1});
        scheduler.launch(mix, [null, [null, null, row], result], {params: {gain: 2, lift: row}, samplers});
        equal(result.to_array(), [41, 62, 23]);
        launch.set_sampler('x', samplers.x);
        scheduler.launch(launch, {x: [row], y: result, lift: row});
        equal(result.to_array(), [3, 5, 4]);
    },

    async 'a refused setting adds nothing'() {
        const [graph, x, y] = newGraph();
        await fails(/gian/, () => graph.add_kernel(scale, [x, y], {params: {gian: 1}}));
        await fails(/no option “gain”/, () => graph.add_kernel(scale, [x, y], {gain: 1}));
        await fails(/A number/, () => graph.add_kernel(scale, [x, y], {params: {gain: {}}}));
        await fails(/./, () => graph.add_kernel(scale, [x, null]));
        equal(graph.list_operations().length, 0);
    },

    async 'signals come from the main loop'() {
        const run = compileScale().submit(), progress = signal(run, 'progress');
        await signal(run, 'completed');
        equal([(await progress)[0] > 0, run.state], [true, Gsched.EventState.SUCCEEDED]);
    },

    async 'cancelling rejects the promise'() {
        const gate = Gsched.Event.new_manual(context), cancellable = new Gio.Cancellable();
        const waits = [compileScale().submit({}, {after: [gate], cancellable}).wait_async(), gate.wait_async(cancellable)];
        cancellable.cancel();
        for (const {reason} of await Promise.allSettled(waits))
            equal(reason.matches(Gio.IOErrorEnum, Gio.IOErrorEnum.CANCELLED), true);
    },

    async 'a callback maps, and fails with what it throws'() {
        const [graph, x, y] = newGraph();
        graph.add_callback([x], [y], 'root', ([from, to]) => {
            if (from.to_array().some(value => value < 0))
                throw new RangeError('It is negative');
            to.write(0, from.to_array().map(Math.sqrt));
        });
        const plan = context.compile(graph, {n: 2});
        equal(await plan.submit({x: floats(4, 9)}).get_output('y').to_array_async(), [2, 3]);
        await fails(/Node “root”: RangeError: It is negative/, () => plan.submit({x: floats(4, -9)}).wait_async());
    },

    async 'eager work takes plain objects'() {
        const scheduler = Gsched.Scheduler.new(context), gate = Gsched.Event.new_manual(context), x = floats(0, 0), y = floats(0, 0);
        let seen;
        scheduler.upload(new Float32Array([1, 2]), x, {after: [gate]});
        const ticket = scheduler.launch(scale, [x, y], {params: {gain: 3}, device: 'gpu0'});
        scheduler.call([y], [], ([mapping]) => void (seen = mapping.to_array()));
        gate.complete();
        await scheduler.wait_async(ticket);
        await scheduler.wait_all_async();
        equal(seen, [3, 6]);
        scheduler.call([], [], async () => {});
        await fails(/cannot be async/, () => scheduler.wait_all());
    },

    async 'collecting everything in mid-run loses no result'() {
        let gate;
        const result = new Promise(resolve => {
            const own = Gsched.Context.new(), scheduler = Gsched.Scheduler.new(own);
            gate = Gsched.Event.new_manual(own);
            scheduler.call([], [], {after: [gate]}, () => {});
            compileScale(own).submit({}, {after: [gate]}).connect('completed', run => resolve(run.get_output('y').to_array()));
        });
        for (let round = 0; round < 3; round++) {
            System.gc();
            await sleep(10);
        }
        gate.complete();
        equal(await result, [2, 4]);
    },

    async 'frames that are never released do not pile up'() {
        const own = Gsched.Context.new_for_devices(['cpu']), pool = own.get_device('cpu').get_pool();
        const scheduler = Gsched.Scheduler.new(own), frame = new Float32Array(2 << 20), kept = own.from_array(frame);
        const [graph, x, y] = newGraph();
        graph.add_copy(x, y);
        const plan = await own.compile_async(graph, {x: kept});
        const residentMib = () => Number(/VmRSS:\s*(\d+)/.exec(new TextDecoder().decode(GLib.file_get_contents('/proc/self/status')[1]))[1]) / 1024;
        const loops = [
            () => own.from_array(frame),
            () => Gsched.Buffer.new(own, 'f32', [frame.length]).fill(1).wait(),
            () => plan.submit().wait(),
            () => kept.write(frame).wait(),
            () => kept.to_array(),
            () => scheduler.take_bytes(scheduler.download(kept), null),
        ];
        for (const loop of loops) {
            const before = residentMib();
            for (let count = 0; count < 40; count++)
                loop();
            equal([loop, residentMib() - before < 160, pool.get_used() < 160 << 20], [loop, true, true]);
        }
    },

    async 'operators take plain objects'() {
        const graph = new Gsched.Graph(), x = graph.add_input('x', 'f32', ['n']);
        graph.expose('y', graph.apply('Pad', [graph.apply('Mul', [x, x])], {pads: [1, 0], mode: 'edge'}));
        equal(context.compile(graph, {x: floats(2, 3)}).submit().get_output('y').to_array(), [4, 4, 9]);

        const [[sum]] = Gsched.Scheduler.new(context).apply('ReduceSum', [floats(2, 3)], {keepdims: false}, {device: 'gpu0'});
        System.gc();
        equal(sum.to_array(), [5]);

        const model = await Gsched.Graph.new_from_onnx_async(Gio.File.new_for_path('/usr/share/libonnx-testdata/data/node/test_neg_example/model.onnx'));
        equal(context.compile(model, {x: floats(2, -3)}).submit().get_output('y').to_array(), [-2, 3]);
    },

    'tiles are asked for by key'() {
        const graph = new Gsched.Graph();
        graph.add_copy(graph.add_input('x', 'f32', ['n']), graph.add_output('y', 'f32', ['n']));
        const plan = context.compile(graph, {x: floats(1, 2, 3, 4, 5, 6, 7), tiles: {n: 2}, tile_overlap: 1});
        equal([plan.get_n_tiles(), plan.get_tile_length_with_overlap('n')], [3, 4]);
        equal(plan.submit().get_output('y').to_array(), [1, 2, 3, 4, 5, 6, 7]);
    },

    'incremental runs are asked for by key'() {
        const graph = new Gsched.Graph();
        graph.add_copy(graph.add_input('x', 'f32', ['n']), graph.add_output('y', 'f32', ['n']));
        const plan = context.compile(graph, {x: floats(1, 2, 3), incremental: true, incremental_budget: 1024});
        plan.submit().wait(null);
        const run = plan.submit();
        equal([run.list_executed().length, run.get_output('y').to_array()], [0, [1, 2, 3]]);
    },

    'loops and conditions take functions'() {
        const [graph, x, y] = newGraph();
        const flag = graph.add_input('flag', 'f32', [1]), index = graph.add_output('index', 'u32', [1]);
        const multiply = (tensor, gain) => graph.add_kernel(scale, [tensor, tensor], {params: {gain}});
        graph.add_param('rounds', 3);
        graph.add_copy(x, y);
        graph.repeat(2, () => graph.if(flag, () => multiply(y, 2), () => multiply(y, 3)));
        const loop = graph.repeat('rounds', {while: flag, index, name: 'fade'}, () => {
            multiply(y, 10);
            multiply(flag, 2 ** -100);
        });
        equal([loop.get_name(), graph.if(flag, {name: 'still'}, () => multiply(y, -1)).get_name()], ['fade', 'still']);

        // The flag underflows in the second round.
        const plan = context.compile(graph, {x: floats(1, 2)}), run = plan.submit({flag: floats(1)});
        equal([run.get_output('y').to_array(), run.get_output('index').to_array()], [400, 800, 1]);
        equal(plan.submit({flag: floats(1), rounds: 1}).get_output('y').to_array(), [-40, -80]);
        equal(plan.submit({flag: floats(0)}).get_output('y').to_array(), [9, 18]);
    },

    async 'a block that throws is removed'() {
        const [graph, x, y] = newGraph(), flag = graph.add_input('flag', 'u32', []);
        const copy = () => graph.add_copy(x, y), wrong = () => graph.add_kernel(scale, [x]);
        await fails(/argument/, () => graph.repeat(2, () => graph.if(flag, copy, wrong)));
        await fails(/async/, () => graph.repeat(2, async () => copy()));
        await fails(/no option “until”/, () => graph.repeat(2, {until: flag}, copy));
        await fails(/an object/, () => graph.repeat(2, flag, copy));
        await fails(/function/, () => graph.if(flag));
        equal(graph.list_operations().length, 0);
        equal(copy().get_parent() === null, true);
    },

    'a size comes from a tensor or a buffer'() {
        const single = Gsched.Kernel.new_from_glsl('single', SCALE.replace('64', '1'));
        const [graph, x, y] = newGraph(), count = context.from_array(new Uint32Array([2])), target = floats(0, 0, 0);
        graph.add_copy(x, y);
        graph.add_kernel(single, [x, y], {params: {gain: 5}, size_from: graph.add_input('count', 'u32', [1])});
        equal(context.compile(graph, {x: floats(1, 2, 3), count}).submit().get_output('y').to_array(), [5, 10, 3]);
        Gsched.Scheduler.new(context).launch(single, [floats(1, 2, 3), target], {params: {gain: 2}, size: [3], size_from: count});
        equal(target.to_array(), [2, 4, 0]);
    },

    async 'operators take numbers, expressions and arrays'() {
        const [graph, x, y] = newGraph();
        graph.add_param('gain', 2);
        const lifted = graph.apply('Add', [graph.apply('Mul', [x, 'gain']), 0.5]);
        const weights = graph.add_array('weights', new Float32Array([1, 10]));
        const count = () => [graph.list_tensors().length, graph.list_operations().length], before = count();
        await fails(/Mul/, () => graph.apply('Mul', [x, 1, 'gain']));
        equal(count(), before);
        graph.add_copy(graph.apply('Mul', [lifted, graph.apply('Gather', [weights, 1])]), y);
        const plan = context.compile(graph, {x: floats(1, 2), precision: 'exact', effort: 'default'});
        equal(plan.submit({gain: 3}).get_output('y').to_array(), [35, 65]);
        await fails(/effort is one of default, max/, () => context.compile(graph, {n: 2, effort: 'most'}));
    },

    async 'a typed array in the place of a buffer is named'() {
        const [graph, x, y] = newGraph(), values = {x: new Float32Array(2)};
        graph.add_copy(x, y);
        await fails(/“x” takes a Buffer/, () => context.compile(graph, values));
        await fails(/“x” takes a Buffer/, () => context.compile_async(graph, values));
        await fails(/“x” takes a Buffer/, () => context.compile(graph, {n: 2}).submit(values));
    },

    async 'a path stands for a file'() {
        const folder = GLib.dir_make_tmp(null), [graph, x, y] = newGraph();
        graph.add_copy(x, y);
        graph.save(`${folder}/copy.json`);
        floats(3, 4).save_npy(`${folder}/x.npy`);
        const saved = Gsched.Buffer.new_from_npy(context, `${folder}/x.npy`);
        for (const loaded of [Gsched.Graph.new_from_file(`${folder}/copy.json`), await Gsched.Graph.new_from_file_async(`${folder}/copy.json`)])
            equal(context.compile(loaded, {x: saved}).submit().get_output('y').to_array(), [3, 4]);
        for (const name of ['copy.json', 'x.npy', ''])
            Gio.File.new_for_path(`${folder}/${name}`).delete(null);
    },

    async 'a graph with a length from its data runs'() {
        const graph = new Gsched.Graph(), x = graph.add_input('x', 'f32', ['n']);
        graph.expose('positive', graph.apply('Compress', [x, graph.apply('Greater', [x, 0])]));
        const run = context.compile(graph, {x: floats(1, -2, 3)}).submit();
        await run.wait_async();
        equal(run.get_output('positive').to_array(), [1, 3]);
    },

    'a filter takes its parameters as an object'() {
        const exposure = Gsched.Filter.new_from_file(context, Gio.File.new_for_uri(import.meta.url).resolve_relative_path(EXPOSURE));
        const picture = context.from_array(new Uint8Array([50]), [1, 1]);
        equal(exposure.set_params({stops: 2.2}).apply(picture).to_array(), [100, 100, 100, 255]);
    },

    'a filter needs no target'() {
        const result = Gsched.Filter.new(context).apply(context.zeros([1, 2, 3], 'u8'));
        equal([result.shape, result.to_array()], [[1, 2, 4], [0, 0, 0, 255, 0, 0, 0, 255]]);
    },

    'a program may exit in mid-run'() {
        for (const [ending, status] of [['', 0], ['imports.system.exit(3)', 3]]) {
            const process = Gio.Subprocess.new(['gjs', '-c', `
                const {Gsched} = imports.gi, context = Gsched.Context.new(), graph = new Gsched.Graph();
                const x = graph.add_input('x', 'f32', [65536]), y = graph.add_output('y', 'f32', [65536]);
                const scale = Gsched.Kernel.new_from_glsl('scale', ${JSON.stringify(SCALE)});
                for (let i = 0; i < 200; i++)
                    graph.add_kernel(scale, [x, y], {params: {gain: 2}});
                graph.add_callback([y], [], () => {});
                const plan = context.compile(graph, {x: Gsched.Buffer.new(context, 'f32', [65536])});
                plan.submit();
                plan.submit().connect('completed', () => {});
                plan.submit({}, {after: [Gsched.Event.new_manual(context)]}).wait_async();
                ${ending}`], Gio.SubprocessFlags.STDERR_PIPE);
            const [, , errors] = process.communicate_utf8(null, null);
            equal([process.get_if_exited() && process.get_exit_status(), errors], [status, '']);
        }
    },
});
