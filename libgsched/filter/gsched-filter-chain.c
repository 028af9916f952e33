/* A filter that is made of others, and follows their changes.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "filter/gsched-filter-private.h"

guint
gsched_filter_count_parts (GschedFilter *self)
{
  return self->parts != NULL ? self->parts->len : 1;
}

GschedFilter *
gsched_filter_get_part (GschedFilter *self, guint index)
{
  gsched_assert (index < gsched_filter_count_parts (self));

  return self->parts != NULL ? self->parts->pdata[index] : self;
}

static void
show_parameters_of_parts (GschedFilter *self)
{
  g_autoptr (GPtrArray) parameters = gsched_filter_list_parameters (self);

  gsched_filter_show_parameters (self, parameters);
}

static void
add_part (GschedFilter *self, GschedFilter *part)
{
  g_ptr_array_add (self->parts, g_object_ref (part));
  g_signal_connect_object (part, "changed", G_CALLBACK (gsched_filter_emit_changed), self, G_CONNECT_SWAPPED);
  g_signal_connect_object (part, "notify::error", G_CALLBACK (gsched_filter_notify_error), self, G_CONNECT_SWAPPED);
  g_signal_connect_object (part->parameters, "items-changed", G_CALLBACK (show_parameters_of_parts), self,
                           G_CONNECT_SWAPPED);
}

/**
 * gsched_filter_new_chain:
 * @parts: (array length=n_parts): filters
 * @n_parts: their number
 * @error: return location for an error
 *
 * Makes a filter that takes a picture through each of the parts in turn, in the context of the first.
 *
 * It has their parameters, and follows their changes. Each part keeps its own overlap and other settings. Between two
 * parts a picture keeps its precision, and a preview runs only those from the first that has changed.
 *
 * Returns: (transfer full): the filter
 *
 * Since: 0.2
 */
GschedFilter *
gsched_filter_new_chain (GschedFilter **parts, gsize n_parts, GError **error)
{
  GschedFilter *self;

  if (n_parts == 0)
    return gsched_fail_null (error, INVALID, "A chain needs a filter");
  for (gsize i = 0; i < n_parts; i++)
    if (!GSCHED_IS_FILTER (parts[i]))
      return gsched_fail_null (error, INVALID, "Part %zu of the chain is no filter", i + 1);

  self = gsched_filter_new (parts[0]->context);
  g_clear_pointer (&self->def, gsched_filter_def_unref);
  self->parts = g_ptr_array_new_with_free_func (g_object_unref);

  /* A chain among the parts adds its own, so no part is a chain. */
  for (gsize i = 0; i < n_parts; i++)
    for (guint inner = 0; inner < gsched_filter_count_parts (parts[i]); inner++)
      add_part (self, gsched_filter_get_part (parts[i], inner));
  show_parameters_of_parts (self);
  return self;
}
