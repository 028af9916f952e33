/* A filter's inputs beyond the first picture.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "filter/gsched-filter-private.h"

/**
 * gsched_filter_list_inputs:
 * @self: a filter
 *
 * Lists its inputs beyond the first picture, such as a mask or a table. Each must be set before it can render.
 *
 * Returns: (transfer full): their names
 *
 * Since: 0.2
 */
char **
gsched_filter_list_inputs (GschedFilter *self)
{
  g_autoptr (GschedRenderRequest) request = NULL;
  g_autoptr (GStrvBuilder) names = g_strv_builder_new ();

  g_return_val_if_fail (GSCHED_IS_FILTER (self), NULL);

  request = gsched_filter_make_request (self, GSCHED_RENDER_STREAM);
  GSCHED_EACH (step, &request->steps)
    GSCHED_EACH (tensor, &step->def->graph->def->tensors)
      if (gsched_filter_def_is_further_input (step->def, *tensor))
        g_strv_builder_add (names, (*tensor)->name);
  return g_strv_builder_end (names);
}

static gboolean
set_own_input (GschedFilter *self, const char *name, GschedBuffer *buffer)
{
  g_auto (GStrv) names = gsched_filter_list_inputs (self);

  if (!g_strv_contains ((const char *const *) names, name))
    return FALSE;

  gsched_lock (&self->lock);
  if (buffer != NULL)
    g_hash_table_insert (self->inputs, g_strdup (name), g_object_ref (buffer));
  else
    g_hash_table_remove (self->inputs, name);
  self->n_input_changes++;
  gsched_unlock (&self->lock);

  gsched_filter_emit_changed (self);
  return TRUE;
}

/**
 * gsched_filter_set_input:
 * @self: a filter
 * @name: one that [method@Gsched.Filter.list_inputs] gives
 * @buffer: (nullable): its values
 * @error: return location for an error
 *
 * Sets a further input, in each part of a chain that has it. Set it again after writing to the buffer.
 *
 * An input with the same `h` and `w` as the picture takes any picture, which is converted and resized to fit.
 *
 * Returns: whether it has that input
 *
 * Since: 0.2
 */
gboolean
gsched_filter_set_input (GschedFilter *self, const char *name, GschedBuffer *buffer, GError **error)
{
  gboolean is_found = FALSE;

  g_return_val_if_fail (GSCHED_IS_FILTER (self) && name != NULL, FALSE);
  g_return_val_if_fail (buffer == NULL || GSCHED_IS_BUFFER (buffer), FALSE);

  for (guint i = 0; i < gsched_filter_count_parts (self); i++)
    is_found |= set_own_input (gsched_filter_get_part (self, i), name, buffer);
  if (!is_found)
    return gsched_fail (error, NOT_FOUND, "The filter has no further input “%s”", name);
  return TRUE;
}
