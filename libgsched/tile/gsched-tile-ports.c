/* A length is an expression, such as "3 * h" or "(h + 1) / 2". Evaluating it for several values of a tiled dimension
 * shows whether it grows in proportion.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "tile/gsched-tile-ports.h"

/* So many of the first multiples of the step are tried, besides the lengths of the tile and of the picture. */
#define N_SAMPLES 8

typedef struct
{
  const GschedTiling *tiling;
  GHashTable *numbers; /* the tile's, and its own to change */
} Finder;

/* The value of @expression where one dimension is @value. */
static gboolean
evaluate (const Finder *finder, const char *expression, const GschedTiledDim *dim, guint64 value, guint64 *length)
{
  GschedScope scope = { .numbers = finder->numbers };
  GschedNumber number;
  gboolean is_count;

  gsched_numbers_set (finder->numbers, dim->name, gsched_number_from_uint (value));
  is_count = gsched_expression_evaluate (expression, &scope, &number, NULL);
  if (is_count)
    is_count = gsched_number_to_count (number, length, NULL);
  gsched_numbers_set (finder->numbers, dim->name, gsched_number_from_uint (dim->axis.length));
  return is_count;
}

/* Whether the length for @value is that for @start, and @per_step more for each step between the two. */
static gboolean
grows_evenly (const Finder *finder,
              const char *expression,
              const GschedTiledDim *dim,
              guint64 per_step,
              guint64 start,
              guint64 value)
{
  guint64 first, second;

  if (!evaluate (finder, expression, dim, start, &first) || !evaluate (finder, expression, dim, value, &second))
    return FALSE;
  return second - first == (value - start) / dim->axis.step * per_step;
}

static gboolean
find_proportion (const Finder *finder, const char *expression, const GschedTiledDim *dim, guint64 *per_step)
{
  const GschedTileAxis *axis = &dim->axis;

  if (!evaluate (finder, expression, dim, axis->step, per_step) || *per_step == 0)
    return FALSE;

  for (guint64 n_steps = 2; n_steps <= N_SAMPLES; n_steps++)
    {
      guint64 length;

      if (!evaluate (finder, expression, dim, n_steps * axis->step, &length) || length != n_steps * *per_step)
        return FALSE;
    }
  return grows_evenly (finder, expression, dim, *per_step, axis->length, axis->total);
}

/* Sets @found, which is GSCHED_NONE at first, to the one tiled dimension that @expression names, if it names any. */
static gboolean
find_dim (const Finder *finder, const char *expression, guint32 *found, GError **error)
{
  g_autoptr (GHashTable) used = g_hash_table_new (g_str_hash, g_str_equal);
  GschedScope scope = { .numbers = finder->numbers, .used = used };
  const GschedTiledDim *dims = finder->tiling->dims.data;
  GschedNumber number;

  if (!gsched_expression_evaluate (expression, &scope, &number, error))
    return FALSE;

  for (guint32 dim = 0; dim < finder->tiling->dims.len; dim++)
    {
      if (!g_hash_table_contains (used, dims[dim].name))
        continue;
      if (*found != GSCHED_NONE)
        return gsched_fail (error, INVALID, "Its length “%s” has both “%s” and “%s”, and tiles need an axis for each",
                            expression, dims[*found].name, dims[dim].name);
      *found = dim;
    }
  return TRUE;
}

/* Sets how one axis is cut. @length is the tile's, and becomes the picture's. */
static gboolean
find_axis (const Finder *finder, const char *expression, GschedPortAxis *axis, gint64 *length, GError **error)
{
  const GschedTiledDim *dim;
  guint64 whole = 0;

  *axis = (GschedPortAxis){ .dim = GSCHED_NONE };
  if (expression != NULL && !find_dim (finder, expression, &axis->dim, error))
    return FALSE;
  if (axis->dim == GSCHED_NONE)
    return TRUE;

  dim = &finder->tiling->dims.data[axis->dim];
  if (!find_proportion (finder, expression, dim, &axis->per_step))
    return gsched_fail (error, INVALID,
                        "Its length “%s” is no multiple of “%s” in steps of %" PRIu64
                        ", so it cannot be cut into tiles. A length such as “%s / 2” needs a step of 2",
                        expression, dim->name, dim->axis.step, dim->name);
  evaluate (finder, expression, dim, dim->axis.total, &whole);
  *length = (gint64) whole;
  return TRUE;
}

/* Each dimension must cut an output once, and an input at most once. */
static gboolean
check_dims (const GschedTiling *tiling, const GschedTiledPort *port, GschedRole role, GError **error)
{
  for (guint32 dim = 0; dim < tiling->dims.len; dim++)
    {
      const char *name = tiling->dims.data[dim].name;
      guint n_axes = 0;

      for (guint axis = 0; axis < port->type.rank; axis++)
        n_axes += port->axes[axis].dim == dim;
      if (n_axes > 1)
        return gsched_fail (error, INVALID, "It has “%s” on %u axes, and tiles can cut only one", name, n_axes);
      if (n_axes == 0 && role == GSCHED_ROLE_OUTPUT)
        return gsched_fail (error, INVALID,
                            "It is an output with no length that is a multiple of “%s”, so each tile would overwrite "
                            "the result of the one before",
                            name);
    }
  return TRUE;
}

/* Copies move whole bytes, and two elements of 4 bits share one. */
static gboolean
check_whole_bytes (const GschedTiledPort *port, GError **error)
{
  guint64 bits = port->type.dtype->bits;

  for (guint axis = port->type.rank; axis-- > 0 && port->axes[axis].dim == GSCHED_NONE;)
    bits *= port->type.shape[axis];
  if (port->is_cut && bits % 8 != 0)
    return gsched_fail (error, UNSUPPORTED, "Tiles would cut it within a byte");
  return TRUE;
}

static gboolean
find_port (
    const Finder *finder, const GschedTensorDef *tensor, const GschedPort *port, GschedTiledPort *tiled, GError **error)
{
  gint64 shape[GSCHED_MAX_RANK];

  gsched_assert (tensor->shape.len == port->type.rank);

  if (tensor->role == GSCHED_ROLE_INPUT && port->is_written)
    return gsched_fail (error, INVALID,
                        "It is an input that the graph writes, so a tile would see what another has changed. Write "
                        "to an output instead");

  for (guint axis = 0; axis < port->type.rank; axis++)
    {
      shape[axis] = port->type.shape[axis];
      if (!find_axis (finder, tensor->shape.data[axis].expression, &tiled->axes[axis], &shape[axis], error))
        return FALSE;
      tiled->is_cut |= tiled->axes[axis].dim != GSCHED_NONE;
    }

  if (!gsched_array_type_init (&tiled->type, port->type.dtype, shape, port->type.rank, error))
    return FALSE;
  return check_dims (finder->tiling, tiled, tensor->role, error) && check_whole_bytes (tiled, error);
}

gboolean
gsched_tiling_find_ports (GschedTiling *tiling,
                          const GschedGraphDef *graph,
                          const GschedCompilation *compilation,
                          GError **error)
{
  g_autoptr (GHashTable) numbers = gsched_numbers_new ();
  Finder finder = { .tiling = tiling, .numbers = numbers };

  gsched_numbers_merge (numbers, compilation->params->numbers);
  gsched_tiling_clear_ports (tiling);
  GSCHED_EACH (port, &compilation->program->ports)
    {
      const GschedTensorDef *tensor = gsched_graph_def_find_tensor (graph, port->name, NULL);

      gsched_vector_push (&tiling->ports, (GschedTiledPort){ 0 });
      if (port->constant != NULL)
        continue;
      if (!find_port (&finder, tensor, port, gsched_vector_last (&tiling->ports), error))
        return gsched_blame_tensor (error, port->name);
    }
  return TRUE;
}
