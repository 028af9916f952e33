/* Runs one operator for a scheduler.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "eager/gsched-operator-call.h"

void
gsched_operator_cache_clear (GschedOperatorCache *cache)
{
}

guint64
gsched_operator_call_queue (const GschedOperatorCall *call,
                            GschedTracker *tracker,
                            GschedOperatorCache *cache,
                            GError **error)
{
  return gsched_fail (error, UNSUPPORTED, "Eager operators are being rewritten");
}
