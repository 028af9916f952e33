/* Asynchronous waits for a job, which all the _async functions are made of.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <gio/gio.h>

#include "run/job/gsched-job.h"

/* Calls @on_success in the task's main context once @job has succeeded; else returns its error, or the cancellation. */
void gsched_task_await (GTask *task, GschedJob *job, void (*on_success) (GTask *task));

/* The commonest @on_success. */
static inline void
gsched_task_return_true (GTask *task)
{
  g_task_return_boolean (task, TRUE);
}
