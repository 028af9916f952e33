/* A chain of image kernels on a frame of rgba16f texels, on the first GPU.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "areas.h"

#define N_KERNELS 20
#define N_CHANNELS 4
#define N_ROUNDS 45
/* From 1,024 to 2,047 the half floats are the integers, so adding one to such a value adds one to its bits. */
#define HALF_1024 0x6400

typedef struct
{
  guint32 width;
  guint32 height;
} Frame;

static gsize
frame_bytes (Frame frame)
{
  return (gsize) frame.width * frame.height * N_CHANNELS * sizeof (guint16);
}

static guint16
first_value (guint32 x, guint32 y, guint32 channel)
{
  return HALF_1024 + (x * 7 + y * 13 + channel * 101) % (1024 - N_KERNELS);
}

static void
draw (Frame frame, guint16 *values)
{
  for (guint32 y = 0; y < frame.height; y++)
    for (guint32 x = 0; x < frame.width; x++)
      for (guint32 channel = 0; channel < N_CHANNELS; channel++)
        *values++ = first_value (x, y, channel);
}

static void
check_result (Frame frame, const guint16 *values, const char *maker)
{
  for (guint32 y = 0; y < frame.height; y++)
    for (guint32 x = 0; x < frame.width; x++)
      for (guint32 channel = 0; channel < N_CHANNELS; channel++)
        if (*values++ != first_value (MIN (x + N_KERNELS, frame.width - 1), y, channel) + N_KERNELS)
          g_error ("%s gave a wrong texel at %u, %u", maker, x, y);
}

static GschedPlan *
plan_chain (GschedBuffer *source, GschedBuffer *target)
{
  static const char *const shape[] = { "h", "w", G_STRINGIFY (N_CHANNELS), NULL };
  g_autoptr (GBytes) spirv = shift_spirv ();
  g_autoptr (GschedKernel) kernel = need (gsched_kernel_new_from_spirv ("shift", spirv, &failure));
  g_autoptr (GschedGraph) graph = gsched_graph_new ();
  g_autoptr (GschedPlanOptions) options = gsched_plan_options_new ();
  GschedTensor *frames[2] = { NULL, need (gsched_graph_add_input (graph, "source", "f16", shape, &failure)) };
  GschedPlan *plan;

  for (guint i = 0; i < N_KERNELS; i++)
    {
      frames[0] = frames[1];
      frames[1] = need (i == N_KERNELS - 1 ? gsched_graph_add_output (graph, "target", "f16", shape, &failure)
                                           : gsched_graph_add_temporary (graph, NULL, "f16", shape, &failure));
      need (gsched_graph_add_kernel (graph, kernel, frames, G_N_ELEMENTS (frames), NULL, &failure));
    }
  MUST (gsched_plan_options_set_input (options, "source", source, &failure));
  plan = need (gsched_context_compile (the_context (), graph, options, NULL, &failure));
  MUST (gsched_plan_bind (plan, "target", target, &failure));
  return plan;
}

static void
replay (gpointer plan)
{
  await (gsched_plan_submit (plan, &failure));
}

static void
compare_chains (Frame frame, GschedPlan *plan, const HandBuffer *texels)
{
  ByHand *device = the_gpu ()->by_hand;
  HandImage images[4];
  HandWork by_hand;
  Contender all[] = { { "A chain of 20 image kernels", replay, plan },
                      { "Vulkan by hand", by_hand_run_spinning, &by_hand } };

  for (gsize i = 0; i < G_N_ELEMENTS (images); i++)
    images[i] = by_hand_new_image (device, frame.width, frame.height);
  by_hand_write_image (device, &images[0], texels);
  by_hand = by_hand_shift (device, &images[0], &images[1], &images[3], N_KERNELS);
  race (all, G_N_ELEMENTS (all), N_ROUNDS);
  by_hand_read_image (device, &images[3], texels);
  check_result (frame, texels->mapped, all[1].name);
  report (&all[0], &all[1], 1.1);
  for (gsize i = 0; i < G_N_ELEMENTS (images); i++)
    by_hand_free_image (device, &images[i]);
}

void
bench_images (void)
{
  Frame frame = is_software () ? (Frame){ 384, 216 } : (Frame){ 3840, 2160 };
  const gint64 shape[] = { frame.height, frame.width, N_CHANNELS };
  HandBuffer texels = by_hand_allocate (the_gpu ()->by_hand, frame_bytes (frame), TRUE);
  g_autoptr (GschedBuffer) source = need (gsched_buffer_new (the_context (), "f16", shape, 3, &failure));
  g_autoptr (GschedBuffer) target = need (gsched_buffer_new (the_context (), "f16", shape, 3, &failure));
  g_autoptr (GschedPlan) plan = plan_chain (source, target);
  g_autoptr (GBytes) first = g_bytes_new_static (texels.mapped, texels.size);
  g_autoptr (GBytes) last = NULL;
  guint64 peak;

  draw (frame, texels.mapped);
  await (gsched_buffer_write (source, first, &failure));
  compare_chains (frame, plan, &texels);
  last = need (gsched_buffer_read (target, NULL, &failure));
  check_result (frame, g_bytes_get_data (last, NULL), "gsched");
  MUST (gsched_plan_get_peak_bytes (plan, "gpu0", &peak, &failure));
  remark ("  The plan needs the memory of %.2f frames, with its input and its output",
          (double) peak / (double) texels.size);
  by_hand_free (the_gpu ()->by_hand, &texels);
}
