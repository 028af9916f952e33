/* A filter under each fault: it gives the right picture or the fault's error, and then goes on.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "support/filters.h"
#include "support/sweep.h"

#define SIDE 16
#define LEVEL 10

/* A buffer that was made may still meet the fault, or be lost with its device. */
static void
check_level (GschedBuffer *picture, int expected)
{
  int level = try_read_level (picture, ERROR);

  if (went_well ())
    g_assert_cmpint (level, ==, expected);
}

/* Previews */

static void
preview (GschedFilter *chain, int expected)
{
  await_preview (chain);
  assert_from_fault (gsched_filter_get_error (chain));
  if (gsched_filter_get_error (chain) == NULL)
    check_level (gsched_filter_get_result (chain), expected);
}

/* A change to the second part uses what the first has given before, unless that is lost. */
static void
run_previews (void)
{
  GschedFilter *parts[] = { load_gain (2), load_gain (1) };
  GschedFilter *chain = KEEP (gsched_filter_new_chain (parts, G_N_ELEMENTS (parts), ERROR));

  gsched_filter_set_source (chain, make_grey (SIDE, LEVEL));
  preview (chain, 2 * LEVEL);
  set_parameter (parts[1], "gain", 2);
  preview (chain, 4 * LEVEL);

  disarm_fault ();
  set_parameter (parts[1], "gain", 3);
  await_preview (chain);
  g_assert_no_error (gsched_filter_get_error (chain));
  g_assert_cmpint (read_level (gsched_filter_get_result (chain)), ==, 6L * LEVEL);
}

/* Exports */

/* The first part runs in tiles, and the second in one piece. */
static void
run_exports (void)
{
  GschedFilter *parts[] = { load_gain (2), load_gain (3) };
  GschedFilter *chain = KEEP (gsched_filter_new_chain (parts, G_N_ELEMENTS (parts), ERROR));
  GschedBuffer *picture;

  g_object_set (parts[0], "tile-overlap", 0, NULL);
  gsched_filter_set_source (chain, make_grey (SIDE, LEVEL));
  picture = keep_if_made (export_picture (chain, shim.fault.cancellable, ERROR));
  if (picture != NULL)
    check_level (picture, 6 * LEVEL);
  preview (chain, 6 * LEVEL);

  disarm_fault ();
  g_assert_cmpint (read_level (KEEP (export_picture (chain, NULL, ERROR))), ==, 6L * LEVEL);
  g_assert_cmpfloat (gsched_filter_get_export_progress (chain), ==, 1);
}

/* Streams */

static void
run_stream (void)
{
  GschedFilter *filter = load_gain (2);
  GschedBuffer *results[3];

  for (guint i = 0; i < G_N_ELEMENTS (results); i++)
    results[i] = keep_if_made (gsched_filter_apply (filter, make_grey (SIDE, i), NULL, ERROR));
  for (guint i = 0; i < G_N_ELEMENTS (results); i++)
    if (results[i] != NULL)
      check_level (results[i], 2 * (int) i);

  disarm_fault ();
  g_assert_cmpint (read_level (KEEP (gsched_filter_apply (filter, make_grey (SIDE, LEVEL), NULL, ERROR))), ==,
                   2L * LEVEL);
}

/* Of twins, one is left after any fault. */

TEST (previews, ON_TWINS) { sweep_long_job (run_previews, 1); }

TEST (exports, ON_TWINS)
{
  sweep_long_job (run_exports, 1);
  sweep (run_exports, CANCELLATION);
}

TEST (a_stream, ON_TWINS) { sweep_long_job (run_stream, 1); }
