/* The vapi, as a Vala program uses it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

const string SCALE = """#version 450
layout (local_size_x = 64) in;
layout (push_constant) uniform P { float gain; };
layout (binding = 0) buffer X { float x[]; };
layout (binding = 1) buffer Y { float y[]; };
void main () { uint i = gl_GlobalInvocationID.x; if (i < y.length ()) y[i] = gain * x[i]; }""";

delegate void AddNode (Gsched.Graph graph, Gsched.Tensor x, Gsched.Tensor y) throws Error;

abstract class Case {
    protected Gsched.Context? context;

    protected abstract async void run () throws Error;

    public void add (string name) {
        Test.add_data_func ("/vala/" + name, () => {
            var loop = new MainLoop ();
            start.begin (() => loop.quit ());
            loop.run ();
        });
    }

    async void start () {
        try {
            context = yield Gsched.Context.new_async (null);
            yield run ();
        } catch (Error error) {
            assert_no_error (error);
        }
        context = null;
    }

    protected async Gsched.Plan compile (AddNode add_node) throws Error {
        var graph = new Gsched.Graph ();
        var options = new Gsched.PlanOptions ();
        add_node (graph, graph.add_input ("x", "f32", { "n" }), graph.add_output ("y", "f32", { "n" }));
        options.set_input ("x", new Gsched.Buffer.from_floats (context, { 1, 2, 4 }));
        return yield context.compile_async (graph, options);
    }

    protected async Gsched.Plan compile_scale () throws Error {
        var options = new Gsched.KernelOptions ();
        options.set_entry_point ("main");
        var kernel = yield Gsched.Kernel.new_from_glsl_with_options_async ("scale", SCALE, options);
        return yield compile ((graph, x, y) => graph.add_kernel (kernel, { x, y }, "louder").set_param ("gain", 2));
    }
}

void assert_scaled (Gsched.Buffer buffer, float gain) throws Error {
    var values = buffer.read_floats ();
    assert (values.length == 3 && values[0] == gain && values[1] == 2 * gain && values[2] == 4 * gain);
}

class Signals : Case {
    protected override async void run () throws Error {
        var plan = yield compile_scale ();
        plan.set_param ("louder.gain", 1.5f);
        var work = plan.submit ();
        double told = 0;
        work.progress.connect (fraction => told = fraction);
        work.completed.connect (() => run.callback ());
        yield;
        assert (told == 1 && work.error == null);
        assert_scaled (work.get_output ("y"), 1.5f);
    }
}

class TypedArrays : Case {
    protected override async void run () throws Error {
        var buffer = new Gsched.Buffer.from_ints (context, { 1, -2, 3 });
        var mapping = yield buffer.map_async (READ_WRITE);
        unowned int32[] values = mapping.get_ints ();
        assert (values.length == 3);
        values[1] *= 10;
        mapping.unmap ();
        assert (buffer.read_ints ()[1] == -20);
        assert (((int32[]) (yield buffer.read_async ()).get_data ()).length == 3);
        try {
            buffer.read_floats ();
            assert_not_reached ();
        } catch (Gsched.Error.INVALID error) {
            assert ("i32" in error.message);
        }
    }
}

class WorkerKernels : Case {
    protected override async void run () throws Error {
        var kernel = new Gsched.Kernel.from_func ("scale", "read x, write y, f32 gain", 1, call => {
            unowned float[] x = (float[]) call.get_arg (0), y = (float[]) call.get_arg (1);
            uint64 first, past;
            call.get_range (out first, out past);
            assert (x.length == 3);
            for (var i = first; i < past; i++)
                y[i] = *(float*) call.get_params () * x[i];
            return true;
        });
        var plan = yield compile ((graph, x, y) => graph.add_kernel (kernel, { x, y }).set_param ("gain", 3));
        assert_scaled (plan.submit ().get_output ("y"), 3);
    }
}

class Callbacks : Case {
    protected override async void run () throws Error {
        bool refuses = false;
        var plan = yield compile ((graph, x, y) => graph.add_callback ({ x }, { y }, "negate", args => {
            unowned float[] from = args[0].get_floats (), to = args[1].get_floats ();
            if (refuses)
                throw new IOError.BUSY ("Not now");
            for (int i = 0; i < to.length; i++)
                to[i] = -from[i];
            return true;
        }));
        assert_scaled (plan.submit ().get_output ("y"), -1);
        refuses = true;
        try {
            yield plan.submit ().wait_async ();
            assert_not_reached ();
        } catch (IOError.BUSY error) {
            assert (error.message == "Node “negate”: Not now");
        }
    }
}

class Misuse : Case {
    protected override async void run () throws Error {
        var other = new Gsched.Graph ();
        try {
            yield compile ((graph, x, y) => graph.add_copy (x, other.add_output ("y", "f32", null)));
            assert_not_reached ();
        } catch (Gsched.Error.INVALID error) {
        }
        try {
            yield Gsched.Kernel.new_from_glsl_async ("broken", "#version 450\nvoid main () { oops; }");
            assert_not_reached ();
        } catch (Gsched.Error.SHADER error) {
            assert ("oops" in error.message);
        }
    }
}

class Cancellation : Case {
    protected override async void run () throws Error {
        var plan = yield compile_scale ();
        var options = new Gsched.RunOptions ();
        var cancellable = new Cancellable ();
        options.add_after (new Gsched.Event.manual (context));
        var work = plan.submit_full (options, cancellable);
        cancellable.cancel ();
        try {
            yield work.wait_async ();
            assert_not_reached ();
        } catch (IOError.CANCELLED error) {
        }
        assert_scaled (plan.submit ().get_output ("y"), 2);
    }
}

class EagerWork : Case {
    protected override async void run () throws Error {
        var scheduler = new Gsched.Scheduler (context);
        var launch = new Gsched.Launch (new Gsched.Kernel.from_glsl ("scale", SCALE));
        Gsched.Buffer x = new Gsched.Buffer.from_floats (context, { 1, 2, 4 }), y = new Gsched.Buffer (context, "f32", { 3 });
        launch.set_param ("gain", 3);
        scheduler.launch (launch, { x, y });
        scheduler.launch (launch, { y, x });
        yield scheduler.wait_all_async ();
        assert_scaled (x, 9);
        assert (scheduler.dup_statistics ().completed == 2);
    }
}

class Operators : Case {
    protected override async void run () throws Error {
        var model = yield Gsched.Graph.new_from_onnx_async (File.new_for_path ("/usr/share/libonnx-testdata/data/node/test_exp_example/model.onnx"));
        model.expose ("twice", model.apply ("Add", { model.get_tensor ("x"), model.get_tensor ("x") }));
        var plan = yield context.compile_async (model);
        plan.bind ("x", new Gsched.Buffer.from_floats (context, { 1, 2, 4 }));
        var twice = plan.submit ().get_output ("twice");
        GenericArray<Gsched.Buffer> sums = new Gsched.Scheduler (context).apply ("Sum", { twice, twice, twice });
        sums.add (twice);
        assert_scaled (sums[0], 6);
    }
}

class DroppedInMidRun : Case {
    protected override async void run () throws Error {
        var gate = new Gsched.Event.manual (context);
        var options = new Gsched.RunOptions ();
        Gsched.Buffer? result = null;
        options.add_after (gate);
        (yield compile_scale ()).submit_full (options).completed.connect (work => {
            try {
                result = ((Gsched.Run) work).get_output ("y");
            } catch (Error error) {
                assert_no_error (error);
            }
            run.callback ();
        });
        context = null;
        gate.complete ();
        yield;
        assert_scaled (result, 2);
    }
}

class ExitInMidRun : Case {
    protected override async void run () throws Error {
        if (!Test.subprocess ()) {
            Test.trap_subprocess (null, 0, 0);
            Test.trap_assert_passed ();
            return;
        }
        var plan = yield compile_scale ();
        for (int i = 0; i < 200; i++)
            plan.submit ();
        Process.exit (0);
    }
}

class WrappedMemory : Case {
    protected override async void run () throws Error {
        float[] frame = { 1, 2, 3, 4 };
        int n_released = 0;
        var buffer = new Gsched.Buffer.wrapped_full (context, "f32", { 4 }, (uint8[]) frame,
                                                     Gsched.WrapFlags.RELEASE_ON_ANY_THREAD,
                                                     () => AtomicInt.inc (ref n_released));

        yield buffer.fill (7).wait_async ();
        assert_true (frame[3] == 7 && n_released == 0);
        buffer.release ();
        assert_true (AtomicInt.get (ref n_released) == 1);
    }
}

const string SHIFT = """#version 450
layout (binding = 0) uniform U { float gain; };
layout (binding = 1) uniform sampler1D x[2];
layout (binding = 2, r32f) uniform image1D y;
void main () { int i = int (gl_GlobalInvocationID.x); imageStore (y, i, gain * texture (x[1], (i + 3.25) / 3)); }""";

class Images : Case {
    protected override async void run () throws Error {
        var kernel = new Gsched.Kernel.from_glsl ("shift", SHIFT);
        var sampler = new Gsched.Sampler () { filter = NEAREST, address = REPEAT };
        var plan = yield compile ((graph, x, y) => {
            var operation = graph.add_kernel_named (kernel, { "x[1]", "y" }, { x, y });
            operation.set_param ("gain", 2);
            operation.set_sampler ("x", sampler);
        });
        var doubled = plan.submit ().get_output ("y");
        assert_scaled (doubled, 2);

        var launch = new Gsched.Launch (kernel);
        var result = new Gsched.Buffer.from_floats (context, { 0, 0, 0 });
        launch.set_arg_names ({ "y", "x[1]" });
        launch.set_param ("gain", 3);
        launch.set_sampler ("x", sampler);
        new Gsched.Scheduler (context).launch (launch, { result, doubled });
        assert_scaled (result, 6);
    }
}

class Tiles : Case {
    protected override async void run () throws Error {
        var graph = new Gsched.Graph ();
        var options = new Gsched.PlanOptions ();
        graph.add_copy (graph.add_input ("x", "f32", { "n" }), graph.add_output ("y", "f32", { "n" }), null);
        options.set_input ("x", new Gsched.Buffer.from_floats (context, { 1, 2, 4 }));
        options.set_tile ("n", 2);

        var plan = yield context.compile_async (graph, options);
        assert_true (plan.get_n_tiles () == 2 && plan.get_tile_length_with_overlap ("n") == 2);
        assert_scaled (plan.submit ().get_output ("y"), 1);
    }
}

class ControlFlow : Case {
    protected override async void run () throws Error {
        var scale = new Gsched.Kernel.from_glsl ("scale", SCALE);
        foreach (var choice in new int[] { 0, 1 }) {
            var plan = yield compile ((graph, x, y) => {
                var flag = graph.add_temporary ("flag", "u32", {});
                graph.add_fill (flag, choice);
                graph.add_copy (x, y);
                var loop = graph.begin_repeat ("n");
                assert_true (graph.begin_if (flag).get_parent () == loop);
                graph.add_kernel (scale, { y, y }).set_param ("gain", 2);
                graph.begin_else ();
                graph.add_kernel (scale, { y, y }).set_param ("gain", 3);
                graph.end_if ();
                graph.end_repeat ();

                graph.begin_repeat ("1000", flag);
                var last = graph.add_kernel (scale, { y, y });
                last.set_param ("gain", 10);
                last.set_size_from (flag);
                graph.add_fill (flag, 0);
                graph.end_repeat ();
            });
            assert_scaled (plan.submit ().get_output ("y"), choice == 1 ? 80 : 27);
        }
    }
}

int main (string[] args) {
    Test.init (ref args);
    new Signals ().add ("signals");
    new TypedArrays ().add ("typed-arrays");
    new WorkerKernels ().add ("worker-kernels");
    new Callbacks ().add ("callbacks");
    new WrappedMemory ().add ("wrapped-memory");
    new Images ().add ("images");
    new Misuse ().add ("misuse");
    new Cancellation ().add ("cancellation");
    new EagerWork ().add ("eager-work");
    new Operators ().add ("operators");
    new Tiles ().add ("tiles");
    new ControlFlow ().add ("control-flow");
    new DroppedInMidRun ().add ("dropped-in-mid-run");
    new ExitInMidRun ().add ("exit-in-mid-run");
    return Test.run ();
}
