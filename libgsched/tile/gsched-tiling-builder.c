/* Gives the tiled dimensions their totals, has the tile chosen, and resolves the graph for it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "tile/gsched-tiling-builder.h"

#include "base/gsched-value-names.h"
#include "compile/gsched-tuning.h"
#include "tile/gsched-tile-ports.h"
#include "tile/gsched-tile-search.h"
#include "tile/gsched-tile-spans.h"

/* A tiling while it is being made. */
typedef struct
{
  GschedTiling *tiling;
  GschedEngine *engine;
  GschedGraphDef *graph;
  const GschedCompileRequest *request;
  GHashTable *dimensions;   /* all that are known, with the lengths of the tile that was last resolved */
  GschedNamedValues params; /* the user's, with the totals and the first origins */
} Builder;

static void
builder_clear (Builder *builder)
{
  g_hash_table_unref (builder->dimensions);
  gsched_named_values_clear (&builder->params);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Builder, builder_clear)

/* Sets a parameter such as "h_total", and returns its name, if the graph has it. */
static char *
offer_param (Builder *builder, const char *dim, const char *suffix, guint64 value)
{
  g_autofree char *name = g_strconcat (dim, suffix, NULL);

  if (gsched_named_values_find (&builder->graph->params, name) == NULL)
    return NULL;
  gsched_named_values_set (&builder->params, name, &GSCHED_VALUE_OF (gsched_number_from_uint (value)));
  return g_steal_pointer (&name);
}

static gboolean
add_dim (Builder *builder, const GschedTileLength *given, const GschedTileRequest *tiles, GError **error)
{
  const GschedNumber *total = g_hash_table_lookup (builder->dimensions, given->name);

  if (total == NULL)
    return gsched_fail_near_key (error, given->name, builder->dimensions,
                                 "“%s” cannot be cut into tiles: neither an input nor a given dimension has its length",
                                 given->name);

  g_free (offer_param (builder, given->name, "_total", total->u));
  gsched_vector_push (&builder->tiling->dims, (GschedTiledDim){
                                                  .name = g_strdup (given->name),
                                                  .origin_param = offer_param (builder, given->name, "_origin", 0),
                                                  .given_length = given->length,
                                                  .axis = gsched_tile_axis_new (total->u, tiles->overlap, tiles->step),
                                              });
  return TRUE;
}

/* The request for the tile that the axes have now. The given inputs are left out, since their shapes are those of the
 * whole picture. */
static GschedCompileRequest
request_tile (Builder *builder)
{
  GSCHED_EACH (dim, &builder->tiling->dims)
    gsched_numbers_set (builder->dimensions, dim->name, gsched_number_from_uint (dim->axis.length));

  return (GschedCompileRequest){
    .dimensions = builder->dimensions,
    .params = &builder->params,
    .effort = builder->request->effort,
    .precision = builder->request->precision,
    .model = builder->request->model,
    .cancellable = builder->request->cancellable,
    .keeps_ir = builder->request->keeps_ir,
  };
}

static gboolean
tune_tile (Builder *builder, GError **error)
{
  GschedCompileRequest request = request_tile (builder);

  return gsched_tune (builder->engine, builder->graph, &request, error);
}

static GschedCompilation *
resolve_tile (gpointer data, GError **error)
{
  Builder *builder = data;
  GschedCompileRequest request = request_tile (builder);
  GschedCompilation *compilation = gsched_compilation_resolve (builder->engine, builder->graph, &request, error);

  /* A transfer queue fills linear slots while kernels run. The tile's images then share memory as temporaries do. */
  if (compilation != NULL)
    compilation->program->problem.has_linear_ports = !gsched_tiling_is_whole (builder->tiling);
  return compilation;
}

static gboolean
count_tiles (GschedTiling *tiling, GError **error)
{
  tiling->n_tiles = 1;
  GSCHED_EACH (dim, &tiling->dims)
    if (__builtin_mul_overflow (tiling->n_tiles, dim->axis.count, &tiling->n_tiles))
      return gsched_fail (error, INVALID, "There would be more than %u tiles", G_MAXUINT32);
  return TRUE;
}

/* Tiles of a cut input come from the host, which is what the planner assumes. The others are used where they are. */
static void
locate_inputs (const Builder *builder)
{
  const GschedTiling *tiling = builder->tiling;
  GschedProgram *program = tiling->compilation->program;

  GSCHED_EACH (input, &builder->request->inputs)
    {
      guint32 port = GPOINTER_TO_UINT (g_hash_table_lookup (tiling->compilation->ports_by_name, input->name)) - 1;

      if (tiling->n_tiles == 1 || !tiling->ports.data[port].is_cut)
        program->problem.roots.data[program->ports.data[port].root].resident = input->resident;
    }
}

/* An origin may be one that a shape depends on, or too large for its field. The last tile has the largest. */
static gboolean
check_origins (const GschedTiling *tiling, GError **error)
{
  g_autoptr (GschedParams) first = gsched_params_share (tiling->compilation->params);
  g_autoptr (GschedParams) last = gsched_tiling_get_params (tiling, first, tiling->n_tiles - 1, error);

  return last != NULL;
}

/* Parameters are evaluated once, so one that is made of an origin would have the first tile's value in all. */
static gboolean
check_no_param_follows (const Builder *builder, const GschedTiledDim *dim, GError **error)
{
  if (dim->origin_param == NULL || dim->axis.count == 1)
    return TRUE;

  GSCHED_EACH (param, &builder->graph->params)
    {
      const GschedValue *given = gsched_named_values_find (&builder->params, param->name);

      if (gsched_value_mentions (given != NULL ? given : &param->value, dim->origin_param))
        return gsched_fail (error, INVALID,
                            "Parameter “%s” cannot follow “%s” from tile to tile. Give its expression to the nodes",
                            param->name, dim->origin_param);
    }
  return TRUE;
}

/* It is no error, since many networks that pool the whole picture do well enough with a large tile's mean. */
static void
warn_of_spans (const GschedTiling *tiling, const GschedGraphDef *graph)
{
  GSCHED_EACH (dim, &tiling->dims)
    {
      const GschedNodeDef *node;

      if (dim->axis.count == 1)
        continue;
      node = gsched_find_operator_that_spans (graph, dim->name);
      if (node == NULL)
        continue;
      g_warning (
          "Node “%s” works along the whole of “%s”, and sees only one tile of it. So the result differs from that "
          "without tiles",
          node->name, dim->name);
      return;
    }
}

GschedTiling *
gsched_tiling_new (GschedEngine *engine,
                   GschedGraphDef *graph,
                   const GschedCompileRequest *request,
                   const GschedTileRequest *tiles,
                   GCancellable *cancellable,
                   GError **error)
{
  g_autoptr (GschedTiling) tiling = gsched_refcounted_new (GschedTiling);
  g_auto (Builder) builder = {
    .tiling = tiling,
    .engine = engine,
    .graph = graph,
    .request = request,
    .dimensions = gsched_numbers_new (),
  };

  gsched_named_values_copy (&builder.params, request->params);
  if (!gsched_resolve_dimensions (graph, request, builder.dimensions, error))
    return NULL;
  GSCHED_EACH (given, &tiles->dims)
    if (!add_dim (&builder, given, tiles, error))
      return NULL;

  if (!gsched_tile_search (tiling, graph, resolve_tile, &builder, cancellable, error) || !count_tiles (tiling, error))
    return NULL;
  GSCHED_EACH (dim, &tiling->dims)
    if (!check_no_param_follows (&builder, dim, error))
      return NULL;
  if (!tune_tile (&builder, error))
    return NULL;
  tiling->compilation = resolve_tile (&builder, error);
  if (tiling->compilation == NULL || !gsched_tiling_find_ports (tiling, graph, tiling->compilation, error) ||
      !check_origins (tiling, error))
    return NULL;

  warn_of_spans (tiling, graph);
  locate_inputs (&builder);
  return g_steal_pointer (&tiling);
}
