/* Gives every tensor its size, and every view its place.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "compile/gsched-resolved-tensors.h"

static gboolean
locate_view (const GschedTensorDef *view,
             const GschedResolvedTensor *base,
             const GschedScope *scope,
             GschedResolvedTensor *site,
             GError **error)
{
  guint64 first = 0;

  if (view->is_port && !gsched_array_type_check (&base->type, &site->type, error))
    return FALSE;
  if (!gsched_value_to_counts (&view->offset, scope, &first, error) ||
      !gsched_array_type_locate (&base->type, first, &site->type, &site->offset, error))
    return FALSE;
  site->offset += base->offset;
  site->root = base->root;
  return TRUE;
}

static gboolean
place (GschedResolvedTensors *sites, const GschedTensorDef *tensor, const GschedScope *scope, GError **error)
{
  GschedResolvedTensor *site = &sites->data[tensor->index];

  if (!gsched_value_to_type (&tensor->shape, tensor->dtype, scope, &site->type, error))
    return FALSE;
  if (tensor->base != NULL)
    return locate_view (tensor, &sites->data[tensor->base->index], scope, site, error);
  return tensor->constant == NULL || gsched_array_type_check (&tensor->constant->type, &site->type, error);
}

gboolean
gsched_resolve_tensors (GschedResolvedTensors *sites,
                        const GschedGraphDef *graph,
                        const GschedScope *scope,
                        GError **error)
{
  guint32 n_roots = 0;

  *sites = (GschedResolvedTensors){ g_new0 (GschedResolvedTensor, graph->tensors.len + 1), graph->tensors.len,
                                    graph->tensors.len };
  GSCHED_EACH (tensor, &graph->tensors)
    {
      if ((*tensor)->base == NULL)
        sites->data[(*tensor)->index].root = n_roots++;
      if (!place (sites, *tensor, scope, error))
        return gsched_blame_tensor (error, (*tensor)->name);
    }
  return TRUE;
}

void
gsched_resolved_tensors_clear (GschedResolvedTensors *sites)
{
  GSCHED_EACH (site, sites)
    gsched_array_type_clear (&site->type);
  gsched_vector_clear (sites);
}
