/* What a model's loop needs both as a loop and unrolled: its count, its body, and its sequences.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "io/onnx/gsched-onnx-builder.h"

/* What bounds a loop's rounds. With neither, only its flag does. */
typedef struct
{
  char *text;              /* a number or an expression, where the count is known */
  GschedTensorDef *tensor; /* of rank 0, where it comes from data */
} GschedOnnxCount;

static inline void
gsched_onnx_count_clear (GschedOnnxCount *count)
{
  g_free (count->text);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GschedOnnxCount, gsched_onnx_count_clear)

/* A count or a flag may be a list of one element. */
GschedTensorDef *gsched_onnx_make_scalar (GschedOnnxBuilder *self, GschedTensorDef *tensor);
GschedOnnxCount gsched_onnx_find_count (GschedOnnxBuilder *self, const GschedOnnxLoop *loop);
/* Where a sequence's slice for @round lies. */
GschedTensorDef *gsched_onnx_find_position (GschedOnnxBuilder *self,
                                            const GschedOnnxSequence *sequence,
                                            const GschedOnnxCount *count,
                                            GschedTensorDef *round);
/* Adds the body for @round, an i64. The carried inputs must have their tensors. */
void gsched_onnx_add_body (GschedOnnxBuilder *self,
                           const GschedOnnxNode *node,
                           const GschedOnnxCount *count,
                           GschedTensorDef *round);
/* Gives an output its tensor, from slices that are stacked along the first axis. */
void gsched_onnx_finish_output (GschedOnnxBuilder *self, const GschedOnnxSequence *output, GschedTensorDef *stack);
