/* The contents of graphs, tensors and operations, for the code that builds, compiles and saves them.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "gsched-callback-private.h"
#include "gsched-graph.h"
#include "gsched-kernel-private.h"
#include "gsched-operation.h"
#include "gsched-tensor.h"
#include "io/gsched-npy.h"

struct _GschedTensor
{
  GObject parent_instance;
  GschedGraph *graph; /* its owner; NULL once that is gone, and then @base is too */
  char *name;
  guint32 index;
  GschedRole role;
  const GschedDtype *dtype;
  GschedValue shape;
  GschedTensor *base; /* of a view */
  GschedTensor *root; /* the last of its bases, or itself */
  GschedValue offset;
  GschedArray *constant;
  gboolean starts_as_zeros;
  gboolean is_port; /* a view that stands for a tensor of an added graph, and must have its base's shape */
};

typedef enum
{
  GSCHED_OPERATION_KERNEL,
  GSCHED_OPERATION_COPY,
  GSCHED_OPERATION_FILL,
  GSCHED_OPERATION_CALLBACK,
  GSCHED_OPERATION_OPAQUE
} GschedOperationKind;

typedef struct
{
  GschedTensor *tensor;
  GschedAccess access;
} GschedArgument;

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

struct _GschedOperation
{
  GObject parent_instance;
  GschedGraph *graph; /* its owner; NULL once that is gone, and then @args are too */
  char *name;
  guint32 index;
  GschedOperationKind kind;
  GSCHED_VECTOR (GschedArgument) args;
  GschedCode *code;
  GschedCallback *callback;
  GschedGraph *callback_owner; /* if that is another graph */
  GschedValue value;           /* a kernel's size, if it was given, or what a fill writes */
  GschedSettings params;
  GschedSettings constants;
  char *device;
  GSCHED_VECTOR (GschedCost) costs;
  GschedIndices after;
};

struct _GschedGraph
{
  GObject parent_instance;
  GSCHED_VECTOR (GschedTensor *) tensors; /* a view comes after its base */
  GSCHED_VECTOR (GschedOperation *) operations;
  GschedNamedValues params;
  GHashTable *tensors_by_name;
  GHashTable *operations_by_name;
};

/* These copy their values. A NULL name gets a made-up one. */
GschedTensor *gsched_graph_declare (GschedGraph *self,
                                    const char *name,
                                    const GschedDtype *dtype,
                                    const GschedValue *shape,
                                    GschedRole role,
                                    GError **error);
GschedTensor *gsched_graph_declare_view (GschedGraph *self,
                                         const char *name,
                                         GschedTensor *base,
                                         const GschedValue *offset,
                                         const GschedValue *shape,
                                         GError **error);
/* With a NULL @shape it has that of @array. */
GschedTensor *gsched_graph_declare_constant (
    GschedGraph *self, const char *name, const GschedArray *array, const GschedValue *shape, GError **error);
gboolean gsched_graph_declare_param (GschedGraph *self, const char *name, const GschedValue *value, GError **error);
GschedOperation *gsched_graph_append_fill (
    GschedGraph *self, const char *name, GschedTensor *target, const GschedValue *value, GError **error);
/* Checks the arguments, and adds an operation that has nothing else yet. A made-up name starts with @stem. */
GschedOperation *gsched_graph_append (GschedGraph *self,
                                      const char *name,
                                      const char *stem,
                                      GschedOperationKind kind,
                                      const GschedArgument *args,
                                      gsize n_args,
                                      GError **error);

/* A copy of @name if @taken lacks it; for NULL, a name that @taken lacks. @what is "tensor" or "node". */
char *gsched_claim_name (GHashTable *taken, const char *name, const char *stem, const char *what, GError **error);
/* @tensor may be NULL, or any object. */
gboolean gsched_graph_check_owns (GschedGraph *self, GschedTensor *tensor, GError **error);
/* Takes back what was added last, down to these counts. */
void gsched_graph_truncate (GschedGraph *self, guint32 n_tensors, guint32 n_operations, guint32 n_params);

/* What the first operation that touches each tensor does to it or its views, by the tensor's index. @firsts, if not
 * NULL, receives the index of that operation. */
GschedAccess *gsched_graph_find_first_accesses (GschedGraph *self, guint32 *firsts);

/* The errors of these do not name the operation. */
gboolean gsched_operation_put_size (GschedOperation *self, const GschedValue *size, GError **error);
gboolean gsched_operation_put_setting (
    GschedOperation *self, gboolean is_constant, const char *name, const GschedValue *value, GError **error);

#define gsched_blame_node(error, name) gsched_fail_in (error, "Node “%s”: ", name)
#define gsched_blame_tensor(error, name) gsched_fail_in (error, "Tensor “%s”: ", name)
