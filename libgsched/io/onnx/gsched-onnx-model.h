/* An ONNX model in our terms, between its file and the graph that is built from it.
 *
 * Names are resolved to values, functions are inlined, each node is one of our operators whatever its opset, and Loop
 * and Scan are one kind of loop. It has no shapes: those come as the graph is built, which may take several attempts.
 *
 * The model owns all its values and nodes, and borrows its strings and messages from the file. It has no lock.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "io/onnx/gsched-onnx-file.h"
#include "ops/gsched-op.h"

#define GSCHED_ONNX_LAST_OPSET 26

typedef struct _GschedOnnxValue GschedOnnxValue;
typedef struct _GschedOnnxNode GschedOnnxNode;
typedef GSCHED_VECTOR (GschedOnnxValue *) GschedOnnxValues;

/* What a value's elements are computed from. Each may include the earlier ones. */
typedef enum
{
  GSCHED_ONNX_FROM_SHAPES,   /* constants and shapes */
  GSCHED_ONNX_FROM_SETTINGS, /* inputs of one element, such as a sample rate */
  GSCHED_ONNX_FROM_DATA,
} GschedOnnxOrigin;

struct _GschedOnnxValue
{
  const char *name;                 /* NULL for one that the file does not have */
  const Onnx__TensorType *declared; /* of an input of a graph, if the file gives that */
  GschedOnnxValues sources;         /* the values whose elements it is computed from */
  GschedOnnxOrigin origin;
  gboolean is_outermost; /* its name is one of the main graph's, and so is unique */
  gboolean is_used;
  gboolean decides; /* its elements must be known while the graph is built */

  GschedTensorDef *tensor; /* that holds it, at this point of the building */
};

typedef struct
{
  GschedOnnxValues inputs; /* without those that are weights */
  GschedOnnxValues outputs;
  GSCHED_VECTOR (GschedOnnxNode *) nodes; /* the weights first */
} GschedOnnxGraph;

typedef enum
{
  GSCHED_ONNX_WEIGHT,
  GSCHED_ONNX_OPERATOR,
  GSCHED_ONNX_IF,
  GSCHED_ONNX_LOOP,
} GschedOnnxNodeKind;

/* An array of which each round of a loop reads or writes one slice. */
typedef struct
{
  GschedOnnxValue *whole;
  GschedOnnxValue *slice; /* in the body */
  gint64 axis;
  gboolean is_reversed;
} GschedOnnxSequence;

/* What passes from one round to the next. */
typedef struct
{
  GschedOnnxValue *initial;
  GschedOnnxValue *current; /* an input of the body */
  GschedOnnxValue *next;    /* an output of the body */
  GschedOnnxValue *final;
} GschedOnnxCarried;

/* A Scan has none of the first five, and its count is the length of its inputs. A Loop may lack the first two. */
typedef struct
{
  GschedOnnxValue *count;
  GschedOnnxValue *first_flag;
  GschedOnnxValue *round; /* these three are the body's */
  GschedOnnxValue *flag;
  GschedOnnxValue *next_flag;
  GSCHED_VECTOR (GschedOnnxCarried) carried;
  GSCHED_VECTOR (GschedOnnxSequence) inputs;
  GSCHED_VECTOR (GschedOnnxSequence) outputs;
} GschedOnnxLoop;

struct _GschedOnnxNode
{
  GschedOnnxNodeKind kind;
  const char *name;        /* may be empty, and need not be unique */
  GschedOnnxValues inputs; /* NULL for one that is left out */
  GschedOnnxValues outputs;

  /* As far as its kind has these. */
  const Onnx__Tensor *weight;
  const GschedOpType *type;
  GschedNamedValues attributes;
  GschedOnnxGraph bodies[2]; /* a loop's body, or “then” and “else” */
  GschedOnnxLoop *loop;
};

typedef struct
{
  GschedOnnxGraph graph;
  GschedOnnxValues values;
  GSCHED_VECTOR (GschedOnnxNode *) nodes;
  gint64 newest_opset; /* that a node has */
} GschedOnnxModel;

/* The error lists all that is not supported. @model is to be cleared, also after a failure. */
gboolean gsched_onnx_model_read (GschedOnnxModel *model, GschedOnnxFile *file, GError **error);
void gsched_onnx_model_clear (GschedOnnxModel *model);

GschedOnnxValue *gsched_onnx_model_add_value (GschedOnnxModel *model);
/* Appends a node to @graph, with a copy of @inputs and new values as its outputs. */
GschedOnnxNode *gsched_onnx_model_add_node (GschedOnnxModel *model,
                                            GschedOnnxGraph *graph,
                                            GschedOnnxNodeKind kind,
                                            const GschedOnnxValues *inputs,
                                            gsize n_outputs);

/* It is in proportion to the time and the memory that adding the node to a graph takes, and about 1 for a plain one. */
guint64 gsched_onnx_node_get_size (const GschedOnnxNode *node);

/* @source may be NULL. */
void gsched_onnx_value_add_source (GschedOnnxValue *value, GschedOnnxValue *source);
/* Marks it, and all that it is computed from, as deciding. */
void gsched_onnx_value_decide (GschedOnnxValue *value);

static inline void
gsched_onnx_values_clear (GschedOnnxValues *values)
{
  gsched_vector_clear (values);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GschedOnnxValues, gsched_onnx_values_clear)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GschedOnnxModel, gsched_onnx_model_clear)
