/* Files that change during their loading, or after it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "base/gsched-files.h"
#include "support/words.h"

#include <unistd.h>

static void
resize (GFile *file, gsize size)
{
  g_assert_no_errno (truncate (g_file_peek_path (file), (off_t) size));
}

TEST (a_loaded_array_outlives_its_contents_on_disk, ON_EACH)
{
  GFile *file = scratch_file ("x.npy");
  GschedBuffer *x;

  OK (gsched_buffer_save_npy (ramp (100000, 3, 1), file, NULL, ERROR));
  x = KEEP (gsched_buffer_new_from_npy (the_context (), file, NULL, NULL, ERROR));
  OK (gsched_graph_add_constant_from_npy (the_graph, "w", file, NULL, NULL, ERROR));
  resize (file, 0);

  outputs ("y", 100000);
  node ("copy w y");
  assert_ramp (output (submit (compile ()), "y"), 3, 1);
  assert_ramp (x, 3, 1);
}

TEST (a_file_that_shrinks_between_its_parts_is_an_error, ONCE)
{
  GFile *file = write_file ("w.bin", "0123456789", -1);
  GschedFileParts *parts =
      keep_full (OK (gsched_file_parts_new (file, NULL, ERROR)), (GDestroyNotify) gsched_file_parts_free);
  g_autoptr (GBytes) first = OK (gsched_file_parts_get (parts, 1, 3, NULL, ERROR));

  resize (file, 6);
  FAILS_WITH (gsched_file_parts_get (parts, 4, 1, NULL, ERROR), G_IO_ERROR, G_IO_ERROR_WRONG_ETAG, "was changed");
  FAILS_WITH (gsched_file_parts_get (parts, 5, 4, NULL, ERROR), G_IO_ERROR, G_IO_ERROR_WRONG_ETAG, "was changed");
  g_assert_cmpmem (g_bytes_get_data (first, NULL), g_bytes_get_size (first), "123", 3);
}

TEST (parts_are_aligned_and_those_that_overlap_are_shared, ONCE)
{
  GFile *file = write_file ("w.bin", "0123456789", -1);
  GschedFileParts *parts =
      keep_full (OK (gsched_file_parts_new (file, NULL, ERROR)), (GDestroyNotify) gsched_file_parts_free);
  g_autoptr (GBytes) first = OK (gsched_file_parts_get (parts, 1, 8, NULL, ERROR));
  g_autoptr (GBytes) second = OK (gsched_file_parts_get (parts, 1, 8, NULL, ERROR));
  g_autoptr (GBytes) third = OK (gsched_file_parts_get (parts, 1, 8, NULL, ERROR));

  g_assert_cmpuint ((guintptr) g_bytes_get_data (first, NULL) % _Alignof(max_align_t), ==, 0);
  g_assert_true (g_bytes_get_data (second, NULL) == g_bytes_get_data (third, NULL));
  g_assert_cmpmem (g_bytes_get_data (third, NULL), g_bytes_get_size (third), "12345678", 8);
}

TEST (a_very_large_file_is_mapped_and_may_be_replaced, ONCE)
{
  GFile *file = write_file ("w.bin", "old", -1);
  g_autoptr (GBytes) mapped = NULL;

  /* The limit would refuse to read it. */
  resize (file, GSCHED_MAX_UNMAPPED_BYTES);
  FAILS_WITH (gsched_file_load_or_map (file, 1, NULL, ERROR), G_IO_ERROR, G_IO_ERROR_MESSAGE_TOO_LARGE, "");
  resize (file, GSCHED_MAX_UNMAPPED_BYTES + 1);
  mapped = OK (gsched_file_load_or_map (file, 1, NULL, ERROR));
  OK (gsched_file_replace (file, "new", 3, NULL, ERROR));
  g_assert_cmpstr (g_bytes_get_data (mapped, NULL), ==, "old");
}
