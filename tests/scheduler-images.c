/* Buffers become images for the kernels that need them so, and every other use still gets their bytes.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "plan/gsched-random.h"
#include "support/image-kernels.h"
#include "support/sharing.h"

#define LENGTH 1024
#define BYTES sizeof (guint32[LENGTH])
/* Enough for a conversion to keep off the bus, and few enough rows for any GPU. */
#define LARGE_LENGTH (4096 * IMAGE_WIDTH)

#define assert_layouts(buffer, expected) g_assert_cmpstr (layouts (buffer), ==, expected)

static guint64
bump_image (GschedScheduler *scheduler, GschedBuffer *buffer, GschedWorkOptions *options)
{
  return enqueue (scheduler, new_launch ("image-bump", 0, 0), BUFFERS (rows (buffer)), options);
}

/* The ramp 1 + i, whose only replica is an image. */
static GschedBuffer *
new_image (GschedScheduler *scheduler, guint length)
{
  GschedBuffer *buffer = ramp (length, 0, 1);

  bump_image (scheduler, buffer, on ("gpu0"));
  assert_layouts (buffer, "gpu0:image");
  return buffer;
}

static GschedBuffer *
zeros (guint length)
{
  return KEEP (gsched_buffer_new (the_context (), "u32", SHAPE (length), ERROR));
}

static GschedBuffer *
slice (GschedBuffer *buffer, guint offset, guint length)
{
  return KEEP (gsched_buffer_slice (buffer, offset, SHAPE (length), ERROR));
}

static GschedLaunch *
launch_of (const char *source)
{
  return KEEP (gsched_launch_new (glsl (source), ERROR));
}

static GschedMemoryPool *
gpu_pool (void)
{
  return gsched_device_get_pool (device ("gpu0"));
}

TEST (a_chain_of_image_kernels_keeps_its_buffers_images, ON_GPUS)
{
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedLaunch *step = new_launch ("image-affine", 1, 1);
  GschedBuffer *x = rows (ramp (LENGTH, 0, 1));
  GschedBuffer *y = rows (zeros (LENGTH));

  for (guint i = 0; i < 5; i++)
    {
      enqueue (scheduler, step, BUFFERS (x, y), NULL);
      enqueue (scheduler, step, BUFFERS (y, x), NULL);
      assert_layouts (x, "gpu0:image");
      assert_layouts (y, "gpu0:image");
    }
  assert_ramp (x, 10, 1);
  assert_ramp (y, 9, 1);
}

TEST (a_new_buffer_is_an_image_of_zeros, ON_GPUS)
{
  GschedBuffer *x = zeros (LENGTH);

  bump_image (new_scheduler (0, 0), x, NULL);
  assert_ramp (x, 1, 0);
}

static void
use_in_every_way (guint length)
{
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedBuffer *target = zeros (length);
  GschedBuffer *x;
  GschedMapping *mapping;

  assert_ramp (slice (new_image (scheduler, length), 7, 100), 8, 1);

  x = new_image (scheduler, length);
  mapping = KEEP (gsched_buffer_map (x, GSCHED_ACCESS_READ | GSCHED_ACCESS_WRITE, NULL, ERROR));
  for (guint i = 0; i < length; i++)
    ((guint32 *) gsched_mapping_get_memory (mapping, NULL))[i] *= 2;
  gsched_mapping_unmap (mapping);
  bump_image (scheduler, x, NULL);
  assert_ramp (x, 3, 2);

  x = new_image (scheduler, length);
  KEEP (gsched_buffer_fill (slice (x, 0, 5), GSCHED_INT (9), ERROR));
  bump_image (scheduler, x, NULL);
  assert_ramp (slice (x, 0, 5), 10, 0);
  assert_ramp (slice (x, 5, length - 5), 7, 1);

  KEEP (gsched_buffer_copy_from (target, new_image (scheduler, length), ERROR));
  assert_ramp (target, 1, 1);

  x = new_image (scheduler, length);
  enqueue (scheduler, new_launch ("bump", 0, 0), BUFFERS (x), NULL);
  bump_image (scheduler, x, NULL);
  bump_image (scheduler, x, on ("cpu"));
  bump_image (scheduler, x, NULL);
  KEEP (gsched_buffer_prefetch (x, device ("gpu0"), ERROR));
  assert_layouts (x, "gpu0:image");
  assert_ramp (x, 5, 1);
  drain (scheduler);
}

TEST (every_use_gets_the_bytes_of_an_image, ON_GPUS)
{
  use_in_every_way (LENGTH);
  use_in_every_way (LARGE_LENGTH);
}

TEST (every_use_works_in_a_pool_that_holds_only_the_image, ON_GPUS)
{
  the_memory_limit = measure_rows (LARGE_LENGTH);
  use_in_every_way (LARGE_LENGTH);
  g_assert_cmpuint (gsched_memory_pool_get_peak (gpu_pool ()), <=, the_memory_limit);
}

TEST (an_image_moves_between_gpus, ON_TWINS)
{
  GschedScheduler *scheduler = new_scheduler (0, 0);

  for (guint length = LENGTH; length <= LARGE_LENGTH; length *= LARGE_LENGTH / LENGTH)
    {
      GschedBuffer *x = new_image (scheduler, length);

      bump_image (scheduler, x, on ("gpu1"));
      assert_layouts (x, "gpu1:image");
      enqueue (scheduler, new_launch ("bump", 0, 0), BUFFERS (x), on ("gpu0"));
      bump_image (scheduler, x, on ("gpu1"));
      assert_ramp (x, 4, 1);
    }
}

TEST (a_kernel_goes_to_the_gpu_that_has_its_image, ON_TWINS)
{
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedBuffer *x = ramp (LARGE_LENGTH, 0, 1);
  GschedLaunch *launch = new_launch ("image-bump", 0, 0);

  bump_image (scheduler, x, on ("gpu1"));
  drain (scheduler);

  /* With another size, the kernel's own time is the same guess on both. */
  OK (gsched_launch_set_size (launch, SHAPE (IMAGE_WIDTH + 1, LARGE_LENGTH / IMAGE_WIDTH), ERROR));
  enqueue (scheduler, launch, BUFFERS (rows (x)), on ("gpu"));
  assert_layouts (x, "gpu1:image");
  assert_ramp (x, 2, 1);
}

TEST (a_buffer_is_one_image_after_another, ON_GPUS)
{
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedBuffer *x = new_image (scheduler, LENGTH);
  GschedBuffer *wide = KEEP (gsched_buffer_reinterpret (x, "u32", SHAPE (LENGTH / 128, 128), ERROR));

  enqueue (scheduler, new_launch ("image-bump", 0, 0), BUFFERS (wide), NULL);
  bump_image (scheduler, x, NULL);
  assert_ramp (x, 3, 1);
}

TEST (small_images_share_blocks, ON_GPU)
{
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedBuffer *buffers[64];
  guint64 n_before = statistic ("gpu0", "n-allocations");

  /* Their sizes differ, so that the ranges need aligning. */
  for (guint i = 0; i < G_N_ELEMENTS (buffers); i++)
    {
      buffers[i] = zeros (IMAGE_WIDTH * (1 + i % 7));
      for (guint j = 0; j <= i % 3; j++)
        bump_image (scheduler, buffers[i], NULL);
    }
  drain (scheduler);
  g_assert_cmpuint (statistic ("gpu0", "n-allocations") - n_before, <, 8);
  for (guint i = 0; i < G_N_ELEMENTS (buffers); i++)
    assert_ramp (buffers[i], 1 + i % 3, 0);
}

TEST (accepted_work_on_images_outlasts_a_full_pool_and_a_lower_budget, ON_GPUS)
{
  GschedRandom random = { 1 };
  GschedBuffer *buffers[8];
  guint32 counts[G_N_ELEMENTS (buffers)] = { 0 };
  GschedScheduler *scheduler;
  GschedEvent *gate;
  guint64 ticket;

  the_memory_limit = 5 * measure_rows (LENGTH) / 2;
  scheduler = new_scheduler (0, 0);
  for (guint i = 0; i < G_N_ELEMENTS (buffers); i++)
    buffers[i] = ramp (LENGTH, 0, i);
  ticket = add_gate (scheduler, &gate);
  for (guint step = 0; step < 100; step++)
    {
      guint i = gsched_random_below (&random, G_N_ELEMENTS (buffers));

      if (gsched_random_below (&random, 3) == 0)
        enqueue (scheduler, new_launch ("bump", 0, 0), BUFFERS (buffers[i]), after (ticket));
      else
        bump_image (scheduler, buffers[i], after (ticket));
      counts[i]++;
    }

  gsched_memory_pool_set_budget (gpu_pool (), BYTES / 2);
  FAILS (gsched_scheduler_launch (scheduler, new_launch ("image-bump", 0, 0), BUFFERS (rows (zeros (LENGTH))),
                                  on ("gpu0"), ERROR),
         NO_MEMORY, "bytes");
  open_gate (gate);
  drain (scheduler);
  for (guint i = 0; i < G_N_ELEMENTS (buffers); i++)
    assert_ramp (buffers[i], counts[i], i);
  g_assert_cmpuint (gsched_memory_pool_get_peak (gpu_pool ()), <=, the_memory_limit);
}

static GschedWorkOptions *
after_a_failure (GschedScheduler *scheduler)
{
  g_autoptr (GError) cause = g_error_new_literal (GSCHED_ERROR, GSCHED_ERROR_FAILED, "no frame");
  GschedEvent *gate;
  guint64 ticket = add_gate (scheduler, &gate);

  OK (gsched_event_fail (gate, cause, ERROR));
  return after (ticket);
}

TEST (failed_ranges_and_recovery_pass_through_conversions, ON_GPUS | ON_TWINS)
{
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedBuffer *x = new_image (scheduler, LENGTH);
  GschedBuffer *y = ramp (LENGTH, 0, 1);

  bump_image (scheduler, x, after_a_failure (scheduler));
  enqueue (scheduler, new_launch ("bump", 0, 0), BUFFERS (x), on ("cpu"));
  bump_image (scheduler, x, NULL);
  FAILS (gsched_buffer_read (x, NULL, ERROR), FAILED, "no frame");
  finish (KEEP (gsched_buffer_recover (x, ERROR)));
  bump_image (scheduler, x, NULL);
  assert_ramp (x, 2, 1);

  /* A failed part fails the image's reader, and leaves the rest readable. */
  enqueue (scheduler, new_launch ("bump", 0, 0), BUFFERS (slice (y, 0, 64)), after_a_failure (scheduler));
  enqueue (scheduler, new_launch ("image-affine", 1, 0), BUFFERS (rows (y), rows (x)), NULL);
  FAILS (gsched_buffer_read (x, NULL, ERROR), FAILED, "no frame");
  assert_ramp (slice (y, 64, LENGTH - 64), 64, 1);
}

TEST (a_slice_is_copied_to_become_an_image, ON_GPUS)
{
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedLaunch *affine = new_launch ("image-affine", 2, 0);
  GschedBuffer *x = new_image (scheduler, LENGTH);

  enqueue (scheduler, affine, BUFFERS (rows (slice (x, 3, 256)), rows (slice (x, 512, 256))), NULL);
  assert_ramp (slice (x, 0, 512), 1, 1);
  assert_ramp (slice (x, 512, 256), 8, 2);
  assert_ramp (slice (x, 768, 256), 769, 1);

  enqueue (scheduler, affine, BUFFERS (rows (slice (x, 0, 256)), rows (slice (x, 0, 256))), NULL);
  assert_ramp (slice (x, 0, 256), 2, 2);
  FAILS (gsched_scheduler_launch (scheduler, affine, BUFFERS (rows (slice (x, 0, 256)), rows (slice (x, 32, 256))),
                                  on ("gpu0"), ERROR),
         INVALID, "another layout");
}

TEST (shared_memory_has_an_images_bytes_when_its_ticket_ends, ON_GPUS)
{
  GschedScheduler *scheduler = new_scheduler (0, 0);
  guint32 *memory = g_new0 (guint32, LENGTH);
  GschedBuffer *wrapped =
      KEEP (gsched_buffer_new_wrapped (the_context (), "u32", SHAPE (LENGTH), memory, BYTES, g_free, memory, ERROR));
  int fd = keep_fd (new_memfd (BYTES));
  GschedBuffer *mapped = KEEP (gsched_buffer_new_from_memfd (the_context (), "u32", SHAPE (LENGTH), fd, 0, ERROR));
  GschedEvent *gate;
  guint64 ticket;

  bump_image (scheduler, wrapped, NULL);
  OK (gsched_scheduler_wait (scheduler, bump_image (scheduler, slice (wrapped, 64, 64), NULL), NULL, ERROR));
  for (guint i = 0; i < LENGTH; i++)
    g_assert_cmpuint (memory[i], ==, i / 64 == 1 ? 2 : 1);

  /* Another process writes until the gate opens, and again after the kernel. */
  for (guint round = 0; round < 2; round++)
    {
      ticket = bump_image (scheduler, mapped, after (add_gate (scheduler, &gate)));
      store_ramp (fd, 0, LENGTH, 10 * round, 3);
      open_gate (gate);
      OK (gsched_scheduler_wait (scheduler, ticket, NULL, ERROR));
      assert_stored (fd, 0, LENGTH, 10 * round + 1, 3);
    }
  OK (gsched_scheduler_wait (scheduler, bump_image (scheduler, slice (mapped, 0, 64), NULL), NULL, ERROR));
  assert_stored (fd, 0, 64, 12, 3);
}

TEST (bad_images_are_refused_with_their_cause, ON_GPU)
{
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedLaunch *mixed = launch_of (GLSL_HEAD "layout (binding = 0) readonly buffer X { uint x[]; };\n"
                                             "layout (binding = 1, r32ui) writeonly uniform uimage2D y;\n"
                                             "void main () { uvec2 p = gl_GlobalInvocationID.xy;\n"
                                             "  if (p.x < 32u) imageStore (y, ivec2 (p), uvec4 (x[p.y])); }\n");
  GschedBuffer *x = ramp (LENGTH, 0, 1);
  GschedBuffer *floats = KEEP (gsched_buffer_new (the_context (), "f32", SHAPE (4, 4), ERROR));
  GschedBuffer *too_wide = KEEP (gsched_buffer_new (the_context (), "u32", SHAPE (1, 1 << 20), ERROR));

  FAILS (gsched_scheduler_launch (scheduler, mixed, BUFFERS (x, rows (x)), NULL, ERROR), INVALID, "another layout");
  FAILS (gsched_scheduler_launch (scheduler, mixed, BUFFERS (x, floats), NULL, ERROR), INVALID, "r32ui takes u32");
  FAILS (gsched_scheduler_launch (scheduler, mixed, BUFFERS (x, too_wide), NULL, ERROR), UNSUPPORTED,
         "maxImageDimension2D");
  FAILS (gsched_scheduler_launch (scheduler, mixed, BUFFERS (x, NULL), NULL, ERROR), INVALID, "“y”");
  assert_ramp (x, 0, 1);

  /* A kernel with a C function has another device to go to. */
  enqueue (scheduler, new_launch ("image-bump", 0, 0), BUFFERS (too_wide), on (NULL));
  assert_ramp (too_wide, 1, 0);
  enqueue (scheduler, mixed, BUFFERS (x, rows (zeros (0))), NULL);
  drain (scheduler);
}

TEST (a_launch_keeps_the_sampler_that_it_had, ON_GPU)
{
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedLaunch *launch = launch_of (
      GLSL_HEAD "layout (binding = 0) uniform usampler2D x;\n"
                "layout (binding = 1) writeonly buffer Y { uint y[]; };\n"
                "void main () { y[gl_GlobalInvocationID.x] = textureLod (x, vec2 (1.0 + 2.5 / 32.0, 0.5), 0.0).r; }\n");
  GschedSampler *sampler = keep (gsched_sampler_new ());
  GschedBuffer *x = rows (ramp (IMAGE_WIDTH, 0, 1));
  GschedBuffer *results[] = { zeros (64), zeros (64), zeros (64) };

  OK (gsched_launch_set_size (launch, SHAPE (64), ERROR));
  enqueue (scheduler, launch, BUFFERS (x, results[0]), NULL);
  gsched_sampler_set_address (sampler, GSCHED_SAMPLER_ADDRESS_REPEAT);
  OK (gsched_launch_set_sampler (launch, "x", sampler, ERROR));
  enqueue (scheduler, launch, BUFFERS (x, results[1]), NULL);
  OK (gsched_launch_set_sampler (launch, "x", NULL, ERROR));
  enqueue (scheduler, launch, BUFFERS (x, results[2]), NULL);

  assert_ramp (results[0], IMAGE_WIDTH - 1, 0);
  assert_ramp (results[1], 2, 0);
  assert_ramp (results[2], IMAGE_WIDTH - 1, 0);
  g_assert_false (gsched_launch_set_sampler (launch, "y", sampler, NULL));
}

TEST (a_uniform_block_is_a_buffer_or_parameters, ON_GPU)
{
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedLaunch *launch =
      launch_of (GLSL_HEAD "layout (binding = 0) uniform U { uint first; uint step; };\n"
                           "layout (binding = 1) buffer Unused { uint unused[]; };\n"
                           "layout (binding = 2) writeonly buffer Y { uint y[]; };\n"
                           "void main () { uint i = gl_GlobalInvocationID.x; y[i] = first + step * i; }\n");
  GschedBuffer *results[] = { zeros (64), zeros (64), zeros (64), zeros (64) };

  OK (gsched_launch_set_size (launch, SHAPE (64), ERROR));
  enqueue (scheduler, launch, BUFFERS (ramp (4, 5, 1), zeros (1), results[0]), NULL);
  OK (gsched_launch_set_param (launch, "first", GSCHED_INT (1), ERROR));
  FAILS (gsched_scheduler_launch (scheduler, launch, BUFFERS (NULL, NULL, results[1]), NULL, ERROR), INVALID,
         "“step” has no value");
  for (guint i = 1; i < 3; i++)
    {
      OK (gsched_launch_set_param (launch, "step", GSCHED_INT (i), ERROR));
      enqueue (scheduler, launch, BUFFERS (NULL, NULL, results[i]), NULL);
    }
  enqueue (scheduler, launch, BUFFERS (ramp (4, 8, 1), NULL, results[3]), NULL);

  assert_ramp (results[0], 5, 6);
  assert_ramp (results[1], 1, 1);
  assert_ramp (results[2], 1, 2);
  assert_ramp (results[3], 8, 9);
}

TEST (names_give_elements_and_addresses_in_any_order, ON_GPUS)
{
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedLaunch *launch =
      launch_of ("#version 450\n#extension GL_EXT_buffer_reference : require\n"
                 "layout (local_size_x = 32) in;\n"
                 "layout (buffer_reference) readonly buffer Words { uint at[]; };\n"
                 "layout (push_constant) uniform P { Words offsets; };\n"
                 "layout (binding = 0, r32ui) readonly uniform uimage2D x[3];\n"
                 "layout (binding = 1, r32ui) writeonly uniform uimage2D y;\n"
                 "void main () { ivec2 p = ivec2 (gl_GlobalInvocationID.xy);\n"
                 "  imageStore (y, p, imageLoad (x[0], p) + 10u * imageLoad (x[1], p) + 100u * imageLoad (x[2], p)\n"
                 "                    + offsets.at[32 * p.y + p.x]); }\n");
  GschedBuffer *x = rows (ramp (LENGTH, 0, 1));
  GschedBuffer *y = rows (zeros (LENGTH));
  GschedBuffer *offsets = slice (ramp (LENGTH + 1, 0, 1000), 1, LENGTH);

  g_assert_false (gsched_launch_set_arg_names (launch, STRINGS ("y", "x[3]"), NULL));
  g_assert_false (gsched_launch_set_arg_names (launch, STRINGS ("y", "y"), NULL));
  OK (gsched_launch_set_arg_names (launch, STRINGS ("offsets", "x[2]", "y", "x[0]"), ERROR));
  FAILS (gsched_scheduler_launch (scheduler, launch, BUFFERS (x, y), NULL, ERROR), INVALID, "4 names");

  enqueue (scheduler, launch, BUFFERS (offsets, x, y, x), NULL);
  assert_ramp (y, 1000, 1101);
  enqueue (scheduler, launch, BUFFERS (offsets, NULL, y, x), NULL);
  assert_ramp (y, 1000, 1001);
}

TEST (a_c_function_gets_named_arguments_in_its_own_order, ON_EACH)
{
  GschedLaunch *affine = new_launch ("affine", 2, 1);
  GschedBuffer *y = zeros (LENGTH);

  OK (gsched_launch_set_arg_names (affine, STRINGS ("1", "0"), ERROR));
  enqueue (new_scheduler (0, 0), affine, BUFFERS (y, ramp (LENGTH, 0, 1)), NULL);
  assert_ramp (y, 1, 2);
}

static gboolean
never_runs (GschedInvocation *invocation, gpointer data, GError **error)
{
  g_assert_not_reached ();
}

TEST (a_c_function_does_not_run_without_an_argument, ONCE)
{
  GschedKernel *shader = glsl (GLSL_HEAD "layout (binding = 0) buffer Unused { uint unused[]; };\n"
                                         "layout (binding = 1) buffer Y { uint y[]; };\n"
                                         "void main () { y[gl_GlobalInvocationID.x] = 7u; }\n");
  GschedLaunch *launch =
      KEEP (gsched_launch_new (KEEP (gsched_kernel_with_func (shader, 1, never_runs, NULL, NULL, ERROR)), ERROR));
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedBuffer *y = zeros (64);

  FAILS (gsched_scheduler_launch (scheduler, launch, BUFFERS (NULL, y), on ("cpu"), ERROR), UNSUPPORTED,
         "one tensor for each binding");
  enqueue (scheduler, launch, BUFFERS (NULL, y), on (NULL));
  assert_ramp (y, 7, 0);
}

TEST (a_plans_buffers_stay_images_and_it_records_nothing, ON_GPUS)
{
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedBuffer *buffers[] = { ramp (LENGTH, 0, 1), zeros (LENGTH) };
  guint64 n_recordings = 0;
  GschedPlan *plan;

  inputs ("x", LENGTH);
  temporaries ("a", LENGTH);
  outputs ("y", LENGTH);
  view_rows ("x", LENGTH);
  view_rows ("a", LENGTH);
  view_rows ("y", LENGTH);
  launch (test_kernel ("image-affine"), "X A a=1 b=1");
  launch (test_kernel ("image-affine"), "A Y a=1 b=2");
  plan = compile ();

  for (guint i = 0; i < 10; i++)
    {
      OK (gsched_plan_bind (plan, "x", buffers[i % 2], ERROR));
      OK (gsched_plan_bind (plan, "y", buffers[1 - i % 2], ERROR));
      run (plan);
      assert_layouts (buffers[1 - i % 2], "gpu0:image");
      if (i == 3)
        n_recordings = statistic ("gpu0", "n-recordings");
    }
  g_assert_cmpuint (statistic ("gpu0", "n-recordings"), ==, n_recordings);
  assert_layouts (buffers[1], "gpu0:image");
  bump_image (scheduler, buffers[0], NULL);
  assert_ramp (buffers[0], 31, 1);

  /* A new image may lie where one that a recording holds has been. */
  for (guint i = 0; i < 4; i++)
    {
      finish (KEEP (gsched_buffer_fill (buffers[1], GSCHED_INT (i), ERROR)));
      run (plan);
      assert_ramp (buffers[0], i + 3, 0);
    }

  OK (gsched_plan_bind (plan, "x", slice (ramp (LENGTH + 1, 0, 1), 1, LENGTH), ERROR));
  buffers[1] = zeros (2 * LENGTH);
  OK (gsched_plan_bind (plan, "y", slice (buffers[1], LENGTH, LENGTH), ERROR));
  run (plan);
  assert_ramp (slice (buffers[1], 0, LENGTH), 0, 0);
  assert_ramp (slice (buffers[1], LENGTH, LENGTH), 4, 1);
}
