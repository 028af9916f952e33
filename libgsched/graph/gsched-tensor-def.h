/* What a graph says about one of its arrays: a name, a type, and a shape that may hold expressions. It has no bytes,
 * unless it is a constant. It is the plain struct behind GschedTensor.
 *
 * A view is a contiguous part of another tensor, its base. A root is a tensor that is no view.
 *
 * Its graph holds a reference, and so does its public object, which may outlive the graph. It is for the thread that
 * uses the graph.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-array.h"
#include "base/gsched-value.h"

typedef struct _GschedGraphDef GschedGraphDef;
typedef struct _GschedTensorDef GschedTensorDef;

struct _GschedTensorDef
{
  gpointer wrapper;      /* its public object, once api/ has made one */
  GschedGraphDef *graph; /* NULL once it has left its graph, and then @base and @root may be gone */
  char *name;
  guint32 index; /* among the graph's tensors */
  GschedRole role;
  const GschedDtype *dtype;
  GschedValue shape;
  GschedTensorDef *base; /* of a view */
  GschedTensorDef *root; /* the last of its bases, or itself */
  GschedValue offset;    /* of a view in its base, in elements; empty for 0 */
  GschedArray *constant; /* of a root that is a constant */
  gboolean starts_as_zeros;
  gboolean is_port;        /* an input or output of a nested graph, which is a view of all of its base */
  gboolean is_handed_over; /* an input that the head of a cut graph makes, so that no caller has its buffer */

  /* Whether the last node that wrote it is the operator Constant, and if so its elements. With these, an operator whose
   * arguments decide a shape finds that shape while the graph is built. */
  gboolean is_known;
  GschedValue elements;
  guint32 known_at;   /* the index of that node */
  guint32 taken_at;   /* the index of the last operator that has taken such elements as it was added, or 0 */
  guint32 assumed_at; /* the same, of those in a loop that began after they became known */
};

void gsched_tensor_def_unref (GschedTensorDef *tensor);
/* Fails unless it is a temporary or an output, and no view. */
gboolean gsched_tensor_def_start_as_zeros (GschedTensorDef *tensor, GError **error);

/* The tensor that a nested graph's port stands for, or @tensor itself. */
static inline GschedTensorDef *
gsched_tensor_skip_ports (GschedTensorDef *tensor)
{
  while (tensor->is_port)
    tensor = tensor->base;
  return tensor;
}

#define gsched_blame_tensor(error, name) gsched_fail_in (error, "Tensor “%s”: ", name)
