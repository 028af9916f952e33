/* Reads the signature of a kernel that has no shader to reflect.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "kernel/gsched-signature.h"

/* Each component has an entry in its field, so this bounds the memory that a signature can ask for. */
#define MAX_COMPONENTS 4096

static gboolean
add_param (GschedLayout *layout, const char *type, const char *name, const char *count_text, GError **error)
{
  GschedField field = { .dtype = gsched_dtype_lookup (type, error), .id = layout->fields.len };
  guint64 count = 1;

  if (field.dtype == NULL)
    return FALSE;
  if (field.dtype->bits < 8)
    return gsched_fail (error, INVALID, "A parameter takes at least a byte");
  if (count_text[0] != '\0' && !g_ascii_string_to_unsigned (count_text, 10, 1, MAX_COMPONENTS, &count, NULL))
    return gsched_fail (error, INVALID, "An array has 1 to %d elements", MAX_COMPONENTS);
  if (gsched_layout_find (layout, name, "parameter", NULL) != NULL)
    return gsched_fail (error, INVALID, "The name is used twice");

  layout->bytes = gsched_align_up (layout->bytes, gsched_dtype_size (field.dtype));
  for (; count > 0; count--)
    {
      gsched_vector_push (&field.offsets, layout->bytes);
      layout->bytes += gsched_dtype_size (field.dtype);
    }
  field.name = g_strdup (name);
  gsched_vector_push (&layout->fields, field);
  return TRUE;
}

static gboolean
add_item (GschedBindings *bindings, GschedLayout *params, GRegex *pattern, const char *item, GError **error)
{
  static const char *const accesses[] = {
    [GSCHED_ACCESS_READ] = "read", [GSCHED_ACCESS_WRITE] = "write", [GSCHED_ACCESS_READ_WRITE] = "readwrite"
  };
  g_autoptr (GMatchInfo) match = NULL;
  g_auto (GStrv) parts = NULL;

  if (!g_regex_match (pattern, item, 0, &match))
    return gsched_fail (error, INVALID, "It must be like “read x”, “write y”, “readwrite z”, “f32 a” or “u32 b[3]”");

  /* After the whole item come an access or a type, a name, and perhaps a count. */
  parts = g_match_info_fetch_all (match);
  for (guint access = GSCHED_ACCESS_READ; access <= GSCHED_ACCESS_READ_WRITE; access++)
    if (g_str_equal (parts[1], accesses[access]) && parts[3] == NULL)
      {
        gsched_vector_push (bindings, (GschedBinding){ .name = g_strdup (parts[2]),
                                                       .binding = bindings->len,
                                                       .index = bindings->len,
                                                       .access = access });
        return TRUE;
      }
  return add_param (params, parts[1], parts[2], parts[3] != NULL ? parts[3] : "", error);
}

gboolean
gsched_signature_parse (const char *signature, GschedBindings *bindings, GschedLayout *params, GError **error)
{
  g_autoptr (GRegex) pattern = g_regex_new ("^(\\w+)\\s+([A-Za-z_]\\w*)(?:\\[(\\d+)\\])?$", 0, 0, NULL);
  g_autofree char *text = g_utf8_make_valid (signature, -1);
  g_auto (GStrv) items = g_strsplit (g_strstrip (text), ",", -1);

  for (gsize i = 0; items[i] != NULL; i++)
    if (!add_item (bindings, params, pattern, g_strstrip (items[i]), error))
      return gsched_fail_in (error, "“%s” in the signature: ", items[i]);

  params->bytes = gsched_align_up (params->bytes, sizeof (guint64));
  return TRUE;
}
