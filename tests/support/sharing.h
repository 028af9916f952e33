/* Short ways to reach the memory behind a file descriptor, as its other users do. Arrays are u32.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "eager.h"

/* Closes @fd when the test ends. */
int keep_fd (int fd);
/* It is not kept. */
int new_memfd (gsize size);

void store_ramp (int fd, gsize offset, guint length, guint32 first, guint32 step);
void check_stored (const char *place, int fd, gsize offset, guint length, guint32 first, guint32 step);
#define assert_stored(...) check_stored (G_STRLOC, __VA_ARGS__)

GschedImportPath import_path (GschedBuffer *buffer, const char *id);
guint count_fds (void);
