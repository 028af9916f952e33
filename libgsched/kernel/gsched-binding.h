/* A binding: one buffer that a shader takes, which a user gives as one argument of the kernel.
 *
 *   layout (set = 0, binding = 1) buffer Y { float y[]; };
 *
 * is the binding "y". An array of blocks gives a binding for each element. A GschedShader owns its bindings.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-base.h"

typedef struct
{
  char *name;
  guint32 set;         /* the descriptor set */
  guint32 binding;     /* the number within that set */
  guint32 element;     /* the index in an array of blocks, or 0 */
  gboolean uniform;    /* a uniform buffer, not a storage buffer */
  GschedAccess access; /* what the code does with it; NONE if it is not used */
  guint64 min_bytes;   /* the block without its unsized array */
  guint32 first_block; /* its declarations, among the shader's blocks (gsched-interface-block.h) */
  guint32 n_blocks;
} GschedBinding;

typedef GSCHED_VECTOR (GschedBinding) GschedBindings;
