/* Frees a tiling, and tells each tile where it is.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "tile/gsched-tiling.h"

#include <gio/gio.h>

#include "compile/gsched-params.h"

void
gsched_tiling_clear_ports (GschedTiling *tiling)
{
  GSCHED_EACH (port, &tiling->ports)
    gsched_array_type_clear (&port->type);
  gsched_vector_clear (&tiling->ports);
}

GschedTiling *
gsched_tiling_ref (GschedTiling *tiling)
{
  return gsched_refcounted_ref (tiling);
}

static void
tiling_clear (gpointer data)
{
  GschedTiling *tiling = data;

  GSCHED_EACH (dim, &tiling->dims)
    {
      g_free (dim->name);
      g_free (dim->origin_param);
    }
  gsched_vector_clear (&tiling->dims);
  gsched_tiling_clear_ports (tiling);
  g_clear_pointer (&tiling->last_end_job, gsched_job_unref);
  g_clear_pointer (&tiling->compilation, gsched_compilation_free);
}

void
gsched_tiling_unref (GschedTiling *tiling)
{
  gsched_refcounted_unref (tiling, tiling_clear);
}

gboolean
gsched_tiling_is_whole (const GschedTiling *tiling)
{
  GSCHED_EACH (dim, &tiling->dims)
    if (dim->axis.count > 1)
      return FALSE;
  return TRUE;
}

GschedTileSpan
gsched_tiling_get_span (const GschedTiling *tiling, guint32 tile, guint32 dim)
{
  const GschedTileAxis *axis = &tiling->dims.data[dim].axis;
  guint64 index = tile;

  gsched_assert (tile < tiling->n_tiles && dim < tiling->dims.len);

  for (guint32 later = dim + 1; later < tiling->dims.len; later++)
    index /= tiling->dims.data[later].axis.count;
  return gsched_tile_axis_get_span (axis, index % axis->count);
}

GError *
gsched_tiling_blame_tile (const GschedTiling *tiling, guint32 tile, const GError *error)
{
  g_autoptr (GString) origins = NULL;

  if (g_error_matches (error, G_IO_ERROR, G_IO_ERROR_CANCELLED))
    return g_error_copy (error);

  origins = g_string_new (NULL);
  for (guint32 dim = 0; dim < tiling->dims.len; dim++)
    g_string_append_printf (origins, "%s%s = %" G_GUINT64_FORMAT, dim > 0 ? ", " : "", tiling->dims.data[dim].name,
                            gsched_tiling_get_span (tiling, tile, dim).origin);
  return g_error_new (error->domain, error->code, _ ("In the tile that starts at %s: %s"), origins->str,
                      error->message);
}

GschedParams *
gsched_tiling_get_params (const GschedTiling *tiling, GschedParams *params, guint32 tile, GError **error)
{
  g_autoptr (GschedParams) own = gsched_params_share (params);

  for (guint32 dim = 0; dim < tiling->dims.len; dim++)
    {
      const char *name = tiling->dims.data[dim].origin_param;
      GschedNumber origin = gsched_number_from_uint (gsched_tiling_get_span (tiling, tile, dim).origin);

      if (name != NULL && !gsched_params_change (tiling->compilation, &own, name, &GSCHED_VALUE_OF (origin), error))
        return NULL;
    }
  return g_steal_pointer (&own);
}
