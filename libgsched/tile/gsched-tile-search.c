/* Only the planner knows what a tile needs, so the search plans tiles of several sizes, without making pipelines.
 *
 * Its one variable is the longest side that a tile may have. That keeps tiles near to squares, which have the least
 * overlap for their area. The side is halved until a tile fits, and then found by bisection: about ten plans in all.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "tile/gsched-tile-search.h"

#include "compile/gsched-planning.h"
#include "tile/gsched-tile-ports.h"

/* Bisection ends when the side is known to within this fraction of it. */
#define PRECISION 64

/* From the worst to the best. */
typedef enum
{
  FIT_WRONG, /* the graph has a fault that no size mends */
  FIT_NONE,
  FIT_POOR, /* it runs only because the planner moved work or tensors off a GPU */
  FIT_GOOD,
} Fit;

typedef struct
{
  GschedTiling *tiling;
  const GschedGraphDef *graph;
  GschedResolveTileFunc resolve;
  gpointer data;
  GCancellable *cancellable;
  GError *error; /* of the last tile that did not fit */
} Search;

guint64
gsched_tiling_count_spare_bytes (const GschedTiling *tiling, const GschedCompilation *compilation, guint pool)
{
  const GschedProgram *program = compilation->program;
  guint64 alignment = gsched_machine_model_alignment (compilation->model, pool);
  guint64 bytes = 0;

  GSCHED_EACH (place, &compilation->schedule->places)
    {
      guint32 port = gsched_program_find_port (program, place->root);

      if (place->pool == pool && place->arena == GSCHED_NONE && tiling->ports.data[port].is_cut)
        bytes += (GSCHED_TILE_SLOTS - 1) * gsched_align_up (program->ports.data[port].type.bytes, alignment);
    }
  return bytes;
}

static gboolean
use_exceeds_limits (const GschedProblem *problem, const GschedUse *use, const GschedLimits *limits)
{
  if (use->image == 0)
    return use->size > limits->max_storage_range;
  return !gsched_image_type_check_size (gsched_problem_get_image (problem, use->image), FALSE, limits, NULL);
}

gboolean
gsched_compilation_exceeds_limits (const GschedCompilation *compilation, gboolean counts_software)
{
  const GschedProblem *problem = &compilation->program->problem;

  for (guint device = 0; compilation->model != NULL && device < compilation->model->n_devices; device++)
    {
      const GschedDeviceModel *gpu = &compilation->model->devices[device];

      if (gpu->kind != GSCHED_DEVICE_KIND_GPU || !gpu->usable || (gpu->software && !counts_software))
        continue;
      GSCHED_EACH (node, &problem->nodes)
        for (guint32 i = 0; !(node->devices & GSCHED_BIT (device)) && i < node->n_uses; i++)
          if (use_exceeds_limits (problem, &problem->uses.data[node->first_use + i], &gpu->limits))
            return TRUE;
    }
  return FALSE;
}

/* Whether the planner moved work or tensors for lack of room. With all nodes on one device, any transfer shows that. */
static gboolean
lacks_room (const GschedCompilation *compilation)
{
  guint32 devices = 0;
  gboolean has_transfers = FALSE;

  GSCHED_EACH (step, &compilation->schedule->steps)
    {
      has_transfers |= step->kind == GSCHED_STEP_TRANSFER;
      if (step->kind != GSCHED_STEP_NODE)
        continue;
      if (compilation->schedule->reasons[step->node] == GSCHED_REASON_MEMORY)
        return TRUE;
      devices |= GSCHED_BIT (gsched_queue_device (step->queue));
    }

  if (has_transfers && __builtin_popcount (devices) == 1)
    return TRUE;
  return gsched_compilation_exceeds_limits (compilation, FALSE);
}

static gboolean
check_room (const GschedTiling *tiling, const GschedCompilation *compilation, GError **error)
{
  const GschedMachineModel *model = compilation->model;

  if (gsched_tiling_is_whole (tiling))
    return TRUE;

  for (guint device = 0; device < model->n_devices; device++)
    {
      guint pool = gsched_own_pool (device);
      guint64 bytes =
          compilation->schedule->peak_bytes[pool] + gsched_tiling_count_spare_bytes (tiling, compilation, pool);

      if (bytes > gsched_machine_model_budget (model, pool))
        return gsched_fail (error, NO_MEMORY,
                            "With its neighbours it needs %" PRIu64 " bytes on %s, which has %" PRIu64, bytes,
                            model->ids[device], gsched_machine_model_budget (model, pool));
    }
  return TRUE;
}

static void
cut_axes (GschedTiling *tiling, guint64 side)
{
  GSCHED_EACH (dim, &tiling->dims)
    {
      if (dim->given_length > 0)
        gsched_tile_axis_cut (&dim->axis, dim->given_length);
      else
        gsched_tile_axis_fit (&dim->axis, side);
    }
}

/* The longest of the sides that the search chooses; 0 if the user gave them all. */
static guint64
find_longest_side (const GschedTiling *tiling)
{
  guint64 side = 0;

  GSCHED_EACH (dim, &tiling->dims)
    if (dim->given_length == 0)
      side = MAX (side, dim->axis.length);
  return side;
}

static Fit
try_side (Search *search, guint64 side)
{
  g_autoptr (GschedCompilation) compilation = NULL;
  GError **error = &search->error;

  g_clear_error (error);
  cut_axes (search->tiling, side);
  compilation = search->resolve (search->data, error);
  if (compilation == NULL)
    return g_error_matches (*error, GSCHED_ERROR, GSCHED_ERROR_UNSUPPORTED) ? FIT_NONE : FIT_WRONG;
  if (!gsched_tiling_find_ports (search->tiling, search->graph, compilation, error))
    return FIT_WRONG;

  compilation->program->problem.effort = GSCHED_EFFORT_DEFAULT;
  if (!gsched_compilation_plan (compilation, search->cancellable, error))
    {
      gboolean is_too_large = g_error_matches (*error, GSCHED_ERROR, GSCHED_ERROR_NO_MEMORY) ||
                              g_error_matches (*error, GSCHED_ERROR, GSCHED_ERROR_UNSUPPORTED);

      return is_too_large ? FIT_NONE : FIT_WRONG;
    }
  if (!check_room (search->tiling, compilation, error))
    return FIT_NONE;
  return lacks_room (compilation) ? FIT_POOR : FIT_GOOD;
}

/* The largest side from @fitting up to @too_long whose fit is at least @wanted. */
static guint64
bisect (Search *search, guint64 fitting, guint64 too_long, Fit wanted)
{
  while (too_long - fitting > MAX (fitting / PRECISION, 1))
    {
      guint64 middle = fitting + (too_long - fitting) / 2;

      if (try_side (search, middle) >= wanted)
        fitting = middle;
      else
        too_long = middle;
    }
  return fitting;
}

static gboolean
fail_search (Search *search, Fit fit, GError **error)
{
  g_autoptr (GString) lengths = g_string_new (NULL);

  GSCHED_EACH (dim, &search->tiling->dims)
    g_string_append_printf (lengths, "%s%s = %" G_GUINT64_FORMAT, lengths->len > 0 ? ", " : "", dim->name,
                            dim->axis.length);
  g_propagate_error (error, g_steal_pointer (&search->error));
  if (fit == FIT_WRONG)
    return FALSE;
  return gsched_fail_in (error, "For a tile with %s: ", lengths->str);
}

gboolean
gsched_tile_search (GschedTiling *tiling,
                    const GschedGraphDef *graph,
                    GschedResolveTileFunc resolve,
                    gpointer data,
                    GCancellable *cancellable,
                    GError **error)
{
  Search search = { .tiling = tiling, .graph = graph, .resolve = resolve, .data = data, .cancellable = cancellable };
  guint64 whole_side = find_longest_side (tiling);
  guint64 least_side;
  guint64 best_side = 0;
  Fit best = FIT_NONE;
  Fit fit;

  cut_axes (tiling, 0);
  least_side = find_longest_side (tiling);

  /* A graph may refuse tiles that are too small, so a fault also ends the halving. */
  for (guint64 side = whole_side;; side = MAX (side / 2, least_side))
    {
      fit = try_side (&search, side);
      if (fit > best)
        {
          best = fit;
          best_side = side;
        }
      if (fit == FIT_GOOD || fit == FIT_WRONG || side <= least_side)
        break;
    }
  if (best == FIT_NONE)
    return fail_search (&search, fit, error);

  best_side = bisect (&search, best_side, MIN (2 * best_side + 1, whole_side), best);
  cut_axes (tiling, best_side);
  g_clear_error (&search.error);
  return TRUE;
}
