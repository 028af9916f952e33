/* Checks bytes against the type of an array.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "base/gsched-array.h"

gboolean
gsched_check_bytes (const GschedArrayType *type, guint64 size, GError **error)
{
  g_autofree char *text = NULL;

  if (size == type->bytes)
    return TRUE;
  text = gsched_array_type_to_string (type);
  return gsched_fail (error, INVALID, "%s takes %" PRIu64 " bytes, and %" PRIu64 " were given", text, type->bytes,
                      size);
}
