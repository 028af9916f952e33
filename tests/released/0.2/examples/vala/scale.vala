/* Runs scale.comp on three numbers. Build it with: valac --pkg gsched-1 scale.vala
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

async void main () {
    try {
        var scale = new Gsched.Kernel.from_file ("scale", File.new_for_path ("scale.comp"));

        var graph = new Gsched.Graph ();
        var x = graph.add_input ("x", "f32", { "n" });
        var y = graph.add_output ("y", "f32", { "n" });
        graph.add_kernel (scale, { x, y }, "louder").set_param ("gain", 2.5);

        var context = new Gsched.Context ();
        var options = new Gsched.PlanOptions ();
        options.set_input ("x", new Gsched.Buffer.from_floats (context, { 1, 2, 4 }));
        var plan = yield context.compile_async (graph, options);
        var run = plan.submit ();
        yield run.wait_async ();

        print ("%g\n", run.get_output ("y").read_floats ()[2]);
    } catch (Error error) {
        printerr ("%s\n", error.message);
        Process.exit (1);
    }
}
