/* Builds the chain of shift.comp, and knows its values.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "shift-chain.h"

#include "bench.h"

/* From 1,024 to 2,047 the half floats are the integers, so adding one to such a value adds one to its bits. */
#define HALF_1024 0x6400

GschedGraph *
shift_chain_new (void)
{
  static const char *const shape[] = { "h", "w", G_STRINGIFY (N_CHANNELS), NULL };
  g_autoptr (GBytes) spirv = shift_spirv ();
  g_autoptr (GschedKernel) kernel = need (gsched_kernel_new_from_spirv ("shift", spirv, &failure));
  GschedGraph *graph = gsched_graph_new ();
  GschedTensor *frames[2] = { NULL, need (gsched_graph_add_input (graph, "source", "f16", shape, &failure)) };

  for (guint i = 0; i < SHIFT_CHAIN_LENGTH; i++)
    {
      frames[0] = frames[1];
      frames[1] = need (i == SHIFT_CHAIN_LENGTH - 1 ? gsched_graph_add_output (graph, "target", "f16", shape, &failure)
                                                    : gsched_graph_add_temporary (graph, NULL, "f16", shape, &failure));
      need (gsched_graph_add_kernel (graph, kernel, frames, G_N_ELEMENTS (frames), NULL, &failure));
    }
  return graph;
}

static guint16
first_value (guint32 x, guint32 y, guint32 channel)
{
  return HALF_1024 + (x * 7 + y * 13 + channel * 101) % (1024 - SHIFT_CHAIN_LENGTH);
}

void
shift_chain_draw (Frame frame, guint16 *values)
{
  for (guint32 y = 0; y < frame.height; y++)
    for (guint32 x = 0; x < frame.width; x++)
      for (guint32 channel = 0; channel < N_CHANNELS; channel++)
        *values++ = first_value (x, y, channel);
}

void
shift_chain_check (Frame frame, const guint16 *values, const char *maker)
{
  for (guint32 y = 0; y < frame.height; y++)
    for (guint32 x = 0; x < frame.width; x++)
      for (guint32 channel = 0; channel < N_CHANNELS; channel++)
        if (*values++ != first_value (MIN (x + SHIFT_CHAIN_LENGTH, frame.width - 1), y, channel) + SHIFT_CHAIN_LENGTH)
          g_error ("%s gave a wrong texel at %u, %u", maker, x, y);
}
