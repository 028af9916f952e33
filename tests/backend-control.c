/* Tests, predicates and sizes from tensors, through the interface of each backend.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "support/command-model.h"
#include "support/shim.h"

static guint32
pick (guint32 count)
{
  return g_rand_int_range (the_model.random, 0, (gint32) count);
}

/* Each flag has the top bit of one byte set, or none, and its neighbours have all. Half of the masks leave out the
 * sign. */
static void
check_flags (void)
{
  guint64 flag = SOURCES;

  for (guint bytes = 1; bytes <= 8; bytes *= 2)
    for (guint i = 0; i < 2 * (bytes + 1); i++)
      {
        GschedTest test = { .flag_mask = G_MAXUINT64 >> (64 - 8 * bytes + i % 2) };
        guint64 at = flag + 8 + (guint64) (i / 2 + i) % 4 * bytes;

        memset (the_model.expected + flag, 0xff, 64);
        memset (the_model.expected + at, 0, bytes);
        if (i / 2 < bytes)
          the_model.expected[at + i / 2] = 0x80;
        model_upload ();
        model_add_test (test, WORD + 3 * WORD * i, at, bytes, NOWHERE);
        model_perform ();
        flag += 64;
      }

  model_add_test ((GschedTest){ .flag_mask = 0xff }, 0, BYTES - 1, 1, NOWHERE);
  model_perform ();
}

TEST (flags_of_each_size_are_read_alone, ON_CPU | ON_STAGED) { model_on_each_driver (check_flags); }

static void
add_round (void)
{
  the_model.predicate = NOWHERE;
  model_add_test ((GschedTest){ .flag_mask = G_MAXUINT32, .is_loop = TRUE }, 0, ALIGNMENT, WORD, 2 * ALIGNMENT);
  the_model.predicate = 0;

  /* The first kernel counts the flag up to zero. */
  model_add_kernel (ALIGNMENT, 16);
  for (guint64 i = 1; i < 5; i++)
    model_add_kernel (TARGETS, 16 * i);
}

TEST (a_round_costs_one_test_and_one_barrier_to_the_indirect_stage, ON_GPU)
{
  GschedRecording *recordings[3];
  GschedCommandList list;

  model_open ();
  model_set_word (0, 1);
  model_set_word (ALIGNMENT, -9);
  model_upload ();

  for (guint i = 0; i < 4; i++)
    add_round ();
  the_model.commands[0].barrier = TRUE;
  list = model_finish_list ();
  shim.n_dispatches = shim.n_compute_barriers = 0;
  recordings[0] = OK (the_backend->klass->record (the_backend, GSCHED_QUEUE_COMPUTE, &list, ERROR));
  g_assert_cmpint (shim.n_dispatches, ==, 4);
  g_assert_cmpint (shim.n_compute_barriers, ==, list.count);
  g_assert_cmpint (shim.n_indirect_barriers, ==, 4);

  for (guint i = 0; i < 8; i++)
    add_round ();
  model_finish_list ();
  recordings[1] = recordings[2] = recordings[0];
  model_submit ((GschedSubmission){ .recordings = recordings, .n_recordings = 3 });
  gsched_recording_unref (recordings[0]);
  g_assert_cmpuint (model_get_word (WORD), ==, 9);
  model_compare ();
}

TEST (sizes_and_unknown_predicates_of_a_layer_share_a_barrier, ON_GPU)
{
  model_open ();
  model_set_word (0, 20);
  model_upload ();

  the_model.is_one_layer = TRUE;
  for (guint i = 0; i < 3; i++)
    model_add_sized_kernel (TARGETS + i * 1024, (const guint64[]){ 64, 2, 1 }, 0, 1, FALSE);
  the_model.predicate = 0;
  for (guint64 i = 3; i < 9; i++)
    model_add_kernel (TARGETS + i * 1024, 8 * i);
  model_submit ((GschedSubmission){ .list = model_finish_list () });
  g_assert_cmpint (shim.n_dispatches, ==, 4);
  g_assert_cmpint (shim.n_indirect_barriers, ==, 1);
  model_compare ();
}

/* More different grids than push constants hold, than one descriptor does, and more tests than fit the first scratch
 * memory. */
static void
check_long_lists (void)
{
  GschedTest test = { .flag_mask = 0xff };

  model_add_test (test, 0, SOURCES, 1, NOWHERE);
  for (guint i = 0; i < 560; i++)
    {
      the_model.predicate = i % 2 * WORD;
      model_add_sized_kernel (TARGETS, (const guint64[]){ 16, 2, 1 + i / 2 % 23 }, NOWHERE, 0, FALSE);
    }
  model_perform ();

  for (guint i = 0; i < 300; i++)
    model_add_test ((GschedTest){ .flag_mask = 1 }, 2 * WORD * i, SOURCES + i, 1, NOWHERE);
  for (guint i = 0; i < 300; i++)
    {
      the_model.predicate = 2 * WORD * (299 - i);
      model_add_kernel (TARGETS, 1 + i % 50);
    }
  model_perform ();
}

TEST (long_lists_run, ON_GPU) { model_on_each_driver (check_long_lists); }

/* Neighbours of one layer, which meet within words, up to the end of the memory. */
static void
check_neighbours (void)
{
  static const guint64 sizes[] = { 1, 2, 3, 4, 5, 7, 16, 255, 1024, 9001 };

  model_set_word (WORD, 1);
  model_upload ();
  for (guint round = 0; round < 4; round++)
    {
      the_model.is_one_layer = TRUE;
      for (guint64 at = TARGETS, size; at < BYTES; at += size)
        {
          guint64 from = SOURCES + pick (2) * pick (300);

          size = sizes[pick (G_N_ELEMENTS (sizes))];
          size = MIN (size, BYTES - at);
          the_model.predicate = pick (4) > 0 ? WORD : 0;
          if (pick (2) == 0 && (at > TARGETS || round % 2 == 0))
            model_add_fill (at, size, &"abcdefghijklmnop"[pick (8)]);
          else
            model_add_copy (from, at, size);
        }
      model_perform ();
    }
}

TEST (predicated_copies_and_fills_keep_to_their_bytes, ON_EACH) { model_on_each_driver (check_neighbours); }

/* Random lists use few words as states, predicates, flags and sizes, so that one command often changes what another
 * depends on. */
#define N_WORDS 12

static guint64
pick_word (guint n_words)
{
  return (guint64) pick (N_WORDS + 1 - n_words) * WORD;
}

static void
add_random_test (void)
{
  guint bytes = 1 << pick (4);
  GschedTest test = { .flag_mask = (guint64) 1 << pick (8 * bytes), .is_loop = pick (3) == 0 };
  guint64 flag = SOURCES + pick (100) * bytes;
  guint64 index = test.is_loop && pick (2) ? TARGETS + pick (100) * WORD : NOWHERE;
  guint64 state = pick_word (2);

  if (the_model.predicate == state || the_model.predicate == state + WORD)
    the_model.predicate = NOWHERE;
  model_add_test (test, state, test.is_loop && pick (2) ? NOWHERE : flag, bytes, index);
}

static void
add_random_command (void)
{
  static const char *const words[] = { "\0\0\0\0\0\0\0\0", "\1\0\0\0\3\0\0\0", "\x21\0\0\0\x07\0\0\0",
                                       "\xfe\xff\xff\xff\0\1\0\0" };
  guint64 target = TARGETS + pick (20) * ALIGNMENT;
  guint64 loose = (guint64) pick (2) * pick (ALIGNMENT);
  guint64 size = 1 + pick (pick (2) ? 20 : 9000);
  guint64 grid[3] = { pick (2) ? 1 + pick (256) : pick (32), 1, 1 };
  guint n_axes = 1 + pick (3);

  /* A kernel has up to 1,024 invocations, whose words any device can bind. */
  if (grid[0] <= 32)
    {
      grid[1] = 1 + pick (10);
      grid[2] = 1 + pick (3);
    }
  else
    grid[2] = 1 + pick (2);

  switch (pick (9))
    {
    case 0:
    case 1:
      add_random_test ();
      break;
    case 2:
      model_add_fill (pick_word (2), (1 + pick (2)) * WORD, words[pick (G_N_ELEMENTS (words))]);
      break;
    case 3:
      model_add_fill (target + loose, size, "abcdefgh");
      break;
    case 4:
      model_add_copy (SOURCES + pick (2) * loose, target + loose, size);
      break;
    case 5:
      model_add_box (SOURCES + loose, target + loose, (1 + pick (9)) << pick (5), 1 + pick (40), pick (3) << pick (5));
      break;
    case 6:
      model_add_sized_kernel (target, grid, NOWHERE, 0, FALSE);
      break;
    default:
      model_add_sized_kernel (target, grid, pick_word (n_axes), n_axes, pick (2));
    }
}

static void
add_random_commands (guint count)
{
  for (guint i = 0; i < count; i++)
    {
      if (pick (3) == 0)
        the_model.predicate = pick (4) == 0 ? NOWHERE : pick_word (1);
      add_random_command ();
    }
}

static void
check_random_lists (void)
{
  GschedTiming timings[40];

  for (guint i = 0; i < 8; i++)
    {
      for (guint j = 0; j < N_WORDS; j++)
        model_set_word (j * WORD, pick (4) > 0 ? pick (200) : 0);
      model_upload ();
      add_random_commands (G_N_ELEMENTS (timings));
      model_submit ((GschedSubmission){ .list = model_finish_list (), .timings = i % 4 == 3 ? timings : NULL });
      model_compare ();
    }
}

TEST (random_lists_match_the_model, ON_EACH) { model_on_each_driver (check_random_lists); }

/* Without the validation layer there are fewer barriers. */
TEST (random_lists_match_without_validation, ON_GPU)
{
  the_flags &= ~GSCHED_DEBUG_VALIDATE;
  model_on_each_driver (check_random_lists);
}

TEST (commands_run_one_at_a_time_while_shaders_are_watched, ON_GPU)
{
  static const GschedDebugFlags flags[] = { GSCHED_DEBUG_BOUNDS, GSCHED_DEBUG_PRINTF };

  for (gsize i = 0; i < G_N_ELEMENTS (flags); i++)
    {
      the_flags = flags[i];
      model_open ();
      for (guint j = 0; j < N_WORDS; j++)
        model_set_word (j * WORD, j * 5);
      model_upload ();
      for (guint j = 0; j < 20; j++)
        {
          the_model.predicate = pick_word (1);
          add_random_command ();
          model_submit ((GschedSubmission){ .list = model_finish_list () });
        }
      model_compare ();
      drop (the_backend);
    }
}
