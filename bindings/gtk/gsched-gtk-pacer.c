/* Keeps the screen at most one frame behind a slider.
 *
 * When a slider stops, two stale frames can be on their way: one that is being fetched, and one that is being rendered.
 * The second is skipped. While the slider moves every frame is stale, and all are shown.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "gsched-gtk-pacer-private.h"

/* The source and the parameters' values, only to be compared. */
static GBytes *
get_settings (GschedFilter *filter)
{
  GListModel *parameters = gsched_filter_get_parameters (filter);
  GByteArray *settings = g_byte_array_new ();
  gpointer source = gsched_filter_get_source (filter);

  g_byte_array_append (settings, (guint8 *) &source, sizeof source);
  for (guint i = 0; i < g_list_model_get_n_items (parameters); i++)
    {
      g_autoptr (GschedParameter) parameter = g_list_model_get_item (parameters, i);
      double value = gsched_parameter_get_value (parameter);

      g_byte_array_append (settings, (guint8 *) &value, sizeof value);
    }
  return g_byte_array_free_to_bytes (settings);
}

GschedBuffer *
gsched_gtk_pacer_begin (GschedGtkPacer *self, GschedFilter *filter)
{
  GschedBuffer *result = gsched_filter_get_result (filter);
  /* A skipped frame is the newest after all if the render after it has failed. */
  gboolean is_owed = self->was_skipped && !gsched_filter_get_busy (filter);

  if (self->is_fetching || result == NULL || (result == self->result && !is_owed))
    return NULL;
  g_set_object (&self->result, result);
  self->is_fetching = TRUE;
  return result;
}

gboolean
gsched_gtk_pacer_end (GschedGtkPacer *self, GschedFilter *filter)
{
  g_autoptr (GBytes) earlier = g_steal_pointer (&self->settings);
  g_autoptr (GBytes) settings = get_settings (filter);
  gboolean is_stale = gsched_filter_get_busy (filter) || gsched_filter_get_result (filter) != self->result;

  g_assert (self->is_fetching);

  self->is_fetching = FALSE;
  self->was_skipped = is_stale && earlier != NULL && g_bytes_equal (earlier, settings);
  if (is_stale && !self->was_skipped)
    self->settings = g_steal_pointer (&settings);
  return !self->was_skipped;
}

void
gsched_gtk_pacer_clear (GschedGtkPacer *self)
{
  g_clear_object (&self->result);
  g_clear_pointer (&self->settings, g_bytes_unref);
  *self = (GschedGtkPacer){ 0 };
}
