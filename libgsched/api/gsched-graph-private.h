/* The contents of graphs, tensors and operations, for the code that builds, compiles and saves them.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "api/gsched-callback-private.h"
#include "api/gsched-graph.h"
#include "api/gsched-kernel-private.h"
#include "api/gsched-operation.h"
#include "api/gsched-tensor.h"
#include "io/gsched-npy.h"
#include "ops/gsched-op.h"

/* Of tensors, and of operations. It keeps every count that is made of them within 32 bits. */
#define GSCHED_MAX_GRAPH_ITEMS (1U << 24)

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

  /* Whether the last operation that wrote it was a Constant, and if so what that wrote. */
  gboolean is_known;
  GschedValue elements;
};

typedef enum
{
  GSCHED_OPERATION_KERNEL,
  GSCHED_OPERATION_COPY,
  GSCHED_OPERATION_FILL,
  GSCHED_OPERATION_CALLBACK,
  GSCHED_OPERATION_OPAQUE,
  GSCHED_OPERATION_OPERATOR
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
  GschedKernelDef *code;
  GschedCallback *callback;
  GschedGraph *callback_owner; /* if that is another graph */
  GschedValue value;           /* a kernel's size, if it was given, or what a fill writes */
  GschedSettings params;
  GschedSettings constants;

  /* Of an operator, whose results follow its arguments in @args. */
  const GschedOpType *type;
  GschedNamedValues attributes; /* without the defaults */
  GschedIndices places;         /* of each argument, among those that the operator takes */
  guint32 n_declared;           /* the tensors that were made for its results */

  char **parts; /* in an expanded graph: the operators whose work it does */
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
  GschedAlgebra *algebra;  /* from the first operator on */
  GschedNamedValues fixed; /* the inputs and dimensions of a model that got their values as it was loaded */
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

typedef struct
{
  const GschedOpType *type;
  GschedTensor *const *args;
  gsize n_args;
  const GschedNamedValues *attributes; /* from gsched_op_set_attribute() */
  const char *const *results;
  const char *name;
  gboolean may_split; /* it may become a Constant for each result */
} GschedOpRequest;

GschedOperation *gsched_graph_append_operator (GschedGraph *self, const GschedOpRequest *request, GError **error);

/* Adds the work of @from, on @args. @renames, if not NULL, maps the names in its expressions to new text. */
GschedOperation *gsched_graph_append_copy (GschedGraph *self,
                                           const char *name,
                                           const GschedOperation *from,
                                           const GschedArgument *args,
                                           GHashTable *renames,
                                           GError **error);
/* The device, and this share of the costs. */
void gsched_operation_copy_hints (GschedOperation *self, const GschedOperation *from, double share);
GschedGraph *gsched_graph_copy (GschedGraph *self);

/* A copy of @name if @taken lacks it; for NULL, a name that @taken lacks. @what is "tensor" or "node". */
char *gsched_claim_name (GHashTable *taken, const char *name, const char *stem, const char *what, GError **error);
/* @tensor may be NULL, or any object. */
gboolean gsched_graph_check_owns (GschedGraph *self, GschedTensor *tensor, GError **error);
/* Takes back what was added last, down to these counts. */
void gsched_graph_truncate (GschedGraph *self, guint32 n_tensors, guint32 n_operations, guint32 n_params);

/* What the first operation that touches each tensor does to it or its views, by the tensor's index. @firsts, if not
 * NULL, receives the index of that operation. */
GschedAccess *gsched_graph_find_first_accesses (GschedGraph *self, guint32 *firsts);

/* Checks that each temporary and output is written before it is read. @needs_zeros, if not NULL, receives by tensor
 * whether it must start as zeros. */
gboolean gsched_graph_check_writes (GschedGraph *self, guint8 *needs_zeros, GError **error);

/* The errors of these do not name the operation. */
gboolean gsched_operation_put_size (GschedOperation *self, const GschedValue *size, GError **error);
gboolean gsched_operation_put_setting (
    GschedOperation *self, gboolean is_constant, const char *name, const GschedValue *value, GError **error);

#define gsched_blame_node(error, name) gsched_fail_in (error, "Node “%s”: ", name)
#define gsched_blame_tensor(error, name) gsched_fail_in (error, "Tensor “%s”: ", name)
