/* One call of an operator's function: its arguments and attributes, and the results that it gives.
 *
 * A failure is noted in the IR. From then on all these functions give harmless values, so an operator goes on to its
 * end with no test, except before it indexes an array of its own. A call lives on its caller's stack.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "ir/gsched-ir.h"
#include "ops/gsched-op.h"

typedef struct
{
  GschedIrValue *value;

  /* Where the data decides a length, the result is the first @count elements of @value along @axis. */
  GschedIrValue *count; /* an i32 or an i64 of one element; NULL for any other result */
  guint axis;
} GschedOpResult;

struct _GschedOpCall
{
  const GschedOpType *type;
  const GschedNamedValues *attributes; /* with the defaults. One of some words is given as its index */
  GschedIr *ir;
  GschedIrValue *const *args; /* NULL for one that is left out, or that has become an attribute */
  guint n_args;
  guint n_wanted; /* results; 0 if the caller leaves it open */

  GSCHED_VECTOR (GschedOpResult) results;
};

/* Checks the arguments, and calls the operator's function. That may give more results than are wanted, as optional ones
 * that cost nothing unless they are used. If the caller leaves it open, it gets those that are not optional. The
 * results are to be cleared, also after a failure. */
gboolean gsched_op_call (GschedOpCall *call, GError **error);

/* The rest is for the operators' functions. */

#define gsched_op_fail(call, ...) gsched_ir_fail ((call)->ir, __VA_ARGS__)

static inline gboolean
gsched_op_has_failed (const GschedOpCall *call)
{
  return gsched_ir_has_failed (call->ir);
}

/* NULL if it is left out. */
GschedIrValue *gsched_op_get_arg (const GschedOpCall *call, guint index);
/* Fails unless the value has from @least to @most axes. Returns whether nothing has failed. */
gboolean gsched_op_check_rank (const GschedIrValue *value, guint least, guint most);
/* Fails unless it has the axes [N, C, …]. */
void gsched_op_check_channels (const GschedIrValue *x);
/* Fails unless the two have one dtype. */
void gsched_op_check_dtype (const GschedIrValue *value, const GschedIrValue *first);
/* Fails unless the argument has that dtype and shape, or is left out. */
void gsched_op_check_arg (GschedOpCall *call, guint index, const GschedDtype *dtype, const GschedShape *shape);

void gsched_op_give (GschedOpCall *call, GschedIrValue *value);
/* A result that is given only if that many are wanted. */
void gsched_op_give_optional (GschedOpCall *call, GschedIrValue *value);
void gsched_op_give_first (GschedOpCall *call, GschedIrValue *value, guint axis, GschedIrValue *count);

/* The whole function of an operator that is one opcode, its variant, with an operand for each argument. */
void gsched_op_define_map (GschedOpCall *call);

/* Whether the attribute is given, or has a default. */
gboolean gsched_op_has (const GschedOpCall *call, const char *name);
/* The attribute's number of values, or -1 if it is left out. */
int gsched_op_count (const GschedOpCall *call, const char *name);
/* The attribute must have @count values, unless it is left out. Returns whether it has them. */
gboolean gsched_op_has_list (GschedOpCall *call, const char *name, guint count);
/* A number or a length, of a list or with an @index of 0 of a single one. */
GschedDim gsched_op_get_dim (GschedOpCall *call, const char *name, guint index);
gint64 gsched_op_get_int_at (GschedOpCall *call, const char *name, guint index);
double gsched_op_get_float_at (GschedOpCall *call, const char *name, guint index);
gint64 gsched_op_get_int (GschedOpCall *call, const char *name);
/* Before compiling, one that is an expression gives 0. */
double gsched_op_get_float (GschedOpCall *call, const char *name);
/* A single number, which must fit @dtype, as a parameter of the kernels that use it. */
GschedIrValue *gsched_op_get_scalar (GschedOpCall *call, const char *name, const GschedDtype *dtype);
const GschedDtype *gsched_op_get_dtype (GschedOpCall *call, const char *name);
const GschedDtype *gsched_op_get_dtype_or (GschedOpCall *call, const char *name, const GschedDtype *if_left_out);
/* It lasts as long as the IR. */
const char *gsched_op_get_text (GschedOpCall *call, const char *name);
/* An axis among @rank, counted from the front. */
guint gsched_op_get_axis (GschedOpCall *call, const char *name, guint rank);
/* The distinct axes of a list, or all if it is left out. Returns their number. */
guint gsched_op_get_axes (GschedOpCall *call, const char *name, guint rank, guint *axes);
/* The same, as bits. */
guint32 gsched_op_get_axis_set (GschedOpCall *call, const char *name, guint rank);
GschedShape gsched_op_get_shape (GschedOpCall *call, const char *name);
