/* Finds or makes up the name of a late length.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "compile/gsched-op-late-length.h"

#include "ir/gsched-ir-values.h"

/* @target may be NULL. */
static char *
choose_name (const GschedGraphDef *graph, const GschedTensorDef *target, guint axis, GError **error)
{
  const char *declared;

  if (target == NULL || axis >= target->shape.len)
    return g_strdup_printf ("found.%u", graph->nodes.len);

  declared = target->shape.data[axis].expression;
  if (declared == NULL || !gsched_expression_is_name (declared))
    return gsched_fail_null (error, INVALID, "The data decides the length of axis %u of “%s”, so that must be a name",
                             axis, target->name);
  return g_strdup (declared);
}

gboolean
gsched_op_name_late_length (
    GschedOpCall *call, const GschedGraphDef *graph, const char *const *results, GschedValue *value, GError **error)
{
  for (guint32 index = 0; index < call->results.len; index++)
    {
      GschedOpResult *result = &call->results.data[index];
      const GschedTensorDef *target = NULL;

      if (result->count == NULL)
        continue;
      if (call->n_wanted > 0)
        target = g_hash_table_lookup (graph->tensors_by_name, results[index]);

      /* All results of one operator share one length. */
      if (value->len == 0)
        {
          char *name = choose_name (graph, target, result->axis, error);

          if (name == NULL)
            return gsched_fail_in (error, "%s: ", call->type->name);
          gsched_vector_push (value, (GschedTerm){ .expression = name });
          gsched_dim_append_to (graph->algebra, gsched_ir_get_dim (result->value, result->axis), value);
        }
      result->value = gsched_ir_slice (result->value, result->axis, gsched_dim (0),
                                       gsched_dim_from_term (graph->algebra, value->data), 1);
    }
  return TRUE;
}
