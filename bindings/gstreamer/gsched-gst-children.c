/* The filter's parameters as the element's children, which a launch line and a controller can set.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "gsched-gst-filter-private.h"

#include "base/gsched-i18n.h"
#include "gsched-gst-parameter.h"

static GPtrArray *
dup_children (GschedGstFilter *self)
{
  GPtrArray *children;

  GST_OBJECT_LOCK (self);
  children = g_ptr_array_ref (self->children);
  GST_OBJECT_UNLOCK (self);
  return children;
}

static GObject *
get_child_by_index (GstChildProxy *proxy, guint index)
{
  g_autoptr (GPtrArray) children = dup_children (GSCHED_GST_FILTER (proxy));

  return index < children->len ? g_object_ref (children->pdata[index]) : NULL;
}

static guint
count_children (GstChildProxy *proxy)
{
  g_autoptr (GPtrArray) children = dup_children (GSCHED_GST_FILTER (proxy));

  return children->len;
}

static GObject *
find_child (GPtrArray *children, const char *name)
{
  for (guint i = 0; i < children->len; i++)
    if (g_str_equal (GST_OBJECT_NAME (children->pdata[i]), name))
      return children->pdata[i];
  return NULL;
}

static GObject *
get_child_by_name (GstChildProxy *proxy, const char *name)
{
  GschedGstFilter *self = GSCHED_GST_FILTER (proxy);
  GObject *child = NULL;

  GST_OBJECT_LOCK (self);
  g_set_object (&child, find_child (self->children, name));
  if (child == NULL)
    g_hash_table_add (self->missed_names, g_strdup (name));
  GST_OBJECT_UNLOCK (self);
  return child;
}

/* A launch line keeps a value for a child that may come later, and says nothing if that never does. */
void
gsched_gst_filter_warn_of_missed_names (GschedGstFilter *self)
{
  g_autoptr (GPtrArray) children = dup_children (self);
  g_autoptr (GString) known = g_string_new (NULL);
  g_autofree gpointer *names = NULL;

  GST_OBJECT_LOCK (self);
  names = g_hash_table_get_keys_as_array (self->missed_names, NULL);
  g_hash_table_steal_all (self->missed_names);
  GST_OBJECT_UNLOCK (self);

  for (guint i = 0; i < children->len; i++)
    g_string_append_printf (known, "%s%s", i > 0 ? ", " : "", GST_OBJECT_NAME (children->pdata[i]));
  if (children->len == 0)
    g_string_append (known, _ ("none"));

  for (guint i = 0; names[i] != NULL; i++)
    {
      g_autofree char *name = names[i];

      if (find_child (children, name) == NULL)
        GST_ELEMENT_WARNING (self, LIBRARY, SETTINGS,
                             (_ ("The filter has no parameter “%s”. It has %s"), name, known->str), (NULL));
    }
}

void
gsched_gst_filter_init_child_proxy (GstChildProxyInterface *interface)
{
  interface->get_child_by_name = get_child_by_name;
  interface->get_child_by_index = get_child_by_index;
  interface->get_children_count = count_children;
}

GPtrArray *
gsched_gst_make_children (GschedFilter *filter)
{
  GListModel *parameters = gsched_filter_get_parameters (filter);
  GPtrArray *children = g_ptr_array_new_with_free_func (gst_object_unref);

  for (guint i = 0; i < g_list_model_get_n_items (parameters); i++)
    {
      g_autoptr (GschedParameter) parameter = g_list_model_get_item (parameters, i);

      g_ptr_array_add (children, gsched_gst_parameter_new (parameter));
    }
  return children;
}

void
gsched_gst_filter_announce_children (GschedGstFilter *self, GPtrArray *old_children, GPtrArray *children)
{
  for (guint i = 0; i < old_children->len; i++)
    gst_child_proxy_child_removed (GST_CHILD_PROXY (self), old_children->pdata[i],
                                   GST_OBJECT_NAME (old_children->pdata[i]));
  for (guint i = 0; i < children->len; i++)
    gst_child_proxy_child_added (GST_CHILD_PROXY (self), children->pdata[i], GST_OBJECT_NAME (children->pdata[i]));
}

void
gsched_gst_filter_follow_controllers (GschedGstFilter *self, GstBuffer *frame)
{
  GstClockTime time =
      gst_segment_to_stream_time (&GST_BASE_TRANSFORM (self)->segment, GST_FORMAT_TIME, GST_BUFFER_PTS (frame));
  g_autoptr (GPtrArray) children = dup_children (self);

  for (guint i = 0; GST_CLOCK_TIME_IS_VALID (time) && i < children->len; i++)
    gst_object_sync_values (children->pdata[i], time);
}
