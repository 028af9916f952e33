/* What the parts of gsched_onnx_model_read() share.
 *
 * Damage ends the reading with an error. What is sound and not supported is noted, and the reading goes on, so that one
 * error can list all of it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "io/onnx/gsched-onnx-model.h"

typedef struct
{
  GschedOnnxModel *model;
  GschedOnnxFile *file;
  GHashTable *functions;     /* domain, name and overload → Onnx__Function */
  GschedOnnxValues deciding; /* those that operators need to know while the graph is built */
  guint depth;               /* of subgraphs and calls */
  guint n_open_calls;
  guint64 n_inlined; /* the nodes, inputs, outputs and attribute values of all calls */

  /* Sets of texts. */
  GHashTable *missing_operators;
  GHashTable *missing_types;
  GHashTable *problems;
} GschedOnnxReader;

typedef struct _GschedOnnxScope GschedOnnxScope;

/* An attribute, with a reference to one of a function's call resolved. */
typedef struct
{
  const char *name;
  const Onnx__Attribute *proto;
  const GschedOnnxScope *scope; /* where it is written, whose names it sees if it is a graph */
} GschedOnnxAttribute;

/* A node of the file that is being read. */
typedef struct
{
  const Onnx__Node *proto;
  const GschedOnnxScope *scope;
  GschedOnnxValues inputs; /* NULL for one that is left out */
  GSCHED_VECTOR (GschedOnnxAttribute) attributes;
  GschedOnnxValues outputs; /* the result of reading it: one for each that it names */
} GschedOnnxCall;

/* A graph or a function's body that is being read. */
struct _GschedOnnxScope
{
  const GschedOnnxScope *outer; /* whose names it sees too */
  GHashTable *names;            /* → GschedOnnxValue, or NULL for a function's input that is left out */
  GschedOnnxGraph *graph;       /* that its nodes go into */
  gint64 opset;
  GHashTable *arguments; /* in a function: name → GschedOnnxAttribute */
};

/* gsched-onnx-support.c */

void gsched_onnx_note_problem (GschedOnnxReader *self, const char *format, ...) G_GNUC_PRINTF (2, 3);
/* Notes a type that we do not have, and gives NULL for it. */
const GschedDtype *gsched_onnx_need_dtype (GschedOnnxReader *self, gint64 code);
gboolean gsched_onnx_check_support (const GschedOnnxReader *self, GError **error);

/* gsched-onnx-reader.c */

const GschedOnnxAttribute *gsched_onnx_find_attribute (const GschedOnnxCall *call, const char *name);
gboolean gsched_onnx_read_subgraph (GschedOnnxReader *self,
                                    const GschedOnnxAttribute *attribute,
                                    GschedOnnxGraph *graph,
                                    GError **error);
/* Adds a node with the call's name and inputs, whose outputs become the call's. */
GschedOnnxNode *gsched_onnx_add_call (GschedOnnxReader *self, GschedOnnxCall *call, GschedOnnxNodeKind kind);

static inline gboolean
gsched_onnx_is_default_domain (const char *domain)
{
  return domain[0] == '\0' || g_str_equal (domain, "ai.onnx");
}

/* gsched-onnx-operators.c */

gboolean gsched_onnx_read_operator (GschedOnnxReader *self, GschedOnnxCall *call, GError **error);
/* Notes a problem if the node's operator does not take it. */
void gsched_onnx_read_attribute (GschedOnnxReader *self,
                                 GschedOnnxNode *node,
                                 const char *name,
                                 const Onnx__Attribute *proto);
/* Adds one of the operators that a call stands for. @defaults are attributes, as in "axis=1 flatten=1". */
GschedOnnxNode *gsched_onnx_add_part (GschedOnnxReader *self,
                                      const GschedOnnxCall *call,
                                      const char *op,
                                      const char *defaults,
                                      const GschedOnnxValues *inputs,
                                      gsize n_outputs);

/* gsched-onnx-expansions.c */

/* Returns whether @name is an operator that becomes several of ours, which have then been added. */
gboolean gsched_onnx_expand_operator (GschedOnnxReader *self, GschedOnnxCall *call, const char *name);

/* gsched-onnx-blocks.c */

gboolean gsched_onnx_read_if (GschedOnnxReader *self, GschedOnnxCall *call, GError **error);
gboolean gsched_onnx_read_loop (GschedOnnxReader *self, GschedOnnxCall *call, GError **error);
gboolean gsched_onnx_read_scan (GschedOnnxReader *self, GschedOnnxCall *call, GError **error);
