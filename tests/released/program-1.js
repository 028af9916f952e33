// A program of the first release, which calls each form that the GJS override adds.

import GLib from 'gi://GLib';
import Gio from 'gi://Gio';
import Gsched from 'gi://Gsched?version=1';

import {equal, runTests, signal} from '../gjs/support.js';

const context = await Gsched.Context.new_async(['cpu', 'gpu0']);
const affine = await Gsched.Kernel.new_from_glsl_async('affine', `#version 450
layout (local_size_x = 4) in;
layout (constant_id = 0) const int SHIFT = 0;
layout (push_constant) uniform P { int gain; };
layout (binding = 0) buffer X { int x[]; };
void main () { x[gl_GlobalInvocationID.x] = gain * x[gl_GlobalInvocationID.x] + SHIFT; }`);

const ints = (...values) => context.from_array(new Int32Array(values));
const beside = name => Gio.File.new_for_uri(GLib.Uri.resolve_relative(import.meta.url, name, GLib.UriFlags.NONE));

function buildGraph() {
    const graph = new Gsched.Graph(), x = graph.add_input('x', 'i32', ['n']), y = graph.add_output('y', 'i32', ['n + 4']);
    const spare = graph.add_temporary('spare', 'i32', [4]), tail = graph.add_view('tail', y, 4, ['n']);
    graph.add_param('boost', 2);
    graph.add_fill(spare, 5);
    graph.add_kernel(affine, [spare], {name: 'first', device: 'gpu', size: [4], params: {gain: 'boost'}, constants: {SHIFT: 1}});
    graph.add_copy(spare, graph.add_view('head', y, 0, [4]));
    graph.add_callback([x], [tail], ([from, to]) => to.write(0, from.to_array().reverse()));

    const second = graph.add_kernel(affine, [tail], 'second').set_params({gain: 1});
    second.set_size(['n']);
    second.set_constant('SHIFT', 100n);

    const [sum] = graph.add_operator('Add', [x, graph.add_constant('one', 'i32', [1], new Int32Array([1]))]).list_results();
    graph.expose('padded', graph.apply('Pad', [sum], {pads: [1, 0], mode: 'edge'}));
    return graph;
}

await runTests({
    async buffers() {
        const buffer = context.from_array(new Uint16Array([0x3c00, 0]), [1, 2], 'f16');
        equal([buffer.dtype, buffer.get_shape(), buffer.to_array()], ['f16', 1, 2, 0x3c00, 0]);
        buffer.fill(-2).wait();
        equal(await buffer.to_array_async(), [0xc000, 0xc000]);
        await buffer.write(new Uint8Array([1, 0, 2, 0])).wait_async();
        equal([...(await buffer.read_async()).toArray()], [1, 0, 2, 0]);

        const mapping = await buffer.map_async(Gsched.Access.READ | Gsched.Access.WRITE);
        mapping.write(2, new Uint16Array([9]));
        equal(mapping.to_array(), [1, 9]);
        mapping.unmap();
        equal([...buffer.read().toArray()], [1, 0, 9, 0]);
    },

    async plans() {
        await context.get_device('gpu0').open_async();
        const plan = context.compile(buildGraph(), {x: ints(1, 2, 3, 4), boost: 3}), first = plan.submit();
        equal(first.get_output('y').to_array(), [16, 16, 16, 16, 104, 103, 102, 101]);
        equal(first.get_output('padded').to_array(), [2, 2, 3, 4, 5]);

        const gate = Gsched.Event.new_manual(context), wishes = {after: [gate], priority: Gsched.Priority.HIGH, profiled: true};
        const run = plan.set_params({boost: 0}).submit({x: ints(0, 0, 0, 7), 'second.gain': 2}, {...wishes, cancellable: new Gio.Cancellable()});
        const completed = signal(run, 'completed');
        gate.complete();
        await completed;
        equal([run.get_output('y').to_array(), run.get_node_time('first')[0]], [1, 1, 1, 1, 114, 100, 100, 100, true]);
    },

    async options() {
        const planOptions = new Gsched.PlanOptions().set_params({boost: 4}), runOptions = new Gsched.RunOptions().set_params({'second.gain': 0});
        planOptions.set_input('x', ints(1, 2, 3, 4));
        const plan = await context.compile_async(buildGraph(), planOptions);
        equal(plan.submit_full(runOptions, null).get_output('y').to_array(), [21, 21, 21, 21, 100, 100, 100, 100]);
        equal((await context.compile_async(buildGraph(), {n: 8})).get_shape('y'), [12]);
    },

    async files() {
        equal((await Gsched.Graph.new_from_file_async(beside('graph-1.json'))).get_tensor('x').get_dtype(), 'f32');
    },

    async scheduler() {
        const scheduler = Gsched.Scheduler.new(context), x = ints(0, 0, 0, 0), y = ints(0, 0, 0, 0), seen = [];
        const launch = Gsched.Launch.new(affine).set_params({gain: -1});
        launch.set_constant('SHIFT', 10);
        await scheduler.wait_for_room_async();
        const uploaded = scheduler.upload(new Int32Array([1, 2, 3, 4]), x);
        scheduler.launch(affine, [x], {size: [4], params: {gain: 2}, constants: {SHIFT: 1}, device: 'gpu0', after: [uploaded]});
        scheduler.copy(x, y, {priority: Gsched.Priority.LOW});
        scheduler.launch(launch, [y]);
        scheduler.wait(scheduler.fill(x, 6));
        await scheduler.wait_async(scheduler.call([x], [], {after: [x.when_ready()]}, ([mapping]) => seen.push(...mapping.to_array())));

        const [[both]] = scheduler.apply('Concat', [y, x], {axis: 0}, {device: 'cpu'}), ticket = scheduler.download(y);
        await scheduler.wait_all_async();
        equal([seen, both.to_array()], [6, 6, 6, 6, 7, 5, 3, 1, 6, 6, 6, 6]);
        equal(new Int32Array(scheduler.take_bytes(ticket, null).toArray().buffer), [7, 5, 3, 1]);
    },
});
