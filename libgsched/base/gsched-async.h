/* Runs the work of a GTask on a thread, and keeps the task itself on its main context.
 *
 * g_task_run_in_thread() gives the thread a reference to the task, which may turn out to be the last. A GschedContext
 * that the task holds would then close on that thread, perhaps while the program exits and the driver is unloaded.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <gio/gio.h>

typedef struct
{
  /* Runs on the thread, with the task's source object and cancellable. It has failed if it sets @error. */
  gpointer (*work) (gpointer source, gpointer data, GCancellable *cancellable, GError **error);
  GDestroyNotify free_data;   /* may be NULL */
  GDestroyNotify free_result; /* NULL if the work has no result: the task then returns a boolean */
  gboolean returns_on_cancel; /* a cancellation ends the task at once, and the work goes on unheeded */
} GschedAsyncClass;

/* Takes over @data. The task's main context must be the thread-default one. @klass must be static. */
void gsched_async_run_in_thread (GTask *task, const GschedAsyncClass *klass, gpointer data);
