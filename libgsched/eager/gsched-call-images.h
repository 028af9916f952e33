/* The arguments of an eager kernel that are images: their types, and what follows from those.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "eager/gsched-call.h"

/* For a call whose arguments have their types: finds the image that each is for its binding. Fails if one is none, or
 * if the kernel would write bytes that it also has in another layout. */
gboolean gsched_call_find_images (GschedCall *call, GError **error);
/* The same check for the count that its size comes from, which is added after that. */
gboolean gsched_call_check_count_layout (const GschedCall *call, GError **error);
/* Gives the call one invocation for each texel that it writes, if it @writes_image. Fails if such images differ. */
gboolean gsched_call_find_image_size (GschedCall *call, gboolean *writes_image, GError **error);

/* Whether both are linear on a GPU, or images of one type. */
static inline gboolean
gsched_call_args_share_layout (const GschedCallArg *a, const GschedCallArg *b)
{
  if (G_LIKELY (!a->is_image || !b->is_image))
    return a->is_image == b->is_image;
  return gsched_image_type_equal (&a->image, &b->image);
}
