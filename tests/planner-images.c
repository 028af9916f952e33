/* How the planner places and converts images, and what its verifier catches, on machines that nobody owns.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "io/gsched-machine-file.h"
#include "plan/gsched-plan-cache.h"
#include "support/harness.h"
#include "support/problems.h"

#define FRAME_BYTES 1000
/* What make_image() says that a frame takes on the first GPU. */
#define IMAGE_BYTES GSCHED_KIB
#define GPU_POOL 1

#define READ GSCHED_ACCESS_READ
#define WRITE GSCHED_ACCESS_WRITE

/* A problem on two GPUs, and its latest schedule. */
typedef struct
{
  GschedMachineModel *model;
  GschedProblem problem;
  GschedSchedule *schedule;
} Case;

static void
case_clear (Case *c)
{
  gsched_machine_model_unref (c->model);
  gsched_problem_clear (&c->problem);
  g_clear_pointer (&c->schedule, gsched_schedule_unref);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Case, case_clear)

static guint32
add_frame (Case *c, GschedRole role)
{
  return add_root (&c->problem, FRAME_BYTES, role);
}

static void
add_node_on (Case *c, guint device)
{
  float costs[] = { -1, -1, -1 };

  g_assert_true (device == 1 || device == 2);
  costs[device] = 1;
  add_node (&c->problem, c->model, costs);
}

static GschedUse *
add_image (Case *c, guint32 root, GschedAccess access)
{
  GschedUse *use = add_use (&c->problem, root, access);

  make_image (&c->problem, c->model, use, GSCHED_FORMAT_R8);
  return use;
}

/* Image kernels on the first GPU, from an input through temporaries to an output. */
static void
add_chain (Case *c, guint length)
{
  guint32 frame = add_frame (c, GSCHED_ROLE_INPUT);

  for (guint i = 1; i <= length; i++)
    {
      add_node_on (c, 1);
      add_image (c, frame, READ);
      frame = add_frame (c, i == length ? GSCHED_ROLE_OUTPUT : GSCHED_ROLE_TEMPORARY);
      add_image (c, frame, WRITE);
    }
}

static gboolean
verify (const Case *c, GError **error)
{
  return gsched_schedule_verify (c->schedule, &c->problem, c->model, error);
}

static gboolean
try_plan (Case *c, GError **error)
{
  guint32 culprit;

  g_clear_pointer (&c->schedule, gsched_schedule_unref);
  c->schedule = gsched_schedule_new (&c->problem, c->model, &culprit, error);
  return c->schedule != NULL && verify (c, error);
}

/* Plans, and gives a letter for each step: a Node, a Transfer, Poison, or a conversion In to or Out of an image. */
static const char *
plan (Case *c)
{
  GString *text = g_string_new (NULL);

  OK (try_plan (c, ERROR));
  GSCHED_EACH (step, &c->schedule->steps)
    {
      const GschedOperand *first = &c->schedule->operands.data[step->first_operand];

      if (step->kind == GSCHED_STEP_CONVERT)
        g_string_append_c (text, c->schedule->places.data[first->place].image != 0 ? 'O' : 'I');
      else if (step->kind == GSCHED_STEP_NODE)
        g_string_append_c (text, 'N');
      else
        g_string_append_c (text, step->kind == GSCHED_STEP_TRANSFER ? 'T' : 'P');
    }
  return keep_full (g_string_free (text, FALSE), g_free);
}

static GschedOperand *
operand_of (const Case *c, guint step, guint index)
{
  return &c->schedule->operands.data[c->schedule->steps.data[step].first_operand + index];
}

static GschedPlace *
place_of (const Case *c, guint step, guint index)
{
  return &c->schedule->places.data[operand_of (c, step, index)->place];
}

/* Images and linear bytes have separate arenas, so a budget must hold the largest node's of each. */
#define SURE_BUDGET (20 * GSCHED_KIB)

TEST (random_plans_are_sound_and_within_budget, ONCE)
{
  guint n_seeds = count_seeds (300, 5000);
  guint n_refused = 0, n_converting = 0, n_with_slots = 0;

  for (guint seed = 0; seed < n_seeds; seed++)
    {
      GschedRandom random = { seed };
      g_auto (Case) c = { .model = random_model (&random) };
      g_autoptr (GError) error = NULL;
      guint64 least_budget = GSCHED_UNLIMITED;
      gboolean converts = FALSE, has_slot = FALSE;

      g_test_message ("Seed %u", seed);
      c.problem.debug = seed % 4 == 0 ? GSCHED_DEBUG_POISON : GSCHED_DEBUG_NONE;
      random_problem (&c.problem, &random, c.model, 1 + gsched_random_below (&random, 60));
      add_random_images (&c.problem, &random, c.model);
      for (guint device = 0; device < c.model->n_devices; device++)
        least_budget = MIN (least_budget, c.model->devices[device].memory_bytes);
      if (!try_plan (&c, &error))
        {
          g_assert_error (error, GSCHED_ERROR, GSCHED_ERROR_NO_MEMORY);
          g_assert_cmpuint (least_budget, <, SURE_BUDGET);
          n_refused++;
          continue;
        }

      for (guint pool = 0; pool < 2 * c.model->n_devices - 1; pool++)
        {
          guint64 arena_bytes = 0;

          GSCHED_EACH (arena, &c.schedule->arenas)
            arena_bytes += arena->pool == pool ? arena->bytes : 0;
          g_assert_cmpuint (arena_bytes, <=, c.schedule->peak_bytes[pool]);
          g_assert_cmpuint (c.schedule->peak_bytes[pool], <=, gsched_machine_model_budget (c.model, pool));
        }
      GSCHED_EACH (step, &c.schedule->steps)
        converts |= step->kind == GSCHED_STEP_CONVERT;
      GSCHED_EACH (place, &c.schedule->places)
        has_slot |= place->image != 0 && place->arena == GSCHED_NONE;
      n_converting += converts;
      n_with_slots += has_slot;
    }
  g_test_message ("%u refused, %u converting, %u with image slots", n_refused, n_converting, n_with_slots);
  g_assert_cmpuint (n_refused, <, n_seeds / 10);
  g_assert_cmpuint (n_converting, >, n_seeds / 2);
  g_assert_cmpuint (n_with_slots, >, n_seeds / 4);
}

TEST (a_chain_has_two_frames_and_no_conversion, ONCE)
{
  g_auto (Case) c = { .model = textbook_model (2) };

  add_chain (&c, 20);
  g_assert_cmpstr (plan (&c), ==, "NNNNNNNNNNNNNNNNNNNN");
  g_assert_cmpuint (c.schedule->arenas.len, ==, 1);
  g_assert_true (c.schedule->arenas.data[0].holds_images);
  g_assert_cmpuint (c.schedule->arenas.data[0].bytes, ==, 2 * IMAGE_BYTES);
  g_assert_cmpuint (c.schedule->peak_bytes[GPU_POOL], ==, 4 * IMAGE_BYTES);

  /* The ports are images in their own buffers, so their lives do not start here. */
  g_assert_cmpuint (place_of (&c, 0, 0)->arena, ==, GSCHED_NONE);
  g_assert_cmpuint (place_of (&c, 19, 1)->arena, ==, GSCHED_NONE);
  for (guint step = 0; step < 20; step++)
    {
      g_assert_false (operand_of (&c, step, 0)->is_fresh);
      g_assert_cmpint (operand_of (&c, step, 1)->is_fresh, ==, step < 19);
    }
}

TEST (a_chain_in_a_spilling_pool_converts_only_at_its_ends, ONCE)
{
  g_auto (Case) c = { .model = textbook_model (2) };

  add_chain (&c, 6);
  c.model->devices[1].memory_bytes = 4 * IMAGE_BYTES - 1;
  g_assert_cmpstr (plan (&c), ==, "TINNNNNNOT");
  g_assert_cmpuint (c.schedule->peak_bytes[GPU_POOL], <, 4 * IMAGE_BYTES);
}

TEST (conversions_are_where_layouts_meet, ONCE)
{
  g_auto (Case) c = { .model = textbook_model (2) };
  guint32 frame = add_frame (&c, GSCHED_ROLE_TEMPORARY);

  /* Bytes with no value need none. */
  add_node_on (&c, 1);
  add_image (&c, frame, READ | WRITE);
  g_assert_cmpstr (plan (&c), ==, "N");

  /* A reader of linear bytes leaves the image current. */
  add_node_on (&c, 1);
  add_use (&c.problem, frame, READ);
  add_node_on (&c, 1);
  add_image (&c, frame, READ | WRITE);
  g_assert_cmpstr (plan (&c), ==, "NONN");

  /* A write keeps what it does not write, in either layout. */
  add_node_on (&c, 1);
  add_use (&c.problem, frame, WRITE);
  add_node_on (&c, 1);
  add_image (&c, frame, WRITE);
  g_assert_cmpstr (plan (&c), ==, "NONNONIN");
}

TEST (what_is_replaced_whole_is_not_converted, ONCE)
{
  g_auto (Case) c = { .model = textbook_model (2) };
  guint32 frame = add_frame (&c, GSCHED_ROLE_TEMPORARY);
  GschedUse *half;

  add_node_on (&c, 1);
  add_use (&c.problem, frame, WRITE);
  add_node_on (&c, 1);
  add_image (&c, frame, WRITE)->replaces = TRUE;
  add_node_on (&c, 1);
  half = add_use (&c.problem, frame, WRITE);
  half->replaces = TRUE;
  add_node_on (&c, 1);
  add_use (&c.problem, frame, READ);
  g_assert_cmpstr (plan (&c), ==, "NNNN");

  c.problem.uses.data[2].size /= 2;
  g_assert_cmpstr (plan (&c), ==, "NNONN");
}

TEST (an_image_reaches_another_device_as_linear_bytes, ONCE)
{
  g_auto (Case) c = { .model = textbook_model (2) };
  guint32 frame = add_frame (&c, GSCHED_ROLE_TEMPORARY);

  add_node_on (&c, 1);
  add_image (&c, frame, WRITE);
  add_node_on (&c, 2);
  add_image (&c, frame, READ);
  c.model->devices[1].launch_us = 3;
  c.model->devices[1].bytes_per_us = 100;
  g_assert_cmpstr (plan (&c), ==, "NOTIN");
  g_assert_cmpfloat (c.schedule->steps.data[1].cost_us, ==, 3 + 2.0 * FRAME_BYTES / 100);
}

TEST (bindings_of_one_type_share_a_place, ONCE)
{
  g_auto (Case) c = { .model = textbook_model (2) };
  guint32 frame = add_frame (&c, GSCHED_ROLE_INPUT);

  add_node_on (&c, 1);
  add_image (&c, frame, READ);
  add_image (&c, frame, READ);
  g_assert_cmpstr (plan (&c), ==, "N");
  g_assert_cmpuint (c.schedule->places.len, ==, 1);

  make_image (&c.problem, c.model, add_use (&c.problem, frame, READ), GSCHED_FORMAT_R8UI);
  add_use (&c.problem, frame, READ);
  g_assert_cmpstr (plan (&c), ==, "IIN");
  g_assert_cmpuint (c.schedule->places.len, ==, 3);
  g_assert_true (place_of (&c, 2, 0) == place_of (&c, 2, 1));
}

TEST (a_view_of_an_output_is_converted_at_the_end, ONCE)
{
  g_auto (Case) c = { .model = textbook_model (2) };
  guint32 frame = add_frame (&c, GSCHED_ROLE_OUTPUT);

  for (guint i = 0; i < 3; i++)
    {
      GschedUse *view;

      add_node_on (&c, 1);
      view = add_use (&c.problem, frame, READ | WRITE);
      view->offset = GSCHED_TEXEL_ALIGNMENT;
      view->size = 100;
      make_image (&c.problem, c.model, view, GSCHED_FORMAT_R8);
    }
  g_assert_cmpstr (plan (&c), ==, "NNNO");
  g_assert_cmpuint (place_of (&c, 3, 1)->arena, ==, GSCHED_NONE);
}

TEST (poison_starts_the_life_of_an_image, ONCE)
{
  g_auto (Case) c = { .model = textbook_model (2), .problem.debug = GSCHED_DEBUG_POISON };

  add_chain (&c, 2);
  g_assert_cmpstr (plan (&c), ==, "PNPN");
  g_assert_true (operand_of (&c, 0, 0)->is_fresh);
  g_assert_true (place_of (&c, 0, 0) == place_of (&c, 1, 1));
  g_assert_false (operand_of (&c, 1, 1)->is_fresh);
  g_assert_true (place_of (&c, 2, 0) == place_of (&c, 3, 1));
}

TEST (images_count_with_their_own_memory, ONCE)
{
  g_auto (Case) c = { .model = textbook_model (2) };

  add_chain (&c, 1);
  c.model->devices[1].limits.max_allocation = IMAGE_BYTES - 1;
  FAILS (try_plan (&c, ERROR), NO_MEMORY, "An image of r8 1000 needs 1024 bytes, and maxMemoryAllocationSize");

  c.model->devices[1].limits.max_allocation = IMAGE_BYTES;
  c.model->devices[1].memory_bytes = 2 * IMAGE_BYTES - 1;
  FAILS (try_plan (&c, ERROR), NO_MEMORY, "Its arguments need 2048 bytes");

  /* Two slots need no room for a conversion. */
  c.model->devices[1].memory_bytes++;
  g_assert_cmpstr (plan (&c), ==, "N");

  c.model->devices[1].memory_bytes--;
  c.problem.nodes.data[0].devices |= GSCHED_BIT (2);
  g_assert_cmpstr (plan (&c), ==, "N");
  g_assert_cmpint (c.schedule->reasons[0], ==, GSCHED_REASON_MEMORY);
}

static gboolean
hits (GschedPlanCache *cache, const Case *c)
{
  guint32 culprit;
  gboolean hit;

  gsched_schedule_unref (OK (gsched_plan_cache_solve (cache, &c->problem, c->model, &hit, &culprit, ERROR)));
  return hit;
}

TEST (the_cache_tells_images_apart, ONCE)
{
  g_auto (Case) c = { .model = textbook_model (2) };
  GschedPlanCache cache = { 0 };

  add_chain (&c, 3);
  g_assert_false (hits (&cache, &c));
  g_assert_true (hits (&cache, &c));
  c.problem.images.data[0].format = GSCHED_FORMAT_R8I;
  g_assert_false (hits (&cache, &c));
  c.problem.image_memory.data[1].bytes *= 2;
  g_assert_false (hits (&cache, &c));
  gsched_plan_cache_clear (&cache);
}

/* The machine file. */

/* Reads a machine of one GPU, whose entry ends with @keys. */
static GschedMachineModel *
read_gpu (const char *keys, GError **error)
{
  char *text = g_strdup_printf ("{\"gsched-machine\": 1, \"devices\": [{\"id\": \"g\", \"kind\": \"gpu\", %s}]}", keys);
  g_autoptr (GBytes) bytes = g_bytes_new_take (text, strlen (text));

  return gsched_machine_file_read (bytes, error);
}

/* The limits of such a GPU, which writing the file and reading it again must keep. */
static GschedLimits
read_limits (const char *keys)
{
  g_autoptr (GschedMachineModel) model = OK (read_gpu (keys, ERROR));
  char *text = gsched_machine_file_write (model);
  g_autoptr (GBytes) bytes = g_bytes_new_take (text, strlen (text));
  g_autoptr (GschedMachineModel) again = OK (gsched_machine_file_read (bytes, ERROR));

  g_assert_cmpmem (&again->devices[1].limits, sizeof (GschedLimits), &model->devices[1].limits, sizeof (GschedLimits));
  return model->devices[1].limits;
}

TEST (a_device_that_says_nothing_of_images_can_do_everything, ONCE)
{
  const char *keys = "\"features\": [\"shaderInt8\"]";
  g_autoptr (GschedMachineModel) model = OK (read_gpu (keys, ERROR));
  g_autofree char *text = gsched_machine_file_write (model);
  GschedLimits limits = read_limits (keys);

  g_assert_true (limits.features & GSCHED_FEATURE_BIT (IMAGE_CUBE_ARRAY));
  g_assert_false (limits.features & GSCHED_FEATURE_BIT (INT16));
  g_assert_true (limits.formats[GSCHED_FORMAT_USE_ATOMIC] & GSCHED_FORMAT_BIT (GSCHED_FORMAT_R32F));
  g_assert_false (g_regex_match_simple ("image|formats|subgroup", text, G_REGEX_CASELESS, 0));
}

TEST (a_machine_file_names_formats_for_each_use, ONCE)
{
  GschedLimits limits = read_limits ("\"formats\": {\"storage\": [\"rgba8\", \"unknown\"], \"atomic\": []}, "
                                     "\"max_image_2d\": 64, \"min_subgroup_size\": 8");

  g_assert_cmphex (limits.formats[GSCHED_FORMAT_USE_STORAGE], ==, GSCHED_FORMAT_BIT (GSCHED_FORMAT_RGBA8));
  g_assert_cmphex (limits.formats[GSCHED_FORMAT_USE_ATOMIC], ==, 0);
  g_assert_cmphex (limits.formats[GSCHED_FORMAT_USE_SAMPLED], ==, G_MAXUINT64);
  g_assert_cmpuint (limits.max_image_2d, ==, 64);
  g_assert_cmpuint (limits.min_subgroup_size, ==, 8);

  g_assert_cmphex (read_limits ("\"features\": [], \"formats\": {}").features, ==, 0);
  g_assert_cmphex (read_limits ("\"features\": [\"imageCubeArray\"]").features, ==,
                   GSCHED_FEATURE_BIT (IMAGE_CUBE_ARRAY));
  FAILS (read_gpu ("\"formats\": {\"storge\": []}", ERROR), INVALID, "storge");
  FAILS (read_gpu ("\"formats\": {\"storage\": \"rgba8\"}", ERROR), INVALID, "storage");
}

TEST (a_machine_file_may_describe_matrices, ONCE)
{
  GschedLimits limits =
      read_limits ("\"cores\": 48, \"matrix\": {\"rows\": 8, \"columns\": 16, \"depth\": 32, \"subgroup_size\": 64}");

  g_assert_true (gsched_matrix_shape_equal (&limits.matrix, &(GschedMatrixShape){ 8, 16, 32, 64 }));
  g_assert_cmpuint (limits.n_cores, ==, 48);
  g_assert_cmpuint (read_limits ("\"usable\": true").matrix.rows, ==, 0);
  FAILS (read_gpu ("\"matrix\": {\"rows\": 16}", ERROR), INVALID, "powers of two");
  FAILS (read_gpu ("\"matrix\": {\"rows\": 24, \"columns\": 8, \"depth\": 8, \"subgroup_size\": 8}", ERROR), INVALID,
         "powers of two");
}

/* Planted faults. */

/* One frame is written as linear bytes, read as an image, rewritten and read again. */
static void
plan_rewrite (Case *c)
{
  guint32 frame = add_frame (c, GSCHED_ROLE_TEMPORARY);

  for (guint32 node = 0; node < 4; node++)
    {
      add_node_on (c, 1);
      if (node % 2 == 0)
        add_use (&c->problem, frame, WRITE);
      else
        add_image (c, frame, READ);
      if (node > 0)
        add_after (&c->problem, node - 1);
    }
  c->problem.debug = GSCHED_DEBUG_SERIAL;
  g_assert_cmpstr (plan (c), ==, "NINNIN");
}

static void
remove_step (Case *c, guint step)
{
  c->schedule->steps.data[step].kind = GSCHED_STEP_POISON;
  c->schedule->steps.data[step].n_operands = 0;
}

TEST (the_verifier_catches_a_missing_conversion, ONCE)
{
  g_auto (Case) c = { .model = textbook_model (2) };

  plan_rewrite (&c);
  remove_step (&c, 1);
  operand_of (&c, 2, 0)->is_fresh = TRUE;
  FAILS (verify (&c, ERROR), VALIDATION, "Node 1 does not see the last write");
}

TEST (the_verifier_catches_a_stale_image, ONCE)
{
  g_auto (Case) c = { .model = textbook_model (2) };

  plan_rewrite (&c);
  remove_step (&c, 4);
  operand_of (&c, 5, 0)->place = operand_of (&c, 2, 0)->place;
  FAILS (verify (&c, ERROR), VALIDATION, "Node 3 does not see the last write");
}

TEST (the_verifier_catches_a_wrong_layout, ONCE)
{
  g_auto (Case) c = { .model = textbook_model (2) };

  plan_rewrite (&c);
  c.schedule->steps.data[1].kind = GSCHED_STEP_TRANSFER;
  FAILS (verify (&c, ERROR), VALIDATION, "A transfer for node 1");

  plan (&c);
  operand_of (&c, 2, 0)->place = operand_of (&c, 0, 0)->place;
  FAILS (verify (&c, ERROR), VALIDATION, "Node 1 is not given its argument");

  plan (&c);
  operand_of (&c, 1, 1)->size--;
  FAILS (verify (&c, ERROR), VALIDATION, "used in part");

  plan (&c);
  place_of (&c, 0, 0)->offset += 4;
  c.schedule->arenas.data[place_of (&c, 0, 0)->arena].bytes += 4;
  FAILS (verify (&c, ERROR), VALIDATION, "misaligned linear bytes");
}

TEST (the_verifier_catches_wrong_fresh_marks, ONCE)
{
  g_auto (Case) c = { .model = textbook_model (2) };

  add_chain (&c, 4);
  plan (&c);
  operand_of (&c, 2, 1)->is_fresh = FALSE;
  FAILS (verify (&c, ERROR), VALIDATION, "not marked fresh");

  plan (&c);
  operand_of (&c, 2, 0)->is_fresh = TRUE;
  FAILS (verify (&c, ERROR), VALIDATION, "Node 2 does not see the last write");

  plan (&c);
  operand_of (&c, 0, 0)->is_fresh = TRUE;
  FAILS (verify (&c, ERROR), VALIDATION, "is no image in an arena");
}

TEST (the_verifier_catches_live_images_that_overlap, ONCE)
{
  g_auto (Case) c = { .model = textbook_model (2), .problem.debug = GSCHED_DEBUG_SERIAL };
  guint32 frames[] = { add_frame (&c, GSCHED_ROLE_TEMPORARY), add_frame (&c, GSCHED_ROLE_TEMPORARY) };

  for (guint node = 0; node < 3; node++)
    {
      add_node_on (&c, 1);
      add_image (&c, frames[node % 2], node < 2 ? WRITE : READ);
    }

  /* Only the padding of the first lies under the second. */
  c.problem.image_memory.data[1].bytes = (guint64) 2 * IMAGE_BYTES;
  plan (&c);
  place_of (&c, 0, 0)->offset = 0;
  place_of (&c, 1, 0)->offset = IMAGE_BYTES;
  FAILS (verify (&c, ERROR), VALIDATION, "lost its memory");
}

TEST (the_verifier_catches_an_image_in_the_wrong_memory, ONCE)
{
  g_auto (Case) c = { .model = textbook_model (2) };

  plan_rewrite (&c);
  place_of (&c, 2, 0)->arena = place_of (&c, 0, 0)->arena;
  FAILS (verify (&c, ERROR), VALIDATION, "mixes images and linear bytes");

  plan (&c);
  place_of (&c, 2, 0)->offset += GSCHED_TEXEL_ALIGNMENT;
  c.schedule->arenas.data[place_of (&c, 2, 0)->arena].bytes += IMAGE_BYTES;
  FAILS (verify (&c, ERROR), VALIDATION, "misaligned");
}
