/* One attempt to build a graph from a model. It lives on its caller's stack.
 *
 * The first failure is kept in @error. From then on these functions do nothing, and give NULL for a tensor, so that
 * nodes can be added as a formula would be written.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "io/onnx/gsched-onnx-model.h"
#include "io/onnx/gsched-onnx.h"

typedef struct
{
  const GschedOnnxModel *model;
  GschedOnnxFile *file;
  const GschedOnnxOptions *options;
  gboolean fixes_dimensions; /* a named dimension becomes the number that the caller has for it */
  guint64 *n_nodes_left;     /* for all attempts together, which bounds the time that unrolled loops take */

  GschedGraphDef *graph;
  GHashTable *names;   /* of tensors: the main graph's, and those that have been given out */
  GHashTable *outputs; /* their names */
  GError *error;

  /* What a later attempt could do better. */
  gboolean has_names;       /* some dimension has no number */
  gboolean wants_numbers;   /* for those */
  GschedOnnxValue *setting; /* a flag or a count that, if it were known, might avoid the failure */
} GschedOnnxBuilder;

/* gsched-onnx-builder.c */

#define gsched_onnx_fail(self, code, format, ...)                                                                      \
  G_STMT_START                                                                                                         \
  {                                                                                                                    \
    if ((self)->error == NULL)                                                                                         \
      g_set_error (&(self)->error, GSCHED_ERROR, GSCHED_ERROR_##code, _ (format), ##__VA_ARGS__);                      \
  }                                                                                                                    \
  G_STMT_END

/* Counts nodes of that size, and tells whether to add them. */
gboolean gsched_onnx_may_add (GschedOnnxBuilder *self, guint64 size);
/* Builds the whole model into the empty @self->graph. */
void gsched_onnx_build (GschedOnnxBuilder *self);
/* The graph's inputs must have their tensors, and all its values get theirs. */
void gsched_onnx_add_nodes (GschedOnnxBuilder *self, const GschedOnnxGraph *graph);

/* A name that no tensor has: that of @value, or one like it. It lasts as long as the builder. */
const char *gsched_onnx_name_tensor (GschedOnnxBuilder *self, const GschedOnnxValue *value, const char *stem);
/* The node's name, or NULL if it has none or that is taken. */
const char *gsched_onnx_name_node (const GschedOnnxBuilder *self, const GschedOnnxNode *node);

/* Adds an operator with attributes such as "axis=0;to=i64". @result names a tensor, which may exist, or is NULL. */
GschedTensorDef *gsched_onnx_add_formula (GschedOnnxBuilder *self,
                                          const char *result,
                                          const char *op,
                                          const char *attributes,
                                          GschedTensorDef *const *args,
                                          gsize n_args);
#define GSCHED_ONNX_ARGS(...)                                                                                          \
  (GschedTensorDef *[]){ __VA_ARGS__ }, G_N_ELEMENTS (((GschedTensorDef *[]){ __VA_ARGS__ }))
#define gsched_onnx_apply(self, op, attributes, ...)                                                                   \
  gsched_onnx_add_formula (self, NULL, op, attributes, GSCHED_ONNX_ARGS (__VA_ARGS__))
GschedTensorDef *
gsched_onnx_add_constant (GschedOnnxBuilder *self, const GschedOnnxValue *value, const GschedArray *array);
/* A constant of rank 0. @value may be an expression. */
GschedTensorDef *gsched_onnx_add_scalar (GschedOnnxBuilder *self, const char *dtype, const char *value);
/* Copies @source into a new tensor for @value that will be written again, so that its elements do not count as known.
 */
GschedTensorDef *
gsched_onnx_add_variable (GschedOnnxBuilder *self, const GschedOnnxValue *value, GschedTensorDef *source);
/* Fails unless the two have one type and shape. @what is as in "Its branches give". */
void gsched_onnx_assign (GschedOnnxBuilder *self, GschedTensorDef *variable, GschedTensorDef *source, const char *what);

/* The tensor of a value that a node is about to read. NULL if @value is. */
GschedTensorDef *gsched_onnx_read (GschedOnnxBuilder *self, const GschedOnnxValue *value);
/* The only element of @tensor as a number or an expression, to be freed; NULL if it is not known. */
char *gsched_onnx_recall_text (GschedTensorDef *tensor);
/* The same if it is a number. */
gboolean gsched_onnx_recall_number (GschedTensorDef *tensor, GschedNumber *number);
/* Notes that a failure might not happen if @value, which may be NULL, were known. */
void gsched_onnx_suggest_setting (GschedOnnxBuilder *self, GschedOnnxValue *value);

/* gsched-onnx-inputs.c, gsched-onnx-conditions.c and gsched-onnx-loops.c */

void gsched_onnx_add_inputs (GschedOnnxBuilder *self);
void gsched_onnx_add_if (GschedOnnxBuilder *self, const GschedOnnxNode *node);
void gsched_onnx_add_loop (GschedOnnxBuilder *self, const GschedOnnxNode *node);
