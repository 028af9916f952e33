/* Collects what a model needs and gsched does not have, and makes one error of it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "io/onnx/gsched-onnx-reader.h"

/* This keeps the error about a damaged model short enough to show. */
#define MAX_LISTED_PROBLEMS 100

void
gsched_onnx_note_problem (GschedOnnxReader *self, const char *format, ...)
{
  va_list args;

  va_start (args, format);
  g_hash_table_add (self->problems, g_strdup_vprintf (_ (format), args));
  va_end (args);
}

const GschedDtype *
gsched_onnx_need_dtype (GschedOnnxReader *self, gint64 code)
{
  const GschedDtype *dtype = gsched_onnx_find_dtype (code);

  if (dtype == NULL)
    g_hash_table_add (self->missing_types, gsched_onnx_name_missing_type (code));
  return dtype;
}

static void
append_all (GString *text, GHashTable *set, const char *before_first, const char *between)
{
  guint count;
  g_autofree char **items = (char **) g_hash_table_get_keys_as_array (set, &count);

  qsort (items, count, sizeof *items, gsched_compare_texts);
  for (guint i = 0; i < MIN (count, MAX_LISTED_PROBLEMS); i++)
    g_string_append_printf (text, "%s%s", i == 0 ? before_first : between, items[i]);
  if (count > MAX_LISTED_PROBLEMS)
    g_string_append_printf (text, "%sand %u more", between, count - MAX_LISTED_PROBLEMS);
}

gboolean
gsched_onnx_check_support (const GschedOnnxReader *self, GError **error)
{
  g_autoptr (GString) text = g_string_new (NULL);

  append_all (text, self->missing_operators, "\n  The operators ", ", ");
  append_all (text, self->missing_types, "\n  The element types ", ", ");
  append_all (text, self->problems, "\n  ", "\n  ");
  if (text->len == 0)
    return TRUE;
  return gsched_fail (error, UNSUPPORTED, "The model needs what gsched does not have:%s", text->str);
}
