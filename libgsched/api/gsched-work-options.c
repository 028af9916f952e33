/* Collects what an eager operation is given beside its arguments.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-options-private.h"

/**
 * GschedWorkOptions:
 *
 * A priority, a device and tickets to wait for, for an operation of a [class@Gsched.Scheduler].
 *
 * An operation copies what it needs, so the options can be changed and used again.
 */

G_DEFINE_FINAL_TYPE (GschedWorkOptions, gsched_work_options, G_TYPE_OBJECT)

static void
gsched_work_options_finalize (GObject *object)
{
  GschedWorkOptions *self = GSCHED_WORK_OPTIONS (object);

  g_free (self->device);
  gsched_vector_clear (&self->after);
  G_OBJECT_CLASS (gsched_work_options_parent_class)->finalize (object);
}

static void
gsched_work_options_class_init (GschedWorkOptionsClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = gsched_work_options_finalize;
}

static void
gsched_work_options_init (GschedWorkOptions *self)
{
}

/**
 * gsched_work_options_new:
 *
 * Makes options for normal priority, any device and no tickets.
 *
 * Returns: (transfer full): the options
 */
GschedWorkOptions *
gsched_work_options_new (void)
{
  return g_object_new (GSCHED_TYPE_WORK_OPTIONS, NULL);
}

/**
 * gsched_work_options_set_priority:
 * @self: options
 * @priority: the priority
 *
 * Sets whose ready work goes first. What the operation waits for is raised to the same priority.
 */
void
gsched_work_options_set_priority (GschedWorkOptions *self, GschedPriority priority)
{
  g_return_if_fail (GSCHED_IS_WORK_OPTIONS (self) && priority >= GSCHED_PRIORITY_LOW &&
                    priority <= GSCHED_PRIORITY_HIGH);

  self->priority = priority;
}

/**
 * gsched_work_options_set_device:
 * @self: options
 * @device: (nullable): a device's id, `gpu` for any GPU, or %NULL to let the scheduler choose
 *
 * Sets where a kernel runs, or where an upload, a copy or a fill of a whole buffer puts the bytes.
 */
void
gsched_work_options_set_device (GschedWorkOptions *self, const char *device)
{
  g_return_if_fail (GSCHED_IS_WORK_OPTIONS (self));

  g_free (self->device);
  self->device = device != NULL ? g_utf8_make_valid (device, -1) : NULL;
}

/**
 * gsched_work_options_set_after:
 * @self: options
 * @tickets: (array length=n_tickets) (nullable): earlier operations of the scheduler
 * @n_tickets: their number
 *
 * Sets what the operation waits for, beside earlier work on its buffers. It fails if one of these does.
 */
void
gsched_work_options_set_after (GschedWorkOptions *self, const guint64 *tickets, gsize n_tickets)
{
  g_return_if_fail (GSCHED_IS_WORK_OPTIONS (self));

  self->after.len = 0;
  for (gsize i = 0; i < n_tickets; i++)
    gsched_vector_push (&self->after, tickets[i]);
}
