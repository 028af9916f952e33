/* A routine is work that the host does: a C kernel, a user's callback, a copy or a fill.
 *
 * It is the first member of the struct that holds its data, and is immutable. Whoever submits it keeps it alive until
 * the work has ended.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-base.h"
#include "base/gsched-types.h"

typedef struct _GschedRoutine GschedRoutine;

struct _GschedRoutine
{
  gboolean (*run) (const GschedRoutine *routine, GschedInvocation *invocation, GError **error);
  gboolean on_main;  /* it runs on the main context, not on a worker */
  guint64 grain;     /* the fewest invocations that are worth a call of their own; 0 if it cannot be split */
  const char *label; /* the node that its errors name; NULL for its own command */
};
