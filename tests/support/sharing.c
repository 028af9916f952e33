/* Short ways to reach the memory behind a file descriptor.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "sharing.h"

#include <glib/gstdio.h>
#include <sys/mman.h>

static void
close_kept (gpointer fd)
{
  g_assert_no_errno (close (*(int *) fd));
  g_free (fd);
}

int
keep_fd (int fd)
{
  g_assert_cmpint (fd, >=, 0);
  keep_full (g_memdup2 (&fd, sizeof fd), close_kept);
  return fd;
}

int
new_memfd (gsize size)
{
  int fd = memfd_create ("test", MFD_CLOEXEC | MFD_ALLOW_SEALING);

  g_assert_no_errno (ftruncate (fd, size));
  return fd;
}

static guint32 *
map_words (int fd, gsize size, int protection)
{
  guint32 *words = mmap (NULL, size, protection, MAP_SHARED, fd, 0);

  g_assert_true (words != MAP_FAILED);
  return words;
}

void
store_ramp (int fd, gsize offset, guint length, guint32 first, guint32 step)
{
  gsize size = offset + length * sizeof (guint32);
  guint32 *words = map_words (fd, size, PROT_WRITE);

  for (guint i = 0; i < length; i++)
    words[offset / sizeof (guint32) + i] = first + step * i;
  munmap (words, size);
}

void
check_stored (const char *place, int fd, gsize offset, guint length, guint32 first, guint32 step)
{
  gsize size = offset + length * sizeof (guint32);
  guint32 *words = map_words (fd, size, PROT_READ);

  for (guint i = 0; i < length; i++)
    if (words[offset / sizeof (guint32) + i] != first + step * i)
      g_error ("%s: element %u is %u, and should be %u", place, i, words[offset / sizeof (guint32) + i],
               first + step * i);
  munmap (words, size);
}

GschedImportPath
import_path (GschedBuffer *buffer, const char *id)
{
  GschedImportPath path;

  OK (gsched_buffer_get_import_path (buffer, device (id), &path, ERROR));
  return path;
}

guint
count_fds (void)
{
  g_autoptr (GDir) folder = OK (g_dir_open ("/proc/self/fd", 0, ERROR));
  guint count = 0;

  while (g_dir_read_name (folder) != NULL)
    count++;
  return count;
}
