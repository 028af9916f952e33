/* Fails work on ever more slices of one buffer, to show that the time for each stays the same.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "areas.h"

static guint *
shuffle (guint count)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  guint *order = g_new (guint, count);

  for (guint i = 0; i < count; i++)
    {
      guint other = g_rand_int_range (random, 0, (gint32) i + 1);

      order[i] = other < i ? order[other] : i;
      order[other] = i;
    }
  return order;
}

static GschedWorkOptions *
after_a_failure (GschedContext *context, GschedScheduler *scheduler)
{
  g_autoptr (GschedEvent) event = gsched_event_new_manual (context);
  g_autoptr (GError) cause = g_error_new_literal (GSCHED_ERROR, GSCHED_ERROR_FAILED, "On purpose");
  GschedWorkOptions *options = gsched_work_options_new ();
  guint64 ticket;

  MUST (gsched_event_fail (event, cause, &failure));
  ticket = gsched_scheduler_import_event (scheduler, event, &failure);
  MUST (ticket != 0);
  gsched_work_options_set_after (options, &ticket, 1);
  return options;
}

/* Fails a fill of every other element, in random order, and then reads each. Returns the microseconds for a slice. */
static double
measure (guint count)
{
  g_autoptr (GschedContext) context = need (gsched_context_new_for_devices ((const char *[]){ "cpu", NULL }, &failure));
  g_autoptr (GschedScheduler) scheduler = gsched_scheduler_new (context);
  g_autoptr (GschedWorkOptions) failing = after_a_failure (context, scheduler);
  g_autoptr (GschedBuffer) whole = need (gsched_buffer_new (context, "u32", (gint64[]){ 2LL * count }, 1, &failure));
  g_autoptr (GPtrArray) slices = g_ptr_array_new_with_free_func (g_object_unref);
  g_autofree guint *order = shuffle (count);
  double start_us = now_us ();
  double slice_us;

  for (guint i = 0; i < count; i++)
    g_ptr_array_add (slices, need (gsched_buffer_slice (whole, 2LL * order[i], (gint64[]){ 1 }, 1, &failure)));
  for (guint i = 0; i < count; i++)
    MUST (gsched_scheduler_fill (scheduler, slices->pdata[i], GSCHED_INT (1), failing, &failure) != 0);
  for (guint i = 0; i < count; i++)
    g_assert_null (gsched_buffer_read (slices->pdata[i], NULL, NULL));
  g_ptr_array_set_size (slices, 0);

  slice_us = (now_us () - start_us) / count;
  remark ("Failing and reading %u slices: %.3f s", count, slice_us * count / 1e6);
  return slice_us;
}

void
bench_slices (void)
{
  guint scale = is_quick ? 10 : 1000;
  Contender small = { .name = "a slice of 1,000", .median_us = measure (scale) };
  Contender large = { .name = "Fail and read a slice of 100,000" };

  measure (10 * scale);
  large.median_us = measure (100 * scale);
  report (&large, &small, 4);
}
