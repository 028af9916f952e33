/* The routines that look for the NaNs and infinities that a node writes.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "compile/gsched-nan-check.h"

#include "device/gsched-backend.h"

/* The marker's fraction is the low bits of this. Its highest bit is clear in every float type, which makes the NaN a
 * signalling one, and arithmetic gives only quiet ones. */
#define MARKER_FRACTION G_GUINT64_CONSTANT (0x5a5a5a5252525)

typedef struct
{
  char *description;
  GschedArrayType type;
  gboolean is_marked; /* saving replaces its elements that are not finite */
} Tensor;

struct _GschedNanCheck
{
  GschedCallbackDef callback;
  char *node;
  GSCHED_VECTOR (Tensor) tensors;
};

/* Elements are handled as bits, since a conversion would change a NaN. */
static guint64
load_bits (const GschedDtype *dtype, const GschedRegion *region, guint64 index)
{
  const guint8 *elements = gsched_region_pointer (region);
  guint size = gsched_dtype_size (dtype);
  guint64 bits = 0;

  memcpy (&bits, elements + index * size, size);
  return bits;
}

static void
store_bits (const GschedDtype *dtype, const GschedRegion *region, guint64 index, guint64 bits)
{
  guint8 *elements = gsched_region_pointer (region);
  guint size = gsched_dtype_size (dtype);

  memcpy (elements + index * size, &bits, size);
}

/* The bits of positive infinity, which are those of the exponent. */
static guint64
get_infinity (const GschedDtype *dtype)
{
  return ((guint64) 1 << (dtype->bits - 1)) - ((guint64) 1 << dtype->fraction_bits);
}

static guint64
get_marker (const GschedDtype *dtype)
{
  return get_infinity (dtype) | MARKER_FRACTION % ((guint64) 1 << (dtype->fraction_bits - 1));
}

static gboolean
is_finite (const GschedDtype *dtype, guint64 bits)
{
  return (bits & get_infinity (dtype)) != get_infinity (dtype);
}

static const GschedNanCheck *
get_check (const GschedRoutine *routine)
{
  return (const GschedNanCheck *) ((const GschedCallbackRoutine *) routine)->callback;
}

static gboolean
save (const GschedRoutine *routine, GschedInvocation *invocation, GError **error)
{
  const GschedNanCheck *check = get_check (routine);
  const GschedRegion *regions = invocation->command->regions;

  gsched_assert (invocation->command->n_regions == 2 * check->tensors.len);

  for (guint32 i = 0; i < check->tensors.len; i++)
    {
      const Tensor *tensor = &check->tensors.data[i];
      const GschedDtype *dtype = tensor->type.dtype;

      gsched_assert (regions[i].size == tensor->type.bytes);
      memcpy (gsched_region_pointer (&regions[check->tensors.len + i]), gsched_region_pointer (&regions[i]),
              regions[i].size);
      for (guint64 index = 0; tensor->is_marked && index < tensor->type.n_elements; index++)
        if (!is_finite (dtype, load_bits (dtype, &regions[i], index)))
          store_bits (dtype, &regions[i], index, get_marker (dtype));
    }
  return TRUE;
}

static const char *
describe_value (const GschedDtype *dtype, guint64 bits)
{
  if (bits % ((guint64) 1 << dtype->fraction_bits) != 0)
    return "NaN";
  return bits == get_infinity (dtype) ? "infinity" : "-infinity";
}

static gboolean
fail_at (const Tensor *tensor, guint64 index, guint64 bits, GError **error)
{
  g_autoptr (GString) position = g_string_new (NULL);

  for (guint axis = tensor->type.rank; axis-- > 0;)
    {
      g_autofree char *part =
          g_strdup_printf ("%s%" G_GUINT64_FORMAT, axis > 0 ? ", " : "", index % tensor->type.shape[axis]);

      g_string_prepend (position, part);
      index /= tensor->type.shape[axis];
    }
  return gsched_fail (error, VALIDATION, "It wrote %s to element [%s] of %s", describe_value (tensor->type.dtype, bits),
                      position->str, tensor->description);
}

/* @copy is NULL if the node has written every element. */
static gboolean
inspect_tensor (const Tensor *tensor, const GschedRegion *region, const GschedRegion *copy, GError **error)
{
  const GschedDtype *dtype = tensor->type.dtype;

  gsched_assert (region->size == tensor->type.bytes);

  for (guint64 index = 0; index < tensor->type.n_elements; index++)
    {
      guint64 bits = load_bits (dtype, region, index);
      guint64 earlier;

      if (is_finite (dtype, bits))
        continue;
      if (copy == NULL)
        return fail_at (tensor, index, bits, error);

      earlier = load_bits (dtype, copy, index);
      if (is_finite (dtype, earlier) || bits != (tensor->is_marked ? get_marker (dtype) : earlier))
        return fail_at (tensor, index, bits, error);
      store_bits (dtype, region, index, earlier);
    }
  return TRUE;
}

static gboolean
inspect (const GschedRoutine *routine, GschedInvocation *invocation, GError **error)
{
  const GschedNanCheck *check = get_check (routine);
  const GschedRegion *regions = invocation->command->regions;
  gboolean has_copies = invocation->command->n_regions > check->tensors.len;

  for (guint32 i = 0; i < check->tensors.len; i++)
    {
      const GschedRegion *copy = has_copies ? &regions[check->tensors.len + i] : NULL;

      if (!inspect_tensor (&check->tensors.data[i], &regions[i], copy, error))
        return FALSE;
    }
  return TRUE;
}

/* No object of the user's has to outlive a check. */
static gpointer
ref_no_owner (GschedCallbackDef *callback)
{
  return NULL;
}

static void
check_clear (gpointer data)
{
  GschedNanCheck *check = data;

  GSCHED_EACH (tensor, &check->tensors)
    {
      g_free (tensor->description);
      gsched_array_type_clear (&tensor->type);
    }
  gsched_vector_clear (&check->tensors);
  g_free (check->node);
}

GschedNanCheck *
gsched_nan_check_new (const char *node)
{
  static const GschedCallbackClass klass = { .ref_owner = ref_no_owner, .clear = check_clear };
  GschedNanCheck *check = gsched_refcounted_new (GschedNanCheck);

  check->callback.klass = &klass;
  check->node = g_strdup (node);
  return check;
}

void
gsched_nan_check_unref (GschedNanCheck *check)
{
  gsched_callback_def_unref (&check->callback);
}

void
gsched_nan_check_add (GschedNanCheck *check,
                      const char *description,
                      const GschedArrayType *type,
                      gboolean is_only_written)
{
  Tensor tensor = { .description = g_strdup (description), .is_marked = is_only_written };

  gsched_assert (gsched_nan_check_applies (type, GSCHED_ACCESS_WRITE));

  gsched_array_type_copy (&tensor.type, type);
  gsched_vector_push (&check->tensors, tensor);
}

static gboolean
is_only_written (const GschedNodeDef *node, const GschedArgument *arg, const GschedResolvedTensor *resolved)
{
  const GschedResolvedTensor *own = &resolved[arg->tensor->index];

  GSCHED_EACH (each, &node->args)
    if (each != arg && gsched_resolved_tensors_overlap (&resolved[each->tensor->index], own))
      return FALSE;
  return arg->access == GSCHED_ACCESS_WRITE;
}

static void
add_graph_tensor (GschedNanCheck *check,
                  const GschedTensorDef *tensor,
                  const GschedResolvedTensor *resolved,
                  gboolean is_marked,
                  GschedIndices *tensors)
{
  g_autofree char *description = g_strdup_printf ("the tensor “%s”", tensor->name);

  gsched_nan_check_add (check, description, &resolved[tensor->index].type, is_marked);
  gsched_vector_push (tensors, tensor->index);
}

GschedNanCheck *
gsched_nan_check_new_for_node (const GschedNodeDef *node, const GschedResolvedTensor *resolved, GschedIndices *tensors)
{
  GschedNanCheck *check = gsched_nan_check_new (node->name);
  gboolean is_operator = node->kind == GSCHED_NODE_OPERATOR;

  /* A copy makes no value of its own, and may well move bytes that nothing has written. */
  if (node->kind == GSCHED_NODE_COPY || node->kind == GSCHED_NODE_OPAQUE || (is_operator && node->places.len == 0))
    return check;
  GSCHED_EACH (arg, &node->args)
    if (gsched_nan_check_applies (&resolved[arg->tensor->index].type, arg->access))
      add_graph_tensor (check, arg->tensor, resolved, !is_operator && is_only_written (node, arg, resolved), tensors);
  return check;
}

GschedRoutine *
gsched_nan_check_new_save (GschedNanCheck *check)
{
  GschedRoutine *routine = gsched_callback_routine_new (&check->callback, NULL, 0);

  *routine = (GschedRoutine){ .run = save, .label = check->node };
  return routine;
}

GschedRoutine *
gsched_nan_check_new_inspect (GschedNanCheck *check)
{
  GschedRoutine *routine = gsched_callback_routine_new (&check->callback, NULL, 0);

  *routine = (GschedRoutine){ .run = inspect, .label = check->node };
  return routine;
}
