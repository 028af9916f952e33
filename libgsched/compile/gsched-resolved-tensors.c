/* Gives every tensor its size, and every view its place.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "compile/gsched-resolved-tensors.h"

static gboolean
locate_view (const GschedTensorDef *view,
             const GschedResolvedTensor *base,
             const GschedScope *scope,
             GschedResolvedTensor *resolved,
             GError **error)
{
  guint64 first = 0;

  /* A port of a nested graph stands for the whole of its base, so their types must agree. */
  if (view->is_port && !gsched_array_type_check (&base->type, &resolved->type, error))
    return FALSE;
  if (!gsched_value_to_counts (&view->offset, scope, &first, error) ||
      !gsched_array_type_locate (&base->type, first, &resolved->type, &resolved->offset, error))
    return FALSE;
  resolved->offset += base->offset;
  resolved->root = base->root;
  return TRUE;
}

static gboolean
resolve_tensor (GschedResolvedTensors *tensors, const GschedTensorDef *tensor, const GschedScope *scope, GError **error)
{
  GschedResolvedTensor *resolved = &tensors->data[tensor->index];

  if (!gsched_value_to_type (&tensor->shape, tensor->dtype, scope, &resolved->type, error))
    return FALSE;
  if (tensor->base != NULL)
    return locate_view (tensor, &tensors->data[tensor->base->index], scope, resolved, error);
  if (tensor->constant != NULL)
    return gsched_array_type_check (&tensor->constant->type, &resolved->type, error);
  return TRUE;
}

gboolean
gsched_resolve_tensors (GschedResolvedTensors *tensors,
                        const GschedGraphDef *graph,
                        const GschedScope *scope,
                        GError **error)
{
  guint32 n_roots = 0;

  *tensors = (GschedResolvedTensors){
    .data = g_new0 (GschedResolvedTensor, graph->tensors.len + 1),
    .len = graph->tensors.len,
    .capacity = graph->tensors.len,
  };

  /* A view comes after its base, so one pass is enough. */
  GSCHED_EACH (tensor, &graph->tensors)
    {
      if ((*tensor)->base == NULL)
        tensors->data[(*tensor)->index].root = n_roots++;
      if (!resolve_tensor (tensors, *tensor, scope, error))
        return gsched_blame_tensor (error, (*tensor)->name);
    }
  return TRUE;
}

void
gsched_resolved_tensors_clear (GschedResolvedTensors *tensors)
{
  GSCHED_EACH (resolved, tensors)
    gsched_array_type_clear (&resolved->type);
  gsched_vector_clear (tensors);
}
