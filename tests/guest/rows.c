/* Dma-bufs that hold a frame with padded rows.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include <sys/mman.h>

#include "base/gsched-arithmetic.h"
#include "kernel.h"
#include "support/pictures.h"
#include "support/shim.h"

/* In elements. The first row starts where no GPU can bind it, and the last one ends with the dma-buf. */
#define HEIGHT 37
#define WIDTH 13
#define PITCH 55
#define FIRST (LENGTH - (HEIGHT - 1) * PITCH - WIDTH)

typedef struct
{
  int fd;
  GschedBuffer *rows;
} Frame;

/* Element i of its dma-buf starts as i. */
static Frame
import_frame (gboolean can_be_mapped)
{
  Frame frame = { .fd = keep_fd (new_dma_buf ()) };

  store_ramp (frame.fd, 0, LENGTH, 0, 1);
  kernel ()->cannot_map_dma_bufs = !can_be_mapped;
  frame.rows = KEEP (gsched_buffer_view_rows (import (frame.fd), "u32", SHAPE (HEIGHT, WIDTH), FIRST * sizeof (guint32),
                                              PITCH * sizeof (guint32), ERROR));
  kernel ()->cannot_map_dma_bufs = FALSE;
  return frame;
}

static Frame
new_frame (void)
{
  return import_frame (TRUE);
}

/* As another user of the dma-buf sees it, element i is a * i + b in the rows, and still i elsewhere. */
static void
check_frame (Frame frame, guint32 a, guint32 b)
{
  guint32 *words = mmap (NULL, BYTES, PROT_READ, MAP_SHARED, frame.fd, 0);

  g_assert_true (words != MAP_FAILED);
  for (guint32 i = 0; i < LENGTH; i++)
    {
      gboolean is_in_a_row = i >= FIRST && (i - FIRST) % PITCH < WIDTH;

      g_assert_cmpuint (words[i], ==, is_in_a_row ? a * i + b : i);
    }
  munmap (words, BYTES);
}

/* Rewrites the source under a fence, which @work must wait for. */
static void
produce_late (Frame source, guint32 fence, gpointer work, guint32 first)
{
  assert_stays_pending (work);
  store_ramp (source.fd, 0, LENGTH, first, 1);
  signal_fence (fence);
  finish (work);
}

static void
check_plan (const char *name)
{
  const char *type = quoted ("u32 %d %d", HEIGHT, WIDTH);
  Frame x = new_frame (), y = new_frame ();
  GschedOperation *operation;
  GschedPlan *plan;
  guint32 fence;

  input_of ("x", type);
  output_of ("y", type);
  operation = launch (test_kernel (name), "x y a=2 b=1");
  if (!g_str_has_prefix (name, "image-"))
    OK (gsched_operation_set_size (operation, STRINGS (quoted ("%d", HEIGHT * WIDTH)), ERROR));
  plan = compile ();
  OK (gsched_plan_bind (plan, "x", x.rows, ERROR));
  OK (gsched_plan_bind (plan, "y", y.rows, ERROR));
  run (plan);
  check_frame (x, 1, 0);
  check_frame (y, 2, 1);

  fence = add_fence (x.fd, GSCHED_ACCESS_WRITE);
  produce_late (x, fence, submit (plan), 100);
  check_frame (y, 2, 201);
}

static void
check_scheduler (const char *affine, const char *bump)
{
  GschedScheduler *scheduler = new_scheduler (0, 0);
  Frame x = new_frame (), y = new_frame ();
  guint64 ticket;
  guint32 fence;

  enqueue (scheduler, new_launch (affine, 3, 5), BUFFERS (x.rows, y.rows), NULL);
  enqueue (scheduler, new_launch (bump, 1, 0), BUFFERS (y.rows), NULL);
  drain (scheduler);
  check_frame (x, 1, 0);
  check_frame (y, 3, 6);

  fence = add_fence (x.fd, GSCHED_ACCESS_WRITE);
  ticket = enqueue (scheduler, new_launch (affine, 3, 5), BUFFERS (x.rows, y.rows), NULL);
  produce_late (x, fence, KEEP (gsched_scheduler_export_event (scheduler, ticket, ERROR)), 100);
  check_frame (y, 3, 305);
}

TEST (a_plan_runs_a_kernel_on_the_rows, ON_EACH) { check_plan ("affine"); }

TEST (a_plan_runs_an_image_kernel_on_the_rows, ON_GPUS) { check_plan ("image-affine"); }

TEST (a_scheduler_runs_a_kernel_on_the_rows, ON_EACH) { check_scheduler ("affine", "bump"); }

TEST (a_scheduler_runs_an_image_kernel_on_the_rows, ON_GPUS) { check_scheduler ("image-affine", "image-bump"); }

static void
check_read_and_fill (Frame frame)
{
  const guint32 *packed = contents (frame.rows);
  GschedScheduler *scheduler = new_scheduler (0, 0);

  for (guint32 i = 0; i < HEIGHT * WIDTH; i++)
    g_assert_cmpuint (packed[i], ==, FIRST + i / WIDTH * PITCH + i % WIDTH);
  OK (gsched_scheduler_fill (scheduler, frame.rows, GSCHED_INT (9), on (the_device), ERROR));
  drain (scheduler);
  check_frame (frame, 0, 9);
  finish (KEEP (gsched_buffer_write (frame.rows, bytes_of (packed, gsched_buffer_get_size (frame.rows)), ERROR)));
  check_frame (frame, 1, 0);
}

TEST (the_rows_are_read_filled_and_written, ON_EACH) { check_read_and_fill (new_frame ()); }

/* Only the new driver imports what the host cannot map. */
static void
check_unmapped_rows (void)
{
  Frame frame = import_frame (!driver_is_new ());
  GschedScheduler *scheduler = new_scheduler (0, 0);
  GschedMapping *mapping;

  check_read_and_fill (frame);
  enqueue (scheduler, new_launch ("bump", 1, 0), BUFFERS (frame.rows), NULL);
  enqueue (scheduler, new_launch ("image-bump", 1, 0), BUFFERS (frame.rows), NULL);
  drain (scheduler);
  check_frame (frame, 1, 2);

  /* The gaps are their owner's, who may write them while a copy of the rows is mapped. */
  mapping = KEEP (gsched_buffer_map (frame.rows, GSCHED_ACCESS_READ | GSCHED_ACCESS_WRITE, NULL, ERROR));
  ((guint32 *) gsched_mapping_get_memory (mapping, NULL))[PITCH] = 3;
  store_ramp (frame.fd, (FIRST + PITCH - 1) * sizeof (guint32), 1, 2, 0);
  gsched_mapping_unmap (mapping);
  finish (KEEP (gsched_buffer_when_ready (frame.rows, ERROR)));
  assert_stored (frame.fd, (FIRST + PITCH - 1) * sizeof (guint32), 2, 2, 1);
}

TEST (rows_need_no_mapping_of_their_dma_buf, ON_GPUS) { check_unmapped_rows (); }

TEST (rows_may_lie_in_the_private_memory_of_an_apu, ONCE)
{
  shim_share_as_amd (512 * GSCHED_MIB);
  shim.dma_buf_types = 1 << 0;
  check_unmapped_rows ();
}
