/* Jobs that give an image its contents, and get them out again, outside any plan.
 *
 * Only its GPU can convert an image, and only to and from linear bytes in that GPU's own or staging pool. Any other
 * copy goes through a temporary replica there:
 *
 *   host ──transfer──► temporary ──conversion──► image
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "run/memory/gsched-replica.h"

/* Where to put the linear bytes of an image: beside it if that pool has room, and else in staging memory. */
GschedPool *gsched_image_choose_linear_pool (const GschedReplica *image);

/* As gsched_add_transfer(), but either end may be all of an image. An image that is written is a new one. */
gboolean gsched_add_converting_transfer (GschedTransaction *transaction,
                                         GschedResourceUse from,
                                         GschedResourceUse to,
                                         GschedJob *gate,
                                         GschedJob *join,
                                         GError **error);

/* Starts the life of a new image that is copied from nothing: with zeros if it @is_cleared. */
void gsched_add_image_start (GschedTransaction *transaction, GschedReplica *image, gboolean is_cleared);
