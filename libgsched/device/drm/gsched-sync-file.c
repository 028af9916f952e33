/* Recognises sync_files, and reads how their fences ended.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include <errno.h>
#include <linux/sync_file.h>

#include "device/drm/gsched-drm.h"

int
gsched_sync_file_open (int fd, GError **error)
{
  if (gsched_ioctl (fd, SYNC_IOC_FILE_INFO, &(struct sync_file_info){ 0 }))
    return gsched_duplicate_fd (fd, error);
  g_set_error (error, GSCHED_ERROR, GSCHED_ERROR_INVALID, _ ("The file descriptor %d is not %s"), fd,
               errno == EBADF ? "open" : "a sync_file");
  return -1;
}

/* The status of a timeline's point leaves out that of the fence within it, so each fence is asked. */
gboolean
gsched_sync_file_check (int fd, GError **error)
{
  g_autofree struct sync_fence_info *fences = NULL;
  struct sync_file_info info = { 0 };

  if (!gsched_ioctl (fd, SYNC_IOC_FILE_INFO, &info))
    return gsched_fail_errno (error, "Cannot read the sync_file");

  /* That call gave the number of fences. With room for them, a second one looks at each. */
  fences = g_new0 (struct sync_fence_info, info.num_fences + 1);
  info.sync_fence_info = (guintptr) fences;
  if (info.status >= 0)
    {
      if (!gsched_ioctl (fd, SYNC_IOC_FILE_INFO, &info))
        return gsched_fail_errno (error, "Cannot read the sync_file");
    }

  if (info.status < 0)
    return gsched_fail (error, FAILED, "A fence ended with an error: %s", g_strerror (-info.status));
  return TRUE;
}
