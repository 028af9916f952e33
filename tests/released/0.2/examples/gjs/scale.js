// Runs scale.comp on three numbers. Run it with: gjs -m scale.js

import Gsched from 'gi://Gsched?version=1';

const scale = Gsched.Kernel.new_from_file('scale', 'scale.comp');

const graph = new Gsched.Graph();
const x = graph.add_input('x', 'f32', ['n']);
const y = graph.add_output('y', 'f32', ['n']);
graph.add_kernel(scale, [x, y], {name: 'louder', params: {gain: 2.5}});

const context = Gsched.Context.new();
const plan = await context.compile_async(graph, {n: 3});
const run = plan.submit({x: context.from_array(new Float32Array([1, 2, 4]))});
const result = await run.get_output('y').to_array_async();

print(result[2]);
