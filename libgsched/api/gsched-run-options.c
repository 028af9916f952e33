/* Collects what one run is given.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-event.h"
#include "api/gsched-options-private.h"

/**
 * GschedRunOptions:
 *
 * Bindings, parameters and events for one [method@Gsched.Plan.submit_full].
 *
 * They take the place of the plan's own for that run alone, so threads that share a plan do not
 * disturb each other. Submitting copies what it needs.
 */

G_DEFINE_FINAL_TYPE (GschedRunOptions, gsched_run_options, G_TYPE_OBJECT)

static void
gsched_run_options_finalize (GObject *object)
{
  GschedRunOptions *self = GSCHED_RUN_OPTIONS (object);

  gsched_named_buffers_clear (&self->bindings);
  gsched_named_values_clear (&self->params);
  g_ptr_array_unref (self->after);
  G_OBJECT_CLASS (gsched_run_options_parent_class)->finalize (object);
}

static void
gsched_run_options_class_init (GschedRunOptionsClass *klass)
{
  G_OBJECT_CLASS (klass)->finalize = gsched_run_options_finalize;
}

static void
gsched_run_options_init (GschedRunOptions *self)
{
  self->after = g_ptr_array_new_with_free_func (g_object_unref);
}

/**
 * gsched_run_options_new:
 *
 * Makes options with nothing set.
 *
 * Returns: (transfer full): the options
 */
GschedRunOptions *
gsched_run_options_new (void)
{
  return g_object_new (GSCHED_TYPE_RUN_OPTIONS, NULL);
}

/**
 * gsched_run_options_bind:
 * @self: options
 * @name: an input or an output
 * @buffer: a buffer for it
 * @error: return location for an error
 *
 * Binds a buffer as [method@Gsched.Plan.bind] does. Submitting checks the name and the shape.
 *
 * Returns: whether the buffer can be used
 */
gboolean
gsched_run_options_bind (GschedRunOptions *self, const char *name, GschedBuffer *buffer, GError **error)
{
  g_return_val_if_fail (GSCHED_IS_RUN_OPTIONS (self), FALSE);

  return gsched_named_buffers_set (&self->bindings, name, buffer, error);
}

/**
 * gsched_run_options_set_param:
 * @self: options
 * @name: as for [method@Gsched.Plan.set_param]
 * @value: the value
 * @error: return location for an error
 *
 * Sets a parameter. Submitting checks the name and the range.
 *
 * Returns: whether the value is well formed
 */
gboolean
gsched_run_options_set_param (GschedRunOptions *self, const char *name, const GValue *value, GError **error)
{
  g_return_val_if_fail (GSCHED_IS_RUN_OPTIONS (self), FALSE);

  return gsched_named_values_set_gvalue (&self->params, name, value, error);
}

/**
 * gsched_run_options_add_after:
 * @self: options
 * @event: an event of the plan's context
 *
 * Makes the run wait for an event, and fail if that fails. Earlier work on the run's buffers is
 * waited for anyway.
 */
void
gsched_run_options_add_after (GschedRunOptions *self, GschedEvent *event)
{
  g_return_if_fail (GSCHED_IS_RUN_OPTIONS (self) && GSCHED_IS_EVENT (event));

  g_ptr_array_add (self->after, g_object_ref (event));
}

/**
 * gsched_run_options_set_priority:
 * @self: options
 * @priority: the priority
 *
 * Sets whose ready work goes first.
 */
void
gsched_run_options_set_priority (GschedRunOptions *self, GschedPriority priority)
{
  g_return_if_fail (GSCHED_IS_RUN_OPTIONS (self) && priority >= GSCHED_PRIORITY_LOW &&
                    priority <= GSCHED_PRIORITY_HIGH);

  self->priority = priority;
}

/**
 * gsched_run_options_set_profiled:
 * @self: options
 * @profiled: whether to time each node
 *
 * Measures each node, for [method@Gsched.Run.get_node_time]. The context's later plans use the times
 * in place of guesses. Such a run records its commands afresh, so it is slower.
 */
void
gsched_run_options_set_profiled (GschedRunOptions *self, gboolean profiled)
{
  g_return_if_fail (GSCHED_IS_RUN_OPTIONS (self));

  self->profiled = profiled;
}
