/* A GPU takes a buffer, an image or an address only at a multiple of its alignment, and a view may start at any byte.
 * So a kernel that no device can run on its views as they lie gets copies of them: temporaries that are filled before
 * it, and whose written parts are copied back after it. This decides which arguments those are, and
 * gsched-lower-kernel.c inserts the copies.
 *
 * Views that overlap where one is written share one temporary, so that the kernel sees its own writes through each.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "compile/gsched-compilation.h"
#include "compile/gsched-resolved-tensors.h"

/* What becomes of one argument of a kernel. */
typedef struct
{
  guint32 owner; /* the argument whose temporary it lies in, which may be itself; GSCHED_NONE if it needs none */
  guint64 start; /* of an owner: the bytes of the root that its temporary holds */
  guint64 end;
} GschedViewCopy;

/* Sets @copies to an array with one for each of the kernel's arguments, or to NULL if none is to be copied. @resolved
 * is by tensor. */
gboolean gsched_find_view_copies (const GschedCompilation *compilation,
                                  const GschedNodeDef *node,
                                  const GschedVariant *variant,
                                  const GschedResolvedTensor *resolved,
                                  GschedViewCopy **copies,
                                  GError **error);
