/* A pass between fusion and constant folding, which lays out the weights of products as the CPU's microkernels read
 * them. It adds kernels that copy the weights, so folding does that once, and a graph's plans share the copies.
 *
 * The weights of a matrix product or a convolution become panels: [outer…, panel, inner…, width], where the last
 * panel is padded to the width. Those of a depthwise convolution become [taps…, channels].
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "codegen/gsched-fused.h"

/* Up to here, packing b for a run takes longer than it saves. */
#define GSCHED_FEW_ROWS 3

/* Whether the kernels of an operator run on the CPU alone. */
typedef gboolean (*GschedOriginFunc) (const GschedIrOrigin *origin, gconstpointer data);

/* This adds buffers to the IR. */
void gsched_cpu_pack_weights (GschedIr *ir, GschedFusedSteps *steps, GschedOriginFunc is_for_cpu, gconstpointer data);

typedef struct
{
  gint64 width;
  gint64 pitch; /* from one panel to the next */
  guint32 argument;
  const GschedAffine *address; /* of the elements of the first panel */
} GschedPanels;

/* For a kernel whose @panel_width is not 0. */
GschedPanels gsched_cpu_get_panels (const GschedKernelIr *kernel);
