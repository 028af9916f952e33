// Finds square roots by Newton's method: standard operators in a loop that the device ends. Run it with: gjs -m roots.js

import Gsched from 'gi://Gsched?version=1';

const graph = new Gsched.Graph();
const squares = graph.add_input('squares', 'f32', ['n']);
const roots = graph.add_output('roots', 'f32', ['n']);
const more = graph.add_temporary('more', 'bool', []);
graph.add_param('tolerance', 1e-4);

graph.add_copy(squares, roots);
graph.add_fill(more, true);
graph.repeat(100, {while: more}, () => {
    const next = graph.apply('Mean', [roots, graph.apply('Div', [squares, roots])]);
    const change = graph.apply('ReduceL1', [graph.apply('Sub', [next, roots])], {keepdims: false});
    graph.add_copy(graph.apply('Greater', [change, 'tolerance']), more);
    graph.add_copy(next, roots);
});

const context = Gsched.Context.new();
const plan = await context.compile_async(graph, {squares: context.from_array(new Float32Array([4, 9, 100]))});
const result = await plan.submit().get_output('roots').to_array_async();

print(Array.from(result, root => root.toFixed(3)).join(' '));
