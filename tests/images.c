/* Images in graphs: their shapes, formats and samplers, and how plans keep them.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include <math.h>

#include "support/pictures.h"
#include "support/shim.h"

/* Vulkan asks for 4 bits of a filter's weight. */
#define FILTER_TOLERANCE 0.07F

#define FLOATS_OUT "layout (binding = 1, r32f) uniform image2D y;"
#define FLOATS "layout (binding = 0, r32f) uniform image2D x;" FLOATS_OUT
#define GROUPS_OF_256 "layout (local_size_x = 16, local_size_y = 16) in;"
#define TEXTURE "layout (binding = 0) uniform sampler2D x;"
/* Where a test looks at all four components. */
#define VECTORS_OUT "layout (binding = 1, rgba32f) uniform image2D y;"

#define ADD_ONE "imageStore (y, p.xy, imageLoad (x, p.xy) + 1);"
#define SAMPLE_AND_ADD_ONE "imageStore (y, p.xy, texelFetch (x, p.xy, 0) + 1);"

static GschedKernel *
add_one (void)
{
  return texel_kernel (FLOATS, ADD_ONE);
}

static GschedKernel *
sample_and_add_one (void)
{
  return texel_kernel (TEXTURE FLOATS_OUT, SAMPLE_AND_ADD_ONE);
}

static void
new_graph (void)
{
  g_set_object (&the_graph, keep (gsched_graph_new ()));
}

static GschedOperation *
add_unary (GschedKernel *kernel, const char *from, const char *to)
{
  new_graph ();
  input_of ("x", from);
  output_of ("y", to);
  return launch (kernel, "x y #only");
}

static GschedBuffer *
run_on_bytes (gconstpointer bytes)
{
  GschedPlan *plan = compile ();

  feed_bytes (plan, "x", bytes);
  return output (run (plan), "y");
}

/* Each texel gets its own index on top of its value, which shows that the axes are in order. */
TEST (every_dimensionality, ON_GPUS)
{
  static const struct
  {
    const char *kind, *type, *place, *index;
  } cases[] = {
    { "1D", "f32 7", "p.x", "p.x" },
    { "1DArray", "f32 3 7", "p.xy", "p.y * 7 + p.x" },
    { "2D", "f32 3 7", "p.xy", "p.y * 7 + p.x" },
    { "2D", "f32 1 1 1", "p.xy", "0" },
    { "2DArray", "f32 2 3 7", "p", "(p.z * 3 + p.y) * 7 + p.x" },
    { "2DArray", "f32 1 3 7", "p", "p.y * 7 + p.x" },
    { "3D", "f32 2 3 7", "p", "(p.z * 3 + p.y) * 7 + p.x" },
    { "Cube", "f32 6 3 3", "p", "(p.z * 3 + p.y) * 3 + p.x" },
    { "CubeArray", "f32 12 3 3", "p", "(p.z * 3 + p.y) * 3 + p.x" },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      const char *images =
          quoted ("layout (binding = 0, r32f) uniform image%s x; layout (binding = 1, r32f) uniform image%s y;",
                  cases[i].kind, cases[i].kind);
      const char *body =
          quoted ("imageStore (y, %s, imageLoad (x, %s) + 1 + %s);", cases[i].place, cases[i].place, cases[i].index);

      add_unary (texel_kernel (images, body), cases[i].type, cases[i].type);
      assert_float_ramp (run_on_ramp (), 1, 2);
    }
}

TEST (a_cube_is_sampled_by_direction, ON_GPU)
{
  add_unary (texel_kernel ("layout (binding = 0) uniform samplerCube x;" FLOATS_OUT,
                           "vec3 d = vec3 (0); d[p.x / 2] = 1 - 2 * (p.x % 2); imageStore (y, p.xy, texture (x, d));"),
             "f32 6 1 1", "f32 1 6");
  assert_floats (run_on_ramp (), 1e-3F, 0, 1, 2, 3, 4, 5);
}

TEST (formats_give_their_values, ON_GPU)
{
  const struct
  {
    const char *prefix, *format, *type;
    gconstpointer texel;
    float expected[4];
  } cases[] = {
    { "", "rgba8", "u8 1 1 4", (guint8[]){ 0, 51, 255, 102 }, { 0, 0.2F, 1, 0.4F } },
    { "", "rg8", "u8 1 1 2", (guint8[]){ 51, 255 }, { 0.2F, 1, 0, 1 } },
    { "", "r8_snorm", "i8 1 1", (gint8[]){ -127 }, { -1, 0, 0, 1 } },
    { "", "r16", "u16 1 1", (guint16[]){ 13107 }, { 0.2F, 0, 0, 1 } },
    { "", "rgba16f", "f16 1 1 4", (guint16[]){ 0x3c00, 0xc000, 0x3800, 0 }, { 1, -2, 0.5F, 0 } },
    { "", "rgba32f", "f32 1 1 3", (float[]){ 5, -6, 7 }, { 5, -6, 7, 1 } },
    { "u", "rgba8ui", "u8 1 1 3", (guint8[]){ 9, 200, 3 }, { 9, 200, 3, 1 } },
    { "u", "r32ui", "u32 1 1", (guint32[]){ 70000 }, { 70000, 0, 0, 1 } },
    { "i", "rg16i", "i16 1 1 2", (gint16[]){ -300, 4 }, { -300, 4, 0, 1 } },
    { "", "rgb10_a2", "u32 1 1", (guint32[]){ 1023U << 10 | 3U << 30 }, { 0, 1, 0, 1 } },
    { "", "r11f_g11f_b10f", "u32 1 1", (guint32[]){ 16U << 6 | 15U << 27 }, { 2, 0, 1, 1 } },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (cases); i++)
    {
      const char *images =
          quoted ("layout (binding = 0, %s) uniform %simage2D x;" VECTORS_OUT, cases[i].format, cases[i].prefix);

      g_test_message ("%s", cases[i].format);
      add_unary (texel_kernel (images, "imageStore (y, p.xy, vec4 (imageLoad (x, p.xy)));"), cases[i].type,
                 "f32 1 1 4");
      check_floats (G_STRLOC, run_on_bytes (cases[i].texel), cases[i].expected, 4, 1e-3F);
    }
}

/* The width is odd, so no row is a whole number of words. */
TEST (the_tensor_decides_a_format_that_is_not_stated, ON_GPUS)
{
  GschedKernel *invert = texel_kernel (TEXTURE "layout (binding = 1) writeonly uniform image2D y;",
                                       "imageStore (y, p.xy, 1 - texelFetch (x, p.xy, 0));");

  for (guint channels = 1; channels <= 4; channels++)
    {
      const char *type = quoted ("u8 5 7 %u", channels);
      const guint8 *pixels = noise ((gsize) 5 * 7 * channels);
      const guint8 *result;

      add_unary (invert, type, type);
      result = contents (run_on_bytes (pixels));
      for (guint i = 0; i < 5 * 7 * channels; i++)
        g_assert_cmpuint (result[i], ==, 255 - pixels[i]);
    }
}

TEST (alpha_of_three_channels_is_not_stored, ON_GPUS)
{
  GschedKernel *write =
      texel_kernel ("layout (binding = 0, rgba32f) uniform image2D y;", "imageStore (y, p.xy, vec4 (2, 3, 4, 5));");

  temporary_of ("t", "f32 1 1 3");
  output_of ("y", "f32 1 1 4");
  output_of ("z", "f32 1 1 4");
  launch (write, "t");
  launch (texel_kernel (TEXTURE VECTORS_OUT, "imageStore (y, p.xy, texelFetch (x, p.xy, 0));"), "t y");
  launch (texel_kernel ("layout (binding = 0, rgba32f) uniform image2D x;" VECTORS_OUT,
                        "imageStore (y, p.xy, imageLoad (x, p.xy));"),
          "t z");
  assert_floats (output (run (compile ()), "y"), 0, 2, 3, 4, 1);
  assert_floats (output (run (compile ()), "z"), 0, 2, 3, 4, 1);
}

TEST (atomics_start_from_zeros_in_each_run, ON_GPUS)
{
  GschedKernel *count = texel_kernel ("layout (binding = 0, r32ui) uniform uimage2D y;",
                                      "imageAtomicAdd (y, ivec2 (p.x, 0), uint (p.x));");
  GschedPlan *plan;

  output_of ("y", "u32 1 4");
  OK (gsched_operation_set_size (launch (count, "y"), STRINGS ("4", "50"), ERROR));
  plan = compile ();
  for (guint i = 0; i < 2; i++)
    assert_ramp (output (run (plan), "y"), 0, 50);
}

/* Fifty workgroups meet on each texel, which holds what the host or the last run has left there. */
TEST (atomics_update_an_input_in_place, ON_GPUS)
{
  static const gint32 before[] = { -7, 100, 3, -100 };
  static const gint32 after[] = { -7 - 3 * 50, 100 - 3 * 50, -49, -100 };
  GschedKernel *kernel =
      texel_kernel ("layout (binding = 0, r32i) uniform iimage2D x;", "imageAtomicAdd (x, ivec2 (p.x, 0), -1);"
                                                                      "imageAtomicMin (x, ivec2 (p.x, 1), -p.y);");
  GschedBuffer *x = KEEP (
      gsched_buffer_new_from_bytes (the_context (), "i32", SHAPE (2, 2), bytes_of (before, sizeof before), ERROR));
  GschedPlan *plan;

  input_of ("x", "i32 2 2");
  OK (gsched_operation_set_size (launch (kernel, "x"), STRINGS ("2", "50"), ERROR));
  plan = compile ();
  OK (gsched_plan_bind (plan, "x", x, ERROR));
  for (guint i = 0; i < 3; i++)
    run (plan);
  g_assert_cmpmem (contents (x), sizeof after, after, sizeof after);
}

static GschedBuffer *
sample_row (const char *place, GschedSampler *sampler)
{
  GschedKernel *kernel =
      texel_kernel (TEXTURE FLOATS_OUT, quoted ("imageStore (y, p.xy, textureLod (x, vec2 (%s, 0.5), 0));", place));

  OK (gsched_operation_set_sampler (add_unary (kernel, "f32 1 4", "f32 1 4"), "x", sampler, ERROR));
  return run_on_bytes ((float[]){ 1, 2, 3, 4 });
}

TEST (samplers, ON_GPU)
{
  GschedSampler *sampler = keep (gsched_sampler_new ());
  const char *beyond = "(p.x + 2.75) / 4";

  assert_floats (sample_row ("(p.x + 1.0) / 4", NULL), FILTER_TOLERANCE, 1.5F, 2.5F, 3.5F, 4);
  gsched_sampler_set_filter (sampler, GSCHED_SAMPLER_FILTER_NEAREST);
  assert_floats (sample_row (beyond, sampler), 0, 3, 4, 4, 4);
  gsched_sampler_set_address (sampler, GSCHED_SAMPLER_ADDRESS_REPEAT);
  assert_floats (sample_row (beyond, sampler), 0, 3, 4, 1, 2);
  gsched_sampler_set_address (sampler, GSCHED_SAMPLER_ADDRESS_MIRROR);
  assert_floats (sample_row (beyond, sampler), 0, 3, 4, 4, 3);
  gsched_sampler_set_address (sampler, GSCHED_SAMPLER_ADDRESS_BORDER);
  assert_floats (sample_row (beyond, sampler), 0, 3, 4, 0, 0);
  gsched_sampler_set_coordinates (sampler, GSCHED_SAMPLER_COORDINATES_PIXELS);
  assert_floats (sample_row ("p.x + 1.5", sampler), 0, 2, 3, 4, 0);
}

TEST (integers_are_never_blended, ON_GPU)
{
  add_unary (texel_kernel ("layout (binding = 0) uniform usampler2D x;" FLOATS_OUT,
                           "imageStore (y, p.xy, vec4 (texture (x, vec2 (0.6, 0.5))));"),
             "u32 1 2", "f32 1 1");
  assert_floats (run_on_bytes ((guint32[]){ 10, 20 }), 0, 20);
}

/* Two nodes read one image through one kernel, and only one of them decodes. */
TEST (srgb_is_decoded_and_alpha_is_not, ON_GPU)
{
  GschedKernel *kernel = texel_kernel (TEXTURE VECTORS_OUT, "imageStore (y, p.xy, texture (x, vec2 (0.5)));");
  GschedSampler *sampler = keep (g_object_new (GSCHED_TYPE_SAMPLER, "srgb", TRUE, NULL));
  GschedPlan *plan;
  GschedRun *done;

  OK (gsched_operation_set_sampler (add_unary (kernel, "u8 1 1 4", "f32 1 1 4"), "x", sampler, ERROR));
  output_of ("plain", "f32 1 1 4");
  launch (kernel, "x plain");
  plan = compile ();
  feed_bytes (plan, "x", (guint8[]){ 0, 102, 255, 102 });
  done = run (plan);
  assert_floats (output (done, "y"), 0.01F, 0, powf ((0.4F + 0.055F) / 1.055F, 2.4F), 1, 0.4F);
  assert_floats (output (done, "plain"), 0.01F, 0, 0.4F, 1, 0.4F);
}

TEST (elements_that_are_left_out_read_as_zero, ON_GPUS)
{
  static const char *const arrays[] = { "x[4]", "x[]" };

  for (gsize i = 0; i < G_N_ELEMENTS (arrays); i++)
    {
      const char *textures = quoted (
          "layout (binding = 0) uniform texture2D %s; layout (binding = 2) uniform sampler s;" FLOATS_OUT, arrays[i]);
      GschedPlan *plan;

      new_graph ();
      input_of ("a", "f32 1 1");
      input_of ("b", "f32 2 3");
      input_of ("empty", "f32 0 0");
      output_of ("y", "f32 1 4");
      launch_named (texel_kernel (textures, "\n#define AT(i) texelFetch (sampler2D (x[i], s), ivec2 (0), 0).r\n"
                                            "imageStore (y, p.xy, vec4 (vec4 (AT (0), AT (1), AT (2), AT (3))[p.x]));"),
                    "y=y x[3]=b x[0]=a x[2]=empty");
      plan = compile ();
      feed_floats (plan, "a", 5, 0);
      feed_floats (plan, "b", 7, 1);
      feed_floats (plan, "empty", 0, 0);
      assert_floats (output (run (plan), "y"), 0, 5, 0, 0, 7);
    }
}

TEST (unused_bindings_take_anything_or_nothing, ON_GPUS)
{
  GschedKernel *kernel =
      texel_kernel (FLOATS "layout (binding = 2) uniform sampler2D idle; layout (binding = 3) uniform sampler s;"
                           "layout (binding = 4) buffer B { float spare[]; };",
                    "imageStore (y, p.xy, imageLoad (x, p.xy) + 1);");

  input_of ("x", "f32 2 3");
  temporary_of ("t", "f32 2 3");
  output_of ("y", "f32 2 3");
  view_of ("odd", "x", 1, "5");
  OK (gsched_graph_add_kernel (the_graph, kernel, (GschedTensor *[]){ tensor ("x"), tensor ("t"), NULL, NULL }, 4, NULL,
                               ERROR));
  launch (kernel, "t y odd odd");
  assert_float_ramp (run_on_ramp (), 2, 1);
  FAILS (
      gsched_graph_add_kernel (the_graph, kernel, (GschedTensor *[]){ NULL, tensor ("t"), NULL, NULL }, 4, NULL, ERROR),
      INVALID, "“x”");
}

/* The labels of a switch are literals in SPIR-V, and here one of them equals the id of any variable. */
TEST (a_literal_is_no_use_of_a_block, ON_GPU)
{
  g_autoptr (GString) labels = g_string_new (NULL);
  GschedKernel *kernel;

  for (guint label = 1; label < 200; label++)
    g_string_append_printf (labels, "case %u: ", label);
  kernel = glsl (quoted (GLSL_HEAD "layout (binding = 0) buffer Y { uint y; };\n"
                                   "layout (binding = 0) uniform U { uint alias; };\n"
                                   "layout (binding = 1) buffer B { uint spare[]; };\n"
                                   "void main () { switch (gl_LocalInvocationIndex) { %s break; default: y = 7; } }",
                         labels->str));
  outputs ("y", 1);
  OK (gsched_graph_add_kernel (the_graph, kernel, (GschedTensor *[]){ tensor ("y"), NULL }, 2, NULL, ERROR));
  assert_ramp (output (submit (compile ()), "y"), 7, 0);
}

TEST (an_image_gives_only_its_size, ON_GPUS)
{
  add_unary (texel_kernel (FLOATS, "imageStore (y, p.xy, vec4 (imageSize (x)[p.x]));"), "f32 5 9", "f32 1 2");
  assert_floats (run_on_ramp (), 0, 9, 5);
}

TEST (an_empty_picture, ON_GPUS)
{
  add_unary (add_one (), "f32 0 0", "f32 0 0");
  g_assert_cmpuint (gsched_buffer_get_size (run_on_ramp ()), ==, 0);
  add_unary (add_one (), "f32 0 3", "f32 1 1");
  assert_floats (run_on_ramp (), 0, 1);
}

TEST (errors_name_the_node_the_binding_and_the_tensor, ONCE)
{
  GschedKernel *both = texel_kernel (FLOATS, "imageStore (x, p.xy, vec4 (1)); imageStore (y, p.xy, vec4 (1));");

  add_unary (add_one (), "u8 2 3", "f32 2 3");
  FAILS (try_compile (ERROR), INVALID, "Node “only”: Binding “x”, tensor “x”: The format r32f takes f32");
  add_unary (add_one (), "f32 2 3", "f32 6");
  FAILS (try_compile (ERROR), INVALID, "Binding “y”, tensor “y”: The image takes the shape [height, width, channels]");
  add_unary (both, "f32 2 3", "f32 3 2");
  FAILS (try_compile (ERROR), INVALID, "It needs a size, since it writes the images “x” and “y”");
  add_unary (add_one (), "f32 1 1000000", "f32 1 1");
  FAILS (try_compile (ERROR), UNSUPPORTED, "maxImageDimension2D");
}

TEST (a_written_tensor_has_one_layout_in_a_node, ON_GPU)
{
  GschedKernel *mixed =
      texel_kernel ("layout (binding = 0) buffer X { float x[]; };" FLOATS_OUT, "imageStore (y, p.xy, vec4 (x[0]));");

  input_of ("x", "f32 2 4");
  output_of ("y", "f32 2 4");
  launch (add_one (), "x x");
  node ("copy x y");
  assert_float_ramp (run_on_ramp (), 1, 1);

  launch (mixed, "x x");
  FAILS (try_compile (ERROR), INVALID, "another layout");
  new_graph ();
  input_of ("x", "f32 2 4");
  view_of ("tall", "x", 0, "4 2");
  launch (add_one (), "tall x");
  FAILS (try_compile (ERROR), INVALID, "another layout");
}

TEST (views_at_any_element_are_images, ON_GPUS)
{
  input_of ("x", "f32 12");
  output_of ("y", "f32 12");
  view_of ("odd", "y", 1, "1 3");
  view_of ("even", "y", 8, "2 2");
  view_of ("from", "x", 5, "2 3");
  node ("copy x y");
  launch (add_one (), "from odd");
  launch (add_one (), "even even");
  assert_floats (run_on_ramp (), 0, 0, 6, 7, 8, 4, 5, 6, 7, 9, 10, 11, 12);
}

TEST (texels_that_are_not_written_stay, ON_GPUS)
{
  input_of ("x", "f32 2 2");
  output_of ("y", "f32 2 2");
  node ("fill y value=9");
  OK (gsched_operation_set_size (launch (add_one (), "x y"), STRINGS ("1", "2"), ERROR));
  assert_floats (run_on_ramp (), 0, 1, 9, 3, 9);
}

TEST (an_image_is_not_bound_by_the_storage_range, ONCE)
{
  shim.max_storage_range = 1024;
  add_unary (add_one (), "f32 40 41", "f32 40 41");
  assert_float_ramp (run_on_ramp (), 1, 1);
}

/* From "x" to "y", on @ids in turn. Every second kernel samples what the one before has stored. */
static void
add_chain (guint length, const char *type, const char *const *ids)
{
  /* lavapipe allocates for each workgroup, and AddressSanitizer remembers every allocation. So these are large. */
  GschedKernel *kernels[] = {
    texel_kernel (GROUPS_OF_256 FLOATS, ADD_ONE),
    texel_kernel (GROUPS_OF_256 TEXTURE FLOATS_OUT, SAMPLE_AND_ADD_ONE),
  };
  const char *from = "x";

  input_of ("x", type);
  output_of ("y", type);
  for (guint i = 0; i < length; i++)
    {
      const char *to = i + 1 < length ? quoted ("t%u", i) : "y";

      if (i + 1 < length)
        temporary_of (to, type);
      launch (kernels[i % 2], quoted ("%s %s @%s", from, to, ids[i % g_strv_length ((char **) ids)]));
      from = to;
    }
}

static guint64
count_image_arena_bytes (GschedPlan *plan)
{
  guint64 bytes = 0;

  GSCHED_EACH (arena, &schedule_of (plan)->arenas)
    if (arena->holds_images)
      bytes += arena->bytes;
  return bytes;
}

TEST (a_chain_has_no_conversion_and_two_frames, ON_GPUS)
{
  guint64 frame = sizeof (float[256][256]);
  GschedPlan *plan;

  /* Poison lengthens the life of each image by a step. */
  the_flags &= ~GSCHED_DEBUG_POISON;
  add_chain (20, "f32 256 256", STRINGS (the_device));
  plan = compile ();
  g_assert_cmpuint (count_conversions (plan), ==, 0);
  g_assert_cmpuint (count_image_arena_bytes (plan), >=, 2 * frame);
  g_assert_cmpuint (count_image_arena_bytes (plan), <, 3 * frame);
  feed_floats (plan, "x", 0, 1);
  assert_float_ramp (output (run (plan), "y"), 20, 1);
}

/* The estimate for 130 × 130 texels is 256 × 256, with which the plan would not fit. */
TEST (images_are_measured_by_the_driver, ON_GPUS)
{
  the_memory_limit = 3 * sizeof (float[256][256]);
  add_chain (6, "f32 130 130", STRINGS (the_device));
  assert_float_ramp (run_on_ramp (), 6, 1);
}

TEST (a_memory_limit_is_kept, ON_GPUS)
{
  the_memory_limit = sizeof (float[256][256]);
  add_chain (6, "f32 256 256", STRINGS (the_device));
  FAILS (try_compile (ERROR), NO_MEMORY, "");
}

TEST (a_buffer_stays_an_image_between_runs, ON_GPUS)
{
  GschedBuffer *state = KEEP (gsched_buffer_new (the_context (), "f32", SHAPE (9, 11), ERROR));
  guint64 n_recordings;
  int n_image_copies;
  GschedPlan *plan;

  input_of ("x", "f32 9 11");
  launch (add_one (), "x x");
  plan = compile ();
  OK (gsched_plan_bind (plan, "x", state, ERROR));
  for (guint i = 0; i < 3; i++)
    run (plan);
  n_recordings = statistic (the_device, "n-recordings");
  n_image_copies = shim.n_image_copies;
  for (guint i = 0; i < 10; i++)
    run (plan);
  g_assert_cmpuint (statistic (the_device, "n-recordings"), ==, n_recordings);

  /* No recording has a conversion, and none is made between runs. Only the host's read takes one. */
  g_assert_cmpuint (count_conversions (plan), ==, 0);
  g_assert_cmpint (shim.n_image_copies, ==, n_image_copies);
  assert_float_ramp (state, 13, 0);
  g_assert_cmpint (shim.n_image_copies, ==, n_image_copies + 1);
}

TEST (images_pass_between_two_gpus, ON_TWINS)
{
  add_chain (5, "f32 9 11", STRINGS ("gpu0", "gpu1"));
  assert_float_ramp (run_on_ramp (), 5, 1);
}

TEST (a_gpu_that_is_not_used_stays_closed, ON_TWINS)
{
  add_chain (2, "f32 9 11", STRINGS ("gpu1"));
  assert_float_ramp (run_on_ramp (), 2, 1);
  g_assert_cmpint (shim.n_devices, ==, 1);
}

TEST (images_and_buffers_take_turns, ON_GPUS)
{
  GschedKernel *twice =
      texel_kernel ("layout (binding = 0) buffer X { float x[]; }; layout (binding = 1) buffer Y { float y[]; };",
                    "y[p.x] = 2 * x[p.x];");
  GschedPlan *plan;

  input_of ("x", "f32 9 11");
  output_of ("y", "f32 9 11");
  for (guint i = 0; i < 4; i++)
    temporary_of (quoted ("t%u", i), "f32 9 11");
  launch (add_one (), "x t0");
  launch (sample_and_add_one (), "t0 t1");
  launch (twice, "t1 t2");
  launch (twice, "t2 t3");
  launch (sample_and_add_one (), "t3 y");
  plan = compile ();
  g_assert_cmpuint (count_conversions (plan), ==, 2);
  for (guint i = 0; i < 3; i++)
    {
      feed_floats (plan, "x", (float) i, 1);
      assert_float_ramp (output (run (plan), "y"), 4 * ((float) i + 2) + 1, 4);
    }
}

static gboolean
add_one_on_cpu (GschedInvocation *invocation, gpointer data, GError **error)
{
  const float *x = gsched_invocation_get_arg (invocation, 0, NULL);
  float *y = gsched_invocation_get_arg (invocation, 1, NULL);
  guint64 first, past;

  gsched_invocation_get_range (invocation, &first, &past);
  for (guint64 i = first; i < past; i++)
    y[i] = x[i] + 1;
  return TRUE;
}

static GschedKernel *
add_one_anywhere (void)
{
  return KEEP (gsched_kernel_with_func (add_one (), 0, add_one_on_cpu, NULL, NULL, ERROR));
}

TEST (a_c_function_gets_plain_bytes, ON_GPUS)
{
  input_of ("x", "f32 9 11");
  temporary_of ("t", "f32 9 11");
  output_of ("y", "f32 9 11");
  launch (add_one_anywhere (), "x t");
  launch (add_one_anywhere (), "t t @cpu");
  launch (add_one_anywhere (), "t y");
  assert_float_ramp (run_on_ramp (), 3, 1);
}

/* Runs a node that may go anywhere and is far cheaper on the GPU. Returns its device. */
static const char *
run_where_it_can (const char *type)
{
  GschedOperation *operation = add_unary (add_one_anywhere (), type, type);
  GschedPlan *plan;

  OK (gsched_operation_set_device (operation, NULL, ERROR));
  OK (gsched_operation_set_cost (operation, "gpu0", 1, ERROR));
  OK (gsched_operation_set_cost (operation, "cpu", 1e8, ERROR));
  plan = compile ();
  feed_floats (plan, "x", 0, 1);
  assert_float_ramp (output (run (plan), "y"), 1, 1);
  return OK (gsched_plan_get_node_device (plan, "only", ERROR));
}

TEST (a_size_that_the_gpu_lacks_moves_the_node, ONCE)
{
  g_assert_cmpstr (run_where_it_can ("f32 9 11"), ==, "gpu0");
  g_assert_cmpstr (run_where_it_can ("f32 1 200000"), ==, "cpu");
}

TEST (a_format_that_the_gpu_cannot_store_moves_the_node_or_is_named, ONCE)
{
  shim.is_hardware = TRUE;
  shim.weak_format = VK_FORMAT_R32_SFLOAT;
  shim.hidden_format_features = VK_FORMAT_FEATURE_STORAGE_IMAGE_BIT;
  g_assert_cmpstr (run_where_it_can ("f32 9 11"), ==, "cpu");
  g_assert_cmpint (shim.n_images, ==, 0);

  add_unary (add_one (), "f32 9 11", "f32 9 11");
  FAILS (try_compile (ERROR), UNSUPPORTED, "format r32f");
}

TEST (a_format_that_the_gpu_cannot_filter_serves_without_a_filter, ONCE)
{
  GschedKernel *kernel = texel_kernel (TEXTURE FLOATS_OUT, "imageStore (y, p.xy, texture (x, vec2 (0.6, 0.5)));");
  GschedSampler *nearest = keep (g_object_new (GSCHED_TYPE_SAMPLER, "filter", GSCHED_SAMPLER_FILTER_NEAREST, NULL));
  GschedOperation *operation;

  shim.weak_format = VK_FORMAT_R32_SFLOAT;
  shim.hidden_format_features = VK_FORMAT_FEATURE_SAMPLED_IMAGE_FILTER_LINEAR_BIT;
  operation = add_unary (kernel, "f32 1 2", "f32 1 1");
  FAILS (try_compile (ERROR), UNSUPPORTED, "cannot filter textures linearly in the format r32f");
  OK (gsched_operation_set_sampler (operation, "x", nearest, ERROR));
  assert_floats (run_on_ramp (), 0, 1);
}
