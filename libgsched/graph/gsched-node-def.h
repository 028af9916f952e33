/* One piece of work in a graph, with its arguments and settings. It is the plain struct behind GschedOperation.
 *
 * Its graph holds a reference, and so does its public object, which may outlive the graph. It is for the thread that
 * uses the graph.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "graph/gsched-callback-def.h"
#include "graph/gsched-tensor-def.h"
#include "kernel/gsched-arguments.h"

/* What an operator means is known to ops/ alone. */
typedef struct _GschedOpType GschedOpType;

typedef enum
{
  GSCHED_NODE_KERNEL,
  GSCHED_NODE_COPY,
  GSCHED_NODE_FILL,
  GSCHED_NODE_CALLBACK,
  GSCHED_NODE_OPAQUE,   /* work that can be planned and not run */
  GSCHED_NODE_OPERATOR, /* a standard operator, which compiling replaces by nodes of the first three kinds */
  GSCHED_NODE_LOOP,
  GSCHED_NODE_CONDITION,
} GschedNodeKind;

typedef struct
{
  GschedTensorDef *tensor;
  GschedAccess access;
  gboolean yields_to_number; /* an address that was given as a name; see gsched-node-args.h */
} GschedArgument;

/* The value of one of a kernel's parameters or specialization constants. */
typedef struct
{
  const GschedField *field;
  GschedValue value;
} GschedSetting;

typedef GSCHED_VECTOR (GschedSetting) GschedSettings;

typedef struct
{
  char *device; /* NULL for every device, and then it is the only one */
  double cost_us;
} GschedCost;

typedef struct _GschedNodeDef GschedNodeDef;

struct _GschedNodeDef
{
  gpointer wrapper;      /* its public object, once api/ has made one */
  GschedGraphDef *graph; /* NULL once it has left its graph, and then the tensors of @args may be gone */
  char *name;
  guint32 index; /* among the graph's nodes */
  GschedNodeKind kind;
  GSCHED_VECTOR (GschedArgument) args;

  /* The nodes inside a loop or a condition follow it in the graph, those of an "else" last. */
  GschedNodeDef *parent; /* the loop or the condition around it, or NULL */
  gboolean is_in_else;   /* of that condition */

  guint32 n_earlier_tensors; /* of a block: what its graph had when it began, or was resumed */
  guint32 n_earlier_nodes;
  guint32 n_earlier_params;

  /* These are no arguments, and each may be NULL. */
  GschedTensorDef *flag;      /* that a loop or a condition reads */
  GschedTensorDef *round;     /* to which a loop writes the number of each round */
  GschedTensorDef *size_from; /* from which a kernel reads its size */

  /* The work, as far as its kind has these. */
  GschedKernelDef *kernel;
  GschedCallbackDef *callback;
  gpointer callback_owner; /* a reference, unless that is the public object of its own graph */
  GschedValue value;       /* a kernel's size, if it was given; what a fill writes; or a loop's count */
  GschedSettings params;
  GschedSettings constants;
  GschedArgSettings arg_settings; /* of a kernel: which of its arguments each of @args is, and its samplers */

  /* Of an operator, whose results follow its arguments in @args. */
  const GschedOpType *type;
  GschedNamedValues attributes; /* without the defaults; a copy may have some too: see gsched-rectangle.h */
  GschedIndices places;         /* of each argument, among those that the operator takes */
  guint32 n_declared;           /* the tensors that were made for its results */

  /* Hints for the planner. */
  char *device; /* the one that it is pinned to, or NULL */
  GSCHED_VECTOR (GschedCost) costs;
  GschedIndices after; /* the indices of earlier nodes that it must follow */
};

void gsched_node_def_unref (GschedNodeDef *node);

static inline gboolean
gsched_node_def_is_block (const GschedNodeDef *node)
{
  return node->kind == GSCHED_NODE_LOOP || node->kind == GSCHED_NODE_CONDITION;
}

/* Whether @node is in @block, at any depth. */
gboolean gsched_node_def_is_inside (const GschedNodeDef *node, const GschedNodeDef *block);

/* For GSCHED_EACH_TENSOR_USE(). It advances @position, and gives a NULL tensor at the end. */
GschedArgument gsched_node_def_next_use (const GschedNodeDef *node, guint32 *position);

/* Loops over all tensors that a node uses itself, as GschedArgument: its arguments, then its flag, index and count. */
#define GSCHED_EACH_TENSOR_USE(use, node)                                                                              \
  for (guint32 use##_position = 0, use##_once = 1; use##_once; use##_once = 0)                                         \
    for (GschedArgument use; (use) = gsched_node_def_next_use (node, &use##_position), (use).tensor != NULL;)

/* A kernel's specialization constant, or else its parameter. */
const GschedField *
gsched_node_def_find_field (const GschedNodeDef *node, gboolean is_constant, const char *name, GError **error);

/* These copy their values, and leave it to the caller to name the node in an error. */
gboolean gsched_node_def_set_size (GschedNodeDef *node, const GschedValue *size, GError **error);
gboolean gsched_node_def_set_sampler (GschedNodeDef *node, const char *name, GschedSamplerState state, GError **error);

/* Hints for the planner. A NULL @device stands for every device. */
gboolean gsched_node_def_set_device (GschedNodeDef *node, const char *device, GError **error);
gboolean gsched_node_def_set_cost (GschedNodeDef *node, const char *device, double cost_us, GError **error);
gboolean gsched_node_def_add_after (GschedNodeDef *node, const GschedNodeDef *earlier, GError **error);
/* Gives a node without hints the device and the costs of @from. */
void gsched_node_def_copy_hints (GschedNodeDef *node, const GschedNodeDef *from);

/* The device that it is pinned to, by itself or by the nearest block around it; or NULL. A callback runs on the host
 * wherever its block does. */
static inline const char *
gsched_node_def_find_pin (const GschedNodeDef *node)
{
  if (node->kind == GSCHED_NODE_CALLBACK)
    return node->device;
  while (node->device == NULL && node->parent != NULL)
    node = node->parent;
  return node->device;
}

#define gsched_blame_node(error, name) gsched_fail_in (error, "Node “%s”: ", name)
