/* Recognises a byte order mark, and decodes the text after it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "base/gsched-text.h"

#include <string.h>

#define UTF8_MARK "\xef\xbb\xbf"
#define UTF16_LITTLE_ENDIAN_MARK "\xff\xfe"
#define UTF16_BIG_ENDIAN_MARK "\xfe\xff"

static gboolean
starts_with (const char *data, gsize size, const char *mark)
{
  return size >= strlen (mark) && memcmp (data, mark, strlen (mark)) == 0;
}

GBytes *
gsched_text_decode (GBytes *saved)
{
  gsize size;
  const char *data = g_bytes_get_data (saved, &size);

  if (starts_with (data, size, UTF16_LITTLE_ENDIAN_MARK) || starts_with (data, size, UTF16_BIG_ENDIAN_MARK))
    {
      char *converted = g_convert (data, (gssize) size, "UTF-8", "UTF-16", NULL, &size, NULL);

      if (converted == NULL)
        return NULL;
      return g_bytes_new_take (converted, size);
    }
  if (starts_with (data, size, UTF8_MARK))
    return g_bytes_new_from_bytes (saved, strlen (UTF8_MARK), size - strlen (UTF8_MARK));
  return g_bytes_ref (saved);
}
