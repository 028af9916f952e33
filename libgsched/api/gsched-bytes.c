/* Lets a binding without C code of its own fill and view bytes with no further copy.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-bytes.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/gsched-base.h"

/* The least that holds a whole huge page, which takes one fault in place of 512. */
#define HUGE_BYTES (4 * GSCHED_MIB)

/**
 * gsched_bytes_allocate:
 * @size: the number of bytes
 * @error: return location for an error
 *
 * Makes bytes that are all zero. The caller may write to them, at their
 * [address][func@Gsched.bytes_get_address], until it gives them to anyone.
 *
 * Returns: (transfer full): the bytes
 */
GBytes *
gsched_bytes_allocate (gint64 size, GError **error)
{
  guint8 *memory = NULL;

  if (size < 0)
    return gsched_fail_null (error, INVALID, "A size cannot be %" PRId64, size);
  if ((guint64) size <= G_MAXSIZE)
    memory = g_try_malloc0 (size);
  if (memory == NULL && size > 0)
    return gsched_fail_null (error, NO_MEMORY, "The system refused %" PRId64 " bytes", size);

  /* madvise() takes only an address that starts a page. */
  if ((guint64) size >= HUGE_BYTES)
    {
      gsize skipped = gsched_align_up ((guintptr) memory, sysconf (_SC_PAGESIZE)) - (guintptr) memory;

      madvise (memory + skipped, size - skipped, MADV_HUGEPAGE);
    }
  return g_bytes_new_take (memory, size);
}

/**
 * gsched_bytes_get_address:
 * @bytes: some bytes
 *
 * Gets where the bytes are, for NumPy's array interface and its like.
 *
 * Returns: the address, which is good as long as @bytes
 */
guint64
gsched_bytes_get_address (GBytes *bytes)
{
  g_return_val_if_fail (bytes != NULL, 0);

  return (guintptr) g_bytes_get_data (bytes, NULL);
}
