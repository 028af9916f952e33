/* Text as editors save it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "base/gsched-text.h"

#include <string.h>

GBytes *
gsched_text_decode (GBytes *saved)
{
  gsize size;
  const char *data = g_bytes_get_data (saved, &size);

  if (size >= 2 && (memcmp (data, "\xff\xfe", 2) == 0 || memcmp (data, "\xfe\xff", 2) == 0))
    {
      char *converted = g_convert (data, (gssize) size, "UTF-8", "UTF-16", NULL, &size, NULL);

      return converted != NULL ? g_bytes_new_take (converted, size) : NULL;
    }
  if (size >= 3 && memcmp (data, "\xef\xbb\xbf", 3) == 0)
    return g_bytes_new_from_bytes (saved, 3, size - 3);
  return g_bytes_ref (saved);
}
