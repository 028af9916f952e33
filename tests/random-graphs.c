/* Seeded random graphs give what the same steps give one by one on plain arrays.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "plan/gsched-random.h"
#include "support/pictures.h"

#define N_SEEDS count_seeds (6, 200)
#define N_ROOTS 12
#define N_INPUTS 3
#define N_STEPS 60
#define PIECE 1024
#define LENGTH (4 * PIECE)

typedef struct
{
  guint root;
  guint offset;
} Part;

typedef struct
{
  enum
  {
    FILL,
    COPY,
    AFFINE,
    SUM,
    BUMP,
    STORE,  /* from a texture to an image */
    UPDATE, /* an image, from itself and a buffer */
    N_KINDS
  } kind;
  Part parts[3];
  guint length;
  guint32 number;
  guint width; /* of its images */
} Step;

typedef guint32 Memory[N_ROOTS][LENGTH];

static void
perform (const Step *step, Memory memory)
{
  guint32 *arrays[3];

  for (guint i = 0; i < 3; i++)
    arrays[i] = &memory[step->parts[i].root][step->parts[i].offset];
  if (step->kind == COPY)
    memmove (arrays[1], arrays[0], step->length * sizeof (guint32));
  for (guint i = 0; i < step->length; i++)
    {
      if (step->kind == FILL)
        arrays[0][i] = step->number;
      if (step->kind == BUMP)
        arrays[0][i]++;
      if (step->kind == AFFINE)
        arrays[1][i] = 3 * arrays[0][i] + step->number;
      if (step->kind == STORE)
        arrays[1][i] = 5 * arrays[0][i];
      if (step->kind == UPDATE)
        arrays[1][i] += arrays[0][i];
      if (step->kind == SUM)
        arrays[2][i] = arrays[0][i] + arrays[1][i];
    }
}

static Step
invent (GschedRandom *random, guint n_kinds)
{
  Step step = { gsched_random_below (random, n_kinds), .length = PIECE << gsched_random_below (random, 3),
                .number = gsched_random_next (random) };
  guint root = gsched_random_below (random, N_ROOTS);

  step.width = 32 << gsched_random_below (random, 2);

  /* Only a copy may have arguments that overlap in part. */
  for (guint i = 0; i < 3; i++, root += gsched_random_below (random, 3) + (step.kind != COPY))
    step.parts[i] = (Part){ root % N_ROOTS, PIECE * gsched_random_below (random, (LENGTH - step.length) / PIECE + 1) };
  return step;
}

static void
add_image_step (const Step *step, guint index, const char *id)
{
  const char *images = "layout (binding = 1, r32ui) uniform uimage2D y;";
  const char *shape = quoted ("%u %u", step->length / step->width, step->width);
  GschedKernel *kernel;

  if (step->kind == STORE)
    kernel = texel_kernel (quoted ("layout (binding = 0) uniform usampler2D x; %s", images),
                           "imageStore (y, p.xy, 5 * texelFetch (x, p.xy, 0));");
  else
    kernel = texel_kernel (quoted ("layout (binding = 0) buffer X { uint x[]; }; %s", images),
                           "imageStore (y, p.xy, imageLoad (y, p.xy) + x[p.y * imageSize (y).x + p.x]);");
  for (guint i = 0; i < 2; i++)
    view_of (quoted ("v%u.%u", index, i), quoted ("r%u", step->parts[i].root), step->parts[i].offset, shape);

  /* These kernels have no C function. */
  launch (kernel, quoted ("v%u.0 v%u.1 @%s", index, index, g_str_equal (id, "cpu") ? "gpu" : id));
}

static void
add_step (const Step *step, guint index, const char *id)
{
  static const char *const names[] = { "fill", "copy", "affine", "sum", "bump" };
  static const guint n_args[] = { 1, 2, 2, 3, 1 };
  g_autoptr (GString) text = g_string_new (names[step->kind]);

  for (guint i = 0; i < n_args[step->kind]; i++)
    {
      view (quoted ("v%u.%u", index, i), quoted ("r%u", step->parts[i].root), step->parts[i].offset, step->length);
      g_string_append_printf (text, " v%u.%u", index, i);
    }
  if (step->kind == FILL)
    g_string_append_printf (text, " value=%u", step->number);
  if (step->kind == AFFINE)
    g_string_append_printf (text, " a=3 b=%u", step->number);
  node ("%s @%s", text->str, id);
}

/* The inputs come first, and every second root after them is an output. */
static void
check_seed (guint seed, const char *const *ids, gboolean has_images)
{
  g_autofree Memory *memory = g_new0 (Memory, 1);
  GschedRandom random = { seed };
  GschedBuffer *buffers[N_ROOTS] = { 0 };
  Step steps[N_STEPS];
  GschedPlan *plan;
  GschedRun *last = NULL;

  g_set_object (&the_graph, keep (gsched_graph_new ()));
  for (guint root = 0; root < N_ROOTS; root++)
    {
      if (root < N_INPUTS)
        inputs (quoted ("r%u", root), LENGTH);
      else
        (root % 2 ? outputs : temporaries) (quoted ("r%u", root), LENGTH);
      if (root >= N_INPUTS)
        OK (gsched_tensor_start_as_zeros (tensor (quoted ("r%u", root)), ERROR));
    }
  for (guint i = 0; i < N_STEPS; i++)
    {
      const char *id = ids[gsched_random_below (&random, g_strv_length ((char **) ids))];

      steps[i] = invent (&random, has_images ? N_KINDS : STORE);
      if (steps[i].kind < STORE)
        add_step (&steps[i], i, id);
      else
        add_image_step (&steps[i], i, id);
    }

  plan = compile ();
  for (guint root = 0; root < N_INPUTS; root++)
    {
      buffers[root] = feed (plan, quoted ("r%u", root), seed, root + 1);
      memcpy ((*memory)[root], contents (buffers[root]), sizeof (*memory)[root]);
    }
  for (guint repeat = 0; repeat < 3; repeat++)
    {
      last = submit (plan);
      memset ((*memory)[N_INPUTS], 0, (N_ROOTS - N_INPUTS) * sizeof (*memory)[0]);
      for (guint i = 0; i < N_STEPS; i++)
        perform (&steps[i], *memory);
    }

  g_test_message ("Seed %u", seed);
  for (guint root = 0; root < N_ROOTS; root++)
    if (root < N_INPUTS || root % 2)
      g_assert_cmpmem (contents (root < N_INPUTS ? buffers[root] : output (last, quoted ("r%u", root))),
                       sizeof (*memory)[root], (*memory)[root], sizeof (*memory)[root]);
}

static void
check_seeds (const char *const *ids)
{
  for (guint seed = 0; seed < N_SEEDS; seed++)
    check_seed (seed, ids, seed % 2);
}

TEST (on_one_device, ON_EACH) { check_seeds (STRINGS (the_device)); }

TEST (across_devices, ON_TWINS) { check_seeds (STRINGS ("cpu", "gpu0", "gpu1", "any")); }

TEST (across_devices_that_share_memory, ONCE)
{
  the_flags |= GSCHED_DEBUG_TWIN;
  check_seeds (STRINGS ("cpu", "gpu0", "gpu1", "any"));
}

TEST (with_little_memory, ON_GPUS | ON_TWINS)
{
  the_memory_limit = 4 * sizeof (guint32[LENGTH]);
  for (guint seed = 0; seed < N_SEEDS; seed++)
    check_seed (seed, STRINGS ("gpu", "gpu", "gpu0", "cpu"), FALSE);
}

/* A conversion needs room for both layouts. */
TEST (with_images_and_little_memory, ON_GPUS | ON_TWINS)
{
  the_memory_limit = 8 * sizeof (guint32[LENGTH]);
  for (guint seed = 0; seed < N_SEEDS / 2; seed++)
    check_seed (seed, STRINGS ("gpu", "gpu", "gpu0", "cpu"), TRUE);
}

TEST (one_node_at_a_time, ON_TWINS)
{
  the_flags |= GSCHED_DEBUG_SERIAL;
  check_seeds (STRINGS ("cpu", "gpu0", "gpu1"));
}
