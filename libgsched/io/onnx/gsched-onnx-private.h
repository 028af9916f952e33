/* What the parts of the ONNX loader share.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-array.h"
#include "io/onnx/gsched-onnx.h"
#include "onnx.pb-c.h"
#include "ops/gsched-op.h"

#define GSCHED_ONNX_LAST_OPSET 26

/* Every string of the result is UTF-8, and every name is set. */
Onnx__ModelProto *gsched_onnx_parse (GBytes *bytes, GError **error);

static inline void
gsched_onnx_free (Onnx__ModelProto *model)
{
  onnx__model_proto__free_unpacked (model, NULL);
}

const GschedDtype *gsched_onnx_find_dtype (gint64 code, GError **error);

/* Where a model's weights are. */
typedef struct
{
  GFile *folder;
  GCancellable *cancellable;
  GHashTable *files;  /* the path of an external file → its GschedFileParts */
  GHashTable *arrays; /* a tensor that has been read → its GschedArray */
} GschedOnnxWeights;

void gsched_onnx_weights_init (GschedOnnxWeights *weights, GFile *model, GCancellable *cancellable);
void gsched_onnx_weights_clear (GschedOnnxWeights *weights);
/* The array lasts as long as @weights. It takes the bytes out of @tensor. */
const GschedArray *gsched_onnx_read_tensor (GschedOnnxWeights *weights, Onnx__TensorProto *tensor, GError **error);

/* A node as one of our operators, whatever its opset. */
typedef struct
{
  const Onnx__NodeProto *proto;
  const GschedOpType *type;
  GschedNamedValues attributes;
  const GschedArray *constant; /* of a Constant that holds a tensor */
  gsize n_outputs;             /* without the optional ones that nothing uses */
} GschedOnnxNode;

typedef struct
{
  GSCHED_VECTOR (GschedOnnxNode) nodes;
  GHashTable *deciding; /* the names of the values that shapes are computed from */
} GschedOnnxNodes;

/* The error lists all that is not supported. @nodes is to be cleared, also after a failure. */
gboolean gsched_onnx_translate (const Onnx__ModelProto *model,
                                GschedOnnxWeights *weights,
                                GschedOnnxNodes *nodes,
                                GError **error);
void gsched_onnx_nodes_clear (GschedOnnxNodes *nodes);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Onnx__ModelProto, gsched_onnx_free)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GschedOnnxWeights, gsched_onnx_weights_clear)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GschedOnnxNodes, gsched_onnx_nodes_clear)
