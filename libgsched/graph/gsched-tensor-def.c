/* The life of a tensor.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "graph/gsched-tensor-def.h"

static void
tensor_clear (gpointer data)
{
  GschedTensorDef *tensor = data;

  gsched_assert (tensor->graph == NULL && tensor->wrapper == NULL);

  if (tensor->constant != NULL)
    gsched_array_clear (tensor->constant);
  g_free (tensor->constant);
  gsched_value_clear (&tensor->shape);
  gsched_value_clear (&tensor->offset);
  gsched_value_clear (&tensor->elements);
  g_free (tensor->name);
}

void
gsched_tensor_def_unref (GschedTensorDef *tensor)
{
  gsched_refcounted_unref (tensor, tensor_clear);
}

gboolean
gsched_tensor_def_start_as_zeros (GschedTensorDef *tensor, GError **error)
{
  if (tensor->base != NULL || tensor->role == GSCHED_ROLE_INPUT || tensor->role == GSCHED_ROLE_CONSTANT)
    return gsched_fail (error, INVALID, "Tensor “%s”: Only a whole temporary or output can start as zeros",
                        tensor->name);
  tensor->starts_as_zeros = TRUE;
  return TRUE;
}
