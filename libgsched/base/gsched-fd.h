/* Owning file descriptors. A variable that holds none is -1.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <glib.h>

/* A new descriptor with O_CLOEXEC that the caller owns, or -1. */
int gsched_duplicate_fd (int fd, GError **error);
/* Closes *@fd unless it is -1, and sets it to -1. errno stays as it is. */
void gsched_clear_fd (int *fd);

/* Before an int that is closed at the end of its block. */
#define GSCHED_AUTO_FD __attribute__ ((cleanup (gsched_clear_fd)))
