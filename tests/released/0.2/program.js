// Calls each form that the GJS override gained in this release.

import GLib from 'gi://GLib';
import Gio from 'gi://Gio';
import Gsched from 'gi://Gsched?version=1';

function equal(actual, expected) {
    if (String(actual) !== String(expected))
        throw new Error(`Got ${actual}, and expected ${expected}`);
}

const context = Gsched.Context.new();
const floats = (values, shape) => context.from_array(new Float32Array(values), shape);
const beside = name => Gio.File.new_for_uri(GLib.Uri.resolve_relative(import.meta.url, name, GLib.UriFlags.NONE));

const pick = await Gsched.Kernel.new_from_glsl_with_options_async('pick', `#version 450
#extension GL_EXT_buffer_reference : require
layout (buffer_reference) readonly buffer Floats { float v[]; };
layout (push_constant) uniform P { Floats added; };
layout (binding = 0) uniform Grade { float gain; };
layout (binding = 1) uniform sampler2D frames[2];
layout (binding = 2) buffer Y { float y[]; };
void main () { y[gl_GlobalInvocationID.x] = gain * texture (frames[1], vec2 (1.25, 0.5)).r + added.v[0]; }`);
const samplers = {frames: {filter: 'nearest', address: 'repeat', coordinates: 'normalized', srgb: false}};

// Arguments that are left out, lists, samplers, addresses and a size from a tensor, in a graph.
{
    const graph = new Gsched.Graph(), frame = graph.add_input('frame', 'f32', [1, 2]), y = graph.add_output('y', 'f32', [3]);
    const count = graph.add_temporary('count', 'u32', [1]), ten = graph.add_temporary('ten', 'f32', [1]);
    graph.add_fill(count, 2);
    graph.add_fill(ten, 10);
    graph.add_fill(y, 0);
    graph.add_kernel(pick, [null, [null, frame], y], {params: {gain: 2, added: ten}, samplers, size: [3], size_from: count});
    graph.add_rectangle_copy(y, [0], y, [2], [1]);
    equal(context.compile(graph, {frame: floats([3, 4], [1, 2])}).submit().get_output('y').to_array(), [16, 16, 16]);
}

// The same on a scheduler, by name.
{
    const scheduler = Gsched.Scheduler.new(context), y = floats([0, 0, 0]), count = context.from_array(new Uint32Array([2]));
    scheduler.launch(pick, {frames: [null, floats([3, 4], [1, 2])], y}, {params: {gain: 2, added: floats([1])}, samplers, size: [3], size_from: count});
    equal(y.to_array(), [7, 7, 0]);
}

// Loops and conditions.
{
    const graph = new Gsched.Graph(), u = graph.add_output('u', 'f32', [1]);
    const index = graph.add_temporary('index', 'u32', [1]), more = graph.add_temporary('more', 'u32', [1]);
    graph.add_fill(u, 3);
    graph.add_fill(more, 1);
    graph.repeat(3, {while: more, index, name: 'loop'}, () => {
        graph.if(index, {name: 'later'}, () => graph.add_operator('Add', [u, u], {}, ['u']), () => graph.add_operator('Neg', [u], {}, ['u']));
    });
    graph.repeat(2, () => graph.if(more, () => graph.add_operator('Add', [u, u], {}, ['u'])));
    equal(context.compile(graph, {}).submit().get_output('u').to_array(), [-48]);
}

// Arrays and numbers as constants, and a path for a file.
{
    const graph = new Gsched.Graph(), x = graph.add_input('x', 'f32', [2]), w = graph.add_array('w', new Float32Array([1, 2]));
    graph.add_param('gain', 3);
    graph.expose('y', graph.apply('Sum', [x, graph.apply('Mul', [w, 'gain']), 10]));
    equal(context.compile(graph, {x: context.zeros([2])}).submit().get_output('y').to_array(), [13, 16]);
    equal(Gsched.Graph.new_from_file(beside('files/ramp.json').get_path()).list_dims().sort(), ['h', 'w']);
}

// Options of a plan, and filters.
{
    const photo = context.from_array(new Uint8Array(2 * 8 * 4), [2, 8, 4]), graph = await Gsched.Graph.new_from_file_async(beside('files/ramp.json'));
    const lastPixel = buffer => buffer.to_array().slice(-4);

    const tiled = context.compile(graph, {photo, tiles: {h: null, w: 2}, tile_overlap: 2, tile_step: 2, precision: 'half'});
    equal([tiled.get_n_tiles() > 1, lastPixel(tiled.submit().get_output('result'))], [true, 10, 4, 10, 0]);

    const incremental = context.compile(graph, {photo, incremental: true, incremental_budget: 1 << 20});
    incremental.submit().wait();
    const again = incremental.submit();
    again.wait();
    equal(again.list_executed(), []);

    const filter = await Gsched.Filter.new_from_file_async(context, beside('files/ramp.json'));
    filter.source = photo;
    equal(lastPixel(await filter.export_async()), [10, 4, 10, 0]);
}
