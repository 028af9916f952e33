/* A producer and a consumer that share a frame with no copy. They could be two processes, with a socket between them.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include <gsched.h>
#include <unistd.h>

#define LENGTH 1024

static const char source[] = "#version 450\n"
                             "layout (local_size_x = 64) in;\n"
                             "layout (binding = 0) buffer Frame { uint frame[]; };\n"
                             "void main () { frame[gl_GlobalInvocationID.x] = 2 * gl_GlobalInvocationID.x; }";

/* Gives a dma-buf, and a sync_file that signals when the frame is in it. */
static gboolean
produce (GschedContext *context, int *dma_buf, int *sync_file, GError **error)
{
  g_autoptr (GschedScheduler) scheduler = gsched_scheduler_new (context);
  g_autoptr (GschedKernel) kernel = NULL;
  g_autoptr (GschedLaunch) launch = NULL;
  g_autoptr (GschedBuffer) frame = NULL;
  g_autoptr (GschedEvent) drawn = NULL;
  guint64 ticket;

  return (kernel = gsched_kernel_new_from_glsl ("draw", source, error)) &&
         (launch = gsched_launch_new (kernel, error)) &&
         (frame = gsched_buffer_new_exportable (context, "u32", (gint64[]){ LENGTH }, 1, NULL, error)) &&
         (ticket = gsched_scheduler_launch (scheduler, launch, &frame, 1, NULL, error)) &&
         (drawn = gsched_scheduler_export_event (scheduler, ticket, error)) &&
         (*sync_file = gsched_event_export_sync_file (drawn, NULL, error)) >= 0 &&
         (*dma_buf = gsched_buffer_export_dma_buf (frame, NULL, error)) >= 0;
}

static GBytes *
consume (GschedContext *context, int dma_buf, int sync_file, GError **error)
{
  g_autoptr (GschedBuffer) frame = NULL;
  g_autoptr (GschedEvent) drawn = NULL;

  if (!(frame = gsched_buffer_new_from_dma_buf (context, "u32", (gint64[]){ LENGTH }, 1, dma_buf, 0, error)) ||
      !(drawn = gsched_event_new_from_sync_file (context, sync_file, NULL, error)) ||
      !gsched_event_wait (drawn, NULL, error))
    return NULL;
  return gsched_buffer_read (frame, NULL, error);
}

int
main (void)
{
  g_autoptr (GError) error = NULL;
  g_autoptr (GschedContext) producer = gsched_context_new (NULL), consumer = gsched_context_new (NULL);
  g_autoptr (GBytes) frame = NULL;
  int dma_buf, sync_file;

  if (produce (producer, &dma_buf, &sync_file, &error))
    {
      frame = consume (consumer, dma_buf, sync_file, &error);
      close (dma_buf);
      close (sync_file);
    }
  if (frame == NULL)
    {
      g_printerr ("%s\n", error->message);
      return 1;
    }
  g_print ("%u\n", ((const guint32 *) g_bytes_get_data (frame, NULL))[LENGTH - 1]);
  return 0;
}
