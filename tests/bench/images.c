/* A chain of image kernels on a frame of rgba16f texels, on the first GPU.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "areas.h"
#include "shift-chain.h"

#define N_ROUNDS 45

static gsize
frame_bytes (Frame frame)
{
  return (gsize) frame.width * frame.height * N_CHANNELS * sizeof (guint16);
}

static GschedPlan *
plan_chain (GschedBuffer *source, GschedBuffer *target)
{
  g_autoptr (GschedGraph) graph = shift_chain_new ();
  g_autoptr (GschedPlanOptions) options = gsched_plan_options_new ();
  GschedPlan *plan;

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
  by_hand = by_hand_shift (device, &images[0], &images[1], &images[3], SHIFT_CHAIN_LENGTH);
  race (all, G_N_ELEMENTS (all), N_ROUNDS);
  by_hand_read_image (device, &images[3], texels);
  shift_chain_check (frame, texels->mapped, all[1].name);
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

  shift_chain_draw (frame, texels.mapped);
  await (gsched_buffer_write (source, first, &failure));
  compare_chains (frame, plan, &texels);
  last = need (gsched_buffer_read (target, NULL, &failure));
  shift_chain_check (frame, g_bytes_get_data (last, NULL), "gsched");
  MUST (gsched_plan_get_peak_bytes (plan, "gpu0", &peak, &failure));
  remark ("  The plan needs the memory of %.2f frames, with its input and its output",
          (double) peak / (double) texels.size);
  by_hand_free (the_gpu ()->by_hand, &texels);
}
