/* Finds the fields of a block of parameters or constants.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "base/gsched-value.h"

static void
set_no_such_field (const GschedLayout *layout, const char *name, const char *what, GError **error)
{
  g_autofree const char **names = g_new0 (const char *, layout->fields.len + 1);

  for (guint32 i = 0; i < layout->fields.len; i++)
    names[i] = layout->fields.data[i].name;
  g_set_error (error, GSCHED_ERROR, GSCHED_ERROR_NOT_FOUND, _ ("The kernel has no %s “%s”"), what, name);
  gsched_list_and_suggest (error, name, names);
}

const GschedField *
gsched_layout_find (const GschedLayout *layout, const char *name, const char *what, GError **error)
{
  guint64 id;

  GSCHED_EACH (field, &layout->fields)
    if (g_str_equal (field->name, name))
      return field;

  /* A field without an id has GSCHED_NONE, which no text may match. */
  if (g_ascii_string_to_unsigned (name, 10, 0, GSCHED_NONE - 1, &id, NULL))
    {
      GSCHED_EACH (field, &layout->fields)
        if (field->id == id)
          return field;
    }

  if (error != NULL)
    set_no_such_field (layout, name, what, error);
  return NULL;
}

void
gsched_layout_clear (GschedLayout *layout)
{
  GSCHED_EACH (field, &layout->fields)
    {
      g_free (field->name);
      gsched_vector_clear (&field->offsets);
    }
  gsched_vector_clear (&layout->fields);
}
