/* The element gschedfilter with frames that are dma-bufs, as a camera or a decoder gives them.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include <gst/allocators/gstdmabuf.h>

#include "kernel.h"
#include "support/video.h"

#define WIDTH 16

/* The memory cannot be mapped through GStreamer, so the frame must be imported. */
TEST (the_element_imports_a_dma_buf_and_sees_it_change, ON_GPUS)
{
  Video *video = start_video ("imageLoad (photo, p) * gain");
  GstAllocator *allocator = keep (gst_dmabuf_allocator_new ());
  int dma_buf = new_dma_buf ();
  g_autoptr (GstMemory) memory = gst_dmabuf_allocator_alloc (allocator, dma_buf, BYTES);

  allocator->mem_map = NULL;
  set_gain (video, 2);
  g_object_set (video->element, "frames-in-flight", 1, NULL);
  set_format (video, "RGBA", WIDTH, LENGTH / WIDTH, "");
  for (guint32 first = 1; first <= 3; first++)
    {
      GstBuffer *frame = gst_buffer_new ();

      store_ramp (dma_buf, 0, LENGTH, first, 1);
      gst_buffer_append_memory (frame, gst_memory_ref (memory));
      g_assert_cmpint (push_frame (video, frame), ==, GST_FLOW_OK);
      g_assert_cmpuint (*find_sample (pull_frame (video), 0, 3, 2), ==, 2UL * (first + 2 * WIDTH + 3));
    }
}
