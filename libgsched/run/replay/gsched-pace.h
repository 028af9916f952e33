/* A pace decides how many rounds of a streamed loop go into each burst. It weighs three costs:
 *
 *   short bursts   leave the device idle, and each costs a submission
 *   long bursts    delay cancelling and urgent work
 *   any burst      that is issued after the flag has fallen runs empty rounds, at about half the cost of real ones
 *
 * It is plain numbers, which a loop's job owns and guards.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-base.h"

/* What bursts grow to. Two are in flight, so cancelling takes twice as long. */
#define GSCHED_BURST_US 10000

/* A body is recorded unrolled to each power of this, up to a limit. */
#define GSCHED_UNROLL_FACTOR 4
#define GSCHED_UNROLL_SIZES 5

typedef struct
{
  guint64 count; /* the most rounds that the loop may run */
  gboolean may_stop;
  guint64 n_expected; /* the rounds that it took to stop last time, with the empty last one; or 0 */
  guint32 max_rounds; /* of one burst */
  float round_us;     /* above 0 */

  guint64 n_issued;
  float latest_us; /* what a round took in the latest burst, or 0 */
} GschedPace;

/* The rounds of the next burst, or 0 if there should be none now. The loop @is_busy if it has a burst in flight. */
guint32 gsched_pace_choose (const GschedPace *pace, gboolean is_busy);
/* A burst ran @n_rounds rounds in that time. If it @has_stopped, it ran empty ones besides. */
void gsched_pace_measure (GschedPace *pace, guint32 n_rounds, float elapsed_us, gboolean has_stopped);
