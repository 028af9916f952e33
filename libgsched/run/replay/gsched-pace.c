/* Sizes the bursts of a loop.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/replay/gsched-pace.h"

/* A first burst is long enough for the host to queue the next behind it. */
#define FIRST_BURST_US 250
/* Where the loop may stop in any round, the shortest burst is about the time that the host takes to see one end. */
#define CAUTIOUS_BURST_US 80

/* Other inputs or parameters may make a round far slower than in the last run. So until this run has timed one, a burst
 * has at most this many. */
#define MAX_UNTIMED_ROUNDS 4

/* A burst is at most this share of the rounds before it. Between one and two bursts run empty after the stop, so the
 * cautious share wastes about a tenth of the loop's time. */
#define COUNTED_SHARE 3.0
#define EXPECTED_SHARE 0.25
#define CAUTIOUS_SHARE 0.125

static double
find_wanted_rounds (const GschedPace *pace)
{
  if (!pace->may_stop)
    return MAX (FIRST_BURST_US / pace->round_us, (double) pace->n_issued * COUNTED_SHARE);
  if (pace->n_issued < pace->n_expected)
    return MAX (FIRST_BURST_US / pace->round_us, (double) pace->n_issued * EXPECTED_SHARE);
  return MAX (CAUTIOUS_BURST_US / pace->round_us, (double) (pace->n_issued - pace->n_expected) * CAUTIOUS_SHARE);
}

/* Rounds down to what recordings of one size make up, since each further command buffer costs time. */
static guint32
round_to_unrolled (guint32 n_rounds)
{
  guint32 size = 1;

  for (guint index = 1; index < GSCHED_UNROLL_SIZES && size * GSCHED_UNROLL_FACTOR <= n_rounds; index++)
    size *= GSCHED_UNROLL_FACTOR;
  return n_rounds / size * size;
}

guint32
gsched_pace_choose (const GschedPace *pace, gboolean is_busy)
{
  guint32 max_rounds = pace->latest_us > 0 ? pace->max_rounds : MIN (pace->max_rounds, MAX_UNTIMED_ROUNDS);
  double limit = MIN (GSCHED_BURST_US / pace->round_us, (double) max_rounds);
  double wanted = MIN (find_wanted_rounds (pace), limit);
  guint64 n_rounds = round_to_unrolled ((guint32) MAX (wanted, 1));

  gsched_assert (pace->round_us > 0 && pace->n_issued <= pace->count);

  /* A loop often stops where it did last time, so the host looks before it goes beyond that. */
  if (pace->may_stop && pace->n_issued == pace->n_expected && is_busy)
    return 0;
  if (pace->may_stop && pace->n_issued < pace->n_expected)
    n_rounds = MIN (n_rounds, pace->n_expected - pace->n_issued);
  return (guint32) MIN (n_rounds, pace->count - pace->n_issued);
}

void
gsched_pace_measure (GschedPace *pace, guint32 n_rounds, float elapsed_us, gboolean has_stopped)
{
  float round_us;

  if (n_rounds == 0)
    return;
  round_us = MAX (elapsed_us, 1) / (float) n_rounds;

  /* The time of the empty rounds is unknown, so this is only an upper bound. */
  if (has_stopped)
    {
      pace->round_us = MIN (pace->round_us, round_us);
      return;
    }

  /* When the host sees two bursts end at once, the second seems to have taken no time. */
  pace->round_us = MAX (round_us, pace->latest_us);
  pace->latest_us = round_us;
}
