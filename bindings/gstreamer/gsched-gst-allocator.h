/* Memory that is a GschedBuffer. What upstream writes there goes to the GPU with no copy on the host.
 *
 * Any thread may use it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <gsched.h>
#include <gst/gst.h>

#define GSCHED_GST_TYPE_ALLOCATOR (gsched_gst_allocator_get_type ())
G_DECLARE_FINAL_TYPE (GschedGstAllocator, gsched_gst_allocator, GSCHED_GST, ALLOCATOR, GstAllocator)

/* A new reference to the GPU that frames go to: the first that works. NULL if there is none. */
GschedDevice *gsched_gst_find_gpu (GschedContext *context);

/* It is not floating. */
GstAllocator *gsched_gst_allocator_new (GschedContext *context);

/* The buffer of bytes behind all of @memory, its prefix too. NULL if the memory is not of that context, or is mapped
 * for writing, which would hold back any work on it. */
GschedBuffer *gsched_gst_memory_dup_buffer (GstMemory *memory, GschedContext *context);
