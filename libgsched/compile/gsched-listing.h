/* A listing is what a plan keeps of its operators' IR if the user asks for that: the tensor IR as text, and the
 * kernels.
 *
 * A compilation owns it. It never changes once the graph is lowered.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "codegen/gsched-kernel-ir.h"
#include "codegen/gsched-target.h"

typedef struct
{
  guint32 node; /* of the program */
  GschedKernelIr *ir;
  guint candidate; /* of its shader. The target's choices may have changed since */
} GschedListedKernel;

typedef struct _GschedListing
{
  GString *tensor_ir;
  GschedTarget target;
  GSCHED_VECTOR (GschedListedKernel) kernels; /* ascending by node; also those that became copies */
} GschedListing;

static inline GschedListing *
gsched_listing_new (void)
{
  GschedListing *listing = g_new0 (GschedListing, 1);

  listing->tensor_ir = g_string_new (NULL);
  return listing;
}

static inline void
gsched_listing_free (GschedListing *listing)
{
  GSCHED_EACH (kernel, &listing->kernels)
    gsched_kernel_ir_unref (kernel->ir);
  gsched_vector_clear (&listing->kernels);
  g_string_free (listing->tensor_ir, TRUE);
  g_free (listing);
}
