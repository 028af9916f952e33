/* What an operator's function makes its stages with.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ops/gsched-op.h"
#include "ops/stages/gsched-stage-glsl.h"

/* A longer reduction goes in rounds, which gives a GPU more to do at once, and loses less to rounding. */
#define MAX_RUN 256
#define MAX_RUN_OF_NEIGHBOURS 2048

#define MAX_SOFTWARE_LOOP 60000
#define MAX_TABLE_LENGTH (1 << 27)

GschedStore *
gsched_op_new_store (GschedOpCall *call, const GschedDtype *dtype, gint64 count)
{
  return gsched_recipe_add_store (call->recipe, dtype, count);
}

GschedStore *
gsched_op_new_constant (GschedOpCall *call, const GschedDtype *dtype, gint64 count, gpointer elements)
{
  GschedStore *store = gsched_op_new_store (call, dtype, count);

  g_clear_pointer (&store->constant, g_bytes_unref);
  store->constant = g_bytes_new_take (elements, count * gsched_dtype_size (dtype));
  return store;
}

GschedStage *
gsched_op_new_stage (GschedOpCall *call, GschedStore *result, const GschedHead *head, GschedStore *const *inputs)
{
  GschedStage *stage = gsched_recipe_add_stage (call->recipe, result, result->count);

  if (head == NULL)
    return stage;
  stage->head = *head;
  for (; *inputs != NULL; inputs++)
    stage->inputs[stage->n_inputs++] = (GschedPath){ *inputs, (*inputs)->dtype };
  gsched_stage_add (stage, (GschedInstruction){ GSCHED_CODE_HEAD, gsched_dtype_is_float (stage->inputs[0].dtype),
                                                GSCHED_NONE, GSCHED_NONE });
  return stage;
}

GschedStage *
gsched_op_add_move (GschedOpCall *call, GschedStore *from, GschedWalk walk, GschedStore *result)
{
  GschedStage *stage = gsched_op_new_stage (call, result, NULL, NULL);

  gsched_stage_load (stage, from, &walk);
  return stage;
}

guint32
gsched_op_load (GschedStage *stage, const GschedOpArray *array, const GschedOpArray *shape)
{
  GschedWalk walk = gsched_walk_broadcast (array->rank, array->shape, shape->rank, shape->shape);

  return gsched_stage_load (stage, array->store, &walk);
}

guint32
gsched_op_load_repeated (GschedStage *stage, GschedStore *store, gint64 inner)
{
  GschedWalk walk = gsched_walk_new (
      0, 3, (gint64[]){ stage->count / MAX (store->count * inner, 1), store->count, inner }, (gint64[]){ 0, 1, 0 });

  return gsched_stage_load (stage, store, &walk);
}

static guint32
to_bits (gboolean is_float, double value)
{
  union
  {
    float f;
    gint32 i;
    guint32 bits;
  } element = { .f = (float) value };

  if (!is_float)
    element.i = value >= G_MININT32 ? (gint32) MIN (value, G_MAXINT32) : G_MININT32;
  return element.bits;
}

guint32
gsched_op_literal (GschedStage *stage, gboolean is_float, double value)
{
  return gsched_stage_add (
      stage, (GschedInstruction){ GSCHED_CODE_LITERAL, is_float, GSCHED_NONE, GSCHED_NONE, to_bits (is_float, value) });
}

guint32
gsched_op_compute (GschedStage *stage, GschedOpcode code, guint32 a, guint32 b)
{
  gboolean is_float = code == GSCHED_CODE_TO_FLOAT || (code != GSCHED_CODE_TO_INT && stage->formula.data[a].is_float);

  return gsched_stage_add (stage, (GschedInstruction){ code, is_float, a, b });
}

guint32
gsched_op_compute_with (GschedStage *stage, GschedOpcode code, guint32 a, double b)
{
  return gsched_op_compute (stage, code, a, gsched_op_literal (stage, stage->formula.data[a].is_float, b));
}

GschedAxis
gsched_op_split_shape (const GschedOpArray *array, guint first, guint past)
{
  gint64 strides[GSCHED_MAX_RANK];

  return (GschedAxis){ gsched_find_strides (first, array->shape, strides),
                       gsched_find_strides (past - first, array->shape + first, strides),
                       gsched_find_strides (array->rank - past, array->shape + past, strides) };
}

GschedStage *
gsched_op_add_reduction (
    GschedOpCall *call, GschedStore *from, GschedAxis axis, GschedHeadFlags flags, GschedStore *result)
{
  for (;;)
    {
      GschedStage *stage;

      axis.taps = MIN (axis.length, axis.inner == 1 ? MAX_RUN_OF_NEIGHBOURS : MAX_RUN);
      axis.count = axis.length > 0 ? gsched_divide_up (axis.length, axis.taps) : 1;
      stage = gsched_op_new_stage (call,
                                   axis.count == 1 && result != NULL
                                       ? result
                                       : gsched_op_new_store (call, from->dtype, axis.outer * axis.count * axis.inner),
                                   &(GschedHead){ GSCHED_HEAD_REDUCE, flags, axis }, (GschedStore *[]){ from, NULL });
      if (axis.count == 1)
        return stage;
      from = stage->result.store;
      axis.length = axis.count;
    }
}

GschedStage *
gsched_op_add_product (GschedOpCall *call, GschedHead head, GschedStore *a, GschedStore *b, GschedStore *result)
{
  GschedStore *inputs[] = { a, b, NULL }, *partial;

  head.kind = GSCHED_HEAD_PRODUCT;
  gsched_product_split (&head.product, &call->recipe->target);
  if (head.product.splits == 1)
    return gsched_op_new_stage (call, result, &head, inputs);
  partial = gsched_op_new_store (call, result->dtype, head.product.splits * result->count);
  gsched_op_new_stage (call, partial, &head, inputs);
  return gsched_op_add_reduction (call, partial, (GschedAxis){ 1, head.product.splits, result->count }, 0, result);
}

gboolean
gsched_op_check_loop (GschedOpCall *call, double length)
{
  return length <= MAX_SOFTWARE_LOOP || !call->recipe->target.has_software_gpu ||
         gsched_op_fail (call, "On a software GPU, a result is made of at most %d elements", MAX_SOFTWARE_LOOP);
}

gboolean
gsched_sampling_init (
    GschedOpCall *call, GschedSampling *sampling, gint64 length, gint64 count, gint64 taps, gboolean is_weighted)
{
  if (!gsched_op_check_loop (call, (double) taps))
    return FALSE;
  if (length >= G_MAXINT32 || count > MAX_TABLE_LENGTH / taps)
    return gsched_op_fail (call,
                           "An axis of %" G_GINT64_FORMAT " elements, each made of %" G_GINT64_FORMAT ", is too long",
                           MAX (length, count), taps);
  *sampling =
      (GschedSampling){ taps, g_new0 (gint32, count * taps + 1), is_weighted ? g_new0 (float, count *taps + 1) : NULL };
  return TRUE;
}

GschedStage *
gsched_op_add_sampling (
    GschedOpCall *call, GschedOpArray *array, guint axis, gint64 count, GschedSampling *sampling, double fill)
{
  GschedHead head = { GSCHED_HEAD_SAMPLE, 0, gsched_op_split_shape (array, axis, axis + 1) };
  GschedStore *inputs[] = { array->store,
                            gsched_op_new_constant (call, gsched_dtype_find (GSCHED_NUMBER_SIGNED, 32),
                                                    count * sampling->taps, sampling->indices),
                            sampling->weights != NULL
                                ? gsched_op_new_constant (call, array->dtype, count * sampling->taps, sampling->weights)
                                : NULL,
                            NULL };

  head.axis.count = count;
  head.axis.taps = sampling->taps;
  head.axis.fill =
      to_bits (gsched_dtype_is_float (array->dtype), array->dtype->bits == 8 ? CLAMP (fill, 0, G_MAXUINT8) : fill);
  array->shape[axis] = count;
  array->dims[axis] = gsched_dim (count);
  array->store = gsched_op_new_store (call, array->dtype, head.axis.outer * count * head.axis.inner);
  return gsched_op_new_stage (call, array->store, &head, inputs);
}
