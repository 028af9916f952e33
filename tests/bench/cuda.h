/* The baselines on CUDA. The driver is loaded at run time and the kernel is PTX, so no toolkit is needed.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <glib.h>

/* The work of add-one.comp: @count launches, each of which follows the one @width before it. */
typedef struct
{
  guint count;
  guint width;
  gpointer graph;
  gpointer executable;
} CudaWork;

typedef struct
{
  gpointer host;
  gsize size;
} CudaCopy;

#define CUDA_BYTES ((gsize) 256 << 20)

/* Returns whether CUDA has a device of that name. It gets CUDA_BYTES of zeros, on which the rest works. */
gboolean cuda_open (const char *name);
/* Gives the first counter, and sets them all to 0. */
float cuda_take_count (void);

/* Each of these takes a CudaWork. The first makes and instantiates its graph, and the last three wait. */
void cuda_build (gpointer work);
void cuda_forget (gpointer work);
void cuda_replay (gpointer work);
void cuda_build_and_replay (gpointer work);
void cuda_launch_each (gpointer work);

/* Makes the graph of @work a WHILE node, whose body is LOOP_BODY kernels, and which ends when the first counter reaches
 * @count. It tries one run. If anything fails, as it does before CUDA 12.3, it says why and returns FALSE. */
gboolean cuda_build_loop (CudaWork *work);

/* These take a CudaCopy. */
void cuda_upload (gpointer copy);
void cuda_download (gpointer copy);

/* Allocates and frees 1 MiB in stream order, as many times as @count points to. */
void cuda_allocate (gpointer count);
