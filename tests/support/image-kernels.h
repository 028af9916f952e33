/* The test kernels "image-affine" and "image-bump" take u32 arrays as images that are IMAGE_WIDTH texels wide.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "support/eager.h"

#define IMAGE_WIDTH 32

/* The same bytes in rows. It is not kept. */
GschedBuffer *new_rows (GschedBuffer *buffer);
/* The same, kept. */
GschedBuffer *rows (GschedBuffer *buffer);
/* Adds a view of all of the tensor @base in rows, and calls it by @base in capitals. */
void view_rows (const char *base, guint length);

/* What @length elements take on gpu0, as an image or linear, whichever is more. It drops everything. */
guint64 measure_rows (guint length);
/* The layouts of the buffer's replicas, in alphabetical order, such as "gpu0:image host:linear". */
const char *layouts (GschedBuffer *buffer);
