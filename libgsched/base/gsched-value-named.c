/* Keeps named values, in the order of their first setting and in that of their last.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "base/gsched-value.h"

const GschedValue *
gsched_named_values_find (const GschedNamedValues *values, const char *name)
{
  guint32 position = gsched_name_index_find (&values->index, GSCHED_ELEMENTS (values), name);

  return position != GSCHED_NONE ? &values->data[position].value : NULL;
}

static void
unlink_named_value (GschedNamedValues *values, const GschedNamedValue *item)
{
  if (item->previous > 0)
    values->data[item->previous - 1].next = item->next;
  else
    values->oldest = item->next;
  if (item->next > 0)
    values->data[item->next - 1].previous = item->previous;
  else
    values->newest = item->previous;
}

static void
link_as_newest (GschedNamedValues *values, guint32 position)
{
  values->data[position].previous = values->newest;
  values->data[position].next = 0;
  if (values->newest > 0)
    values->data[values->newest - 1].next = position + 1;
  else
    values->oldest = position + 1;
  values->newest = position + 1;
}

void
gsched_named_values_set (GschedNamedValues *values, const char *name, const GschedValue *value)
{
  guint32 position = gsched_name_index_find (&values->index, GSCHED_ELEMENTS (values), name);
  GschedValue copy;

  /* The copy comes first, since @value may be one of @values. */
  gsched_value_copy (&copy, value);
  if (position == GSCHED_NONE)
    {
      position = values->len;
      gsched_vector_push (values, (GschedNamedValue){ .name = g_strdup (name) });
      gsched_name_index_add_last (&values->index, GSCHED_ELEMENTS (values));
    }
  else
    {
      unlink_named_value (values, &values->data[position]);
      gsched_value_clear (&values->data[position].value);
    }
  values->data[position].value = copy;
  link_as_newest (values, position);
}

gboolean
gsched_named_values_set_gvalue (GschedNamedValues *values, const char *name, const GValue *given, GError **error)
{
  g_auto (GschedValue) value = { 0 };

  if (!gsched_check_name (name, "parameter", error))
    return FALSE;
  if (!gsched_value_add_gvalue (&value, given, error))
    return gsched_fail_in (error, "Parameter “%s”: ", name);
  gsched_named_values_set (values, name, &value);
  return TRUE;
}

void
gsched_named_values_truncate (GschedNamedValues *values, guint32 count)
{
  while (values->len > count)
    {
      GschedNamedValue *last = gsched_vector_last (values);

      unlink_named_value (values, last);
      gsched_name_index_remove_last (&values->index, last->name);
      g_free (last->name);
      gsched_value_clear (&last->value);
      values->len--;
    }
}

void
gsched_named_values_clear (GschedNamedValues *values)
{
  gsched_name_index_clear (&values->index);
  gsched_named_values_truncate (values, 0);
  gsched_vector_clear (values);
}

void
gsched_named_values_copy (GschedNamedValues *to, const GschedNamedValues *from)
{
  GSCHED_EACH_AS_SET (item, from)
    gsched_named_values_set (to, item->name, &item->value);
}
