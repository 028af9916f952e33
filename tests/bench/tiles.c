/* Runs a large picture in tiles through a chain of image kernels, beside its transfers alone and its kernels alone.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "areas.h"
#include "shift-chain.h"

#define TEXEL_BYTES 8
#define N_ROUNDS 10

typedef struct
{
  gint64 side;
  guint16 *pixels;
  guint16 *result;
  GschedBuffer *input; /* these two wrap the memory above */
  GschedBuffer *output;
  GschedPlan *tiled;
  GschedPlan *one_tile;
  GschedBuffer *resident[2]; /* on the device, each of a picture's size */
} Case;

static GschedBuffer *
new_picture (gint64 height, gint64 width)
{
  GschedBuffer *buffer = need (gsched_buffer_new (the_context (), "f16", (gint64[]){ height, width, 4 }, 3, &failure));

  await (gsched_buffer_prefetch (buffer, the_device (), &failure));
  return buffer;
}

static GschedBuffer *
wrap (gpointer memory, gint64 side)
{
  return need (gsched_buffer_new_wrapped (the_context (), "f16", (gint64[]){ side, side, 4 }, 3, memory,
                                          side * side * TEXEL_BYTES, g_free, memory, &failure));
}

static void
compile_plans (Case *self, guint64 limit)
{
  GschedMemoryPool *pool = gsched_device_get_pool (the_device ());
  guint64 budget = gsched_memory_pool_get_budget (pool);
  g_autoptr (GschedGraph) graph = shift_chain_new ();
  g_autoptr (GschedPlanOptions) tiled = gsched_plan_options_new ();
  g_autoptr (GschedPlanOptions) plain = gsched_plan_options_new ();
  g_autoptr (GschedBuffer) in = NULL, out = NULL;
  gint64 height, width;

  /* The limit binds the tiled plan. The baselines need more. */
  gsched_memory_pool_set_budget (pool, limit);
  MUST (gsched_plan_options_set_input (tiled, "source", self->input, &failure));
  MUST (gsched_plan_options_set_tile (tiled, "h", 0, &failure));
  MUST (gsched_plan_options_set_tile (tiled, "w", 0, &failure));
  gsched_plan_options_set_tile_overlap (tiled, SHIFT_CHAIN_LENGTH);
  self->tiled = need (gsched_context_compile (the_context (), graph, tiled, NULL, &failure));
  MUST (gsched_plan_bind (self->tiled, "target", self->output, &failure));
  await (gsched_plan_submit (self->tiled, &failure));
  gsched_memory_pool_set_budget (pool, budget);

  height = gsched_plan_get_tile_length_with_overlap (self->tiled, "h", &failure);
  width = gsched_plan_get_tile_length_with_overlap (self->tiled, "w", &failure);
  remark ("%u tiles of %" G_GINT64_FORMAT " × %" G_GINT64_FORMAT, gsched_plan_get_n_tiles (self->tiled), width, height);
  in = new_picture (height, width);
  out = new_picture (height, width);
  MUST (gsched_plan_options_set_input (plain, "source", in, &failure));
  self->one_tile = need (gsched_context_compile (the_context (), graph, plain, NULL, &failure));
  MUST (gsched_plan_bind (self->one_tile, "target", out, &failure));
}

static void
run_tiled (gpointer data)
{
  await (gsched_plan_submit (((Case *) data)->tiled, &failure));
}

static void
run_kernels (gpointer data)
{
  Case *self = data;

  for (guint i = 1; i < gsched_plan_get_n_tiles (self->tiled); i++)
    g_object_unref (need (gsched_plan_submit (self->one_tile, &failure)));
  await (gsched_plan_submit (self->one_tile, &failure));
}

static void
run_transfers (gpointer data)
{
  Case *self = data;
  GschedEvent *upload = need (gsched_buffer_copy_from (self->resident[0], self->input, &failure));

  await (gsched_buffer_copy_from (self->output, self->resident[1], &failure));
  await (upload);
}

static void
check_result (const Case *self)
{
  g_autoptr (GschedMapping) mapping = need (gsched_buffer_map (self->output, GSCHED_ACCESS_READ, NULL, &failure));

  shift_chain_check ((Frame){ self->side, self->side }, self->result, "A tiled run");
  gsched_mapping_unmap (mapping);
}

void
bench_tiles (void)
{
  gboolean is_tiny = is_quick || is_software ();
  Case self = { .side = is_tiny ? 200 : 10000 };
  gsize n_halves = self.side * self.side * 4;
  Contender contenders[] = {
    { .name = "its transfers alone", .func = run_transfers, .data = &self },
    { .name = "its kernels alone", .func = run_kernels, .data = &self },
    { .name = is_tiny ? "Tiles: 0.04 megapixels" : "Tiles: 100 megapixels in 256 MiB",
      .func = run_tiled,
      .data = &self },
  };

  self.pixels = g_new (guint16, n_halves);
  self.result = g_new0 (guint16, n_halves);
  shift_chain_draw ((Frame){ self.side, self.side }, self.pixels);
  self.input = wrap (self.pixels, self.side);
  self.output = wrap (self.result, self.side);
  compile_plans (&self, is_tiny ? 1 << 20 : 256 << 20);
  check_result (&self);
  for (guint i = 0; i < 2; i++)
    self.resident[i] = new_picture (self.side, self.side);

  /* The tiled run comes last in each turn, so its result is the one that stays. */
  race (contenders, G_N_ELEMENTS (contenders), N_ROUNDS);
  check_result (&self);
  remark ("Transfers alone %.1f ms, kernels alone %.1f ms", contenders[0].median_us / 1e3,
          contenders[1].median_us / 1e3);
  report (&contenders[2], &contenders[contenders[1].median_us > contenders[0].median_us], 1.3);

  for (guint i = 0; i < 2; i++)
    g_object_unref (self.resident[i]);
  g_object_unref (self.tiled);
  g_object_unref (self.one_tile);
  g_object_unref (self.input);
  g_object_unref (self.output);
}
