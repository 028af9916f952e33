/* Duplicates and closes file descriptors.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "base/gsched-fd.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/gsched-errors.h"

int
gsched_duplicate_fd (int fd, GError **error)
{
  int duplicate = fcntl (fd, F_DUPFD_CLOEXEC, 0);

  if (duplicate < 0)
    gsched_fail_errno (error, "Cannot duplicate a file descriptor");
  return duplicate;
}

void
gsched_clear_fd (int *fd)
{
  int cause = errno;

  if (*fd >= 0)
    close (g_steal_fd (fd));
  errno = cause;
}
