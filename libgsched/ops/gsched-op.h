/* The standard operators. Each has one function, which finds the shapes of its results and then makes its stages.
 *
 * When an operator is added to a graph, lengths may be named and there is no recipe, so only the first half
 * runs. When the graph is compiled, every length is a number, and both do.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "graph/gsched-dim.h"
#include "graph/gsched-node-def.h"
#include "ops/stages/gsched-stage.h"

/* An argument or a result. */
typedef struct
{
  const GschedDtype *dtype; /* NULL for an optional argument that is left out */
  guint rank;
  GschedDim dims[GSCHED_MAX_RANK];

  gboolean is_constant; /* it is one of the graph's constants */

  /* Only with a recipe. */
  gint64 shape[GSCHED_MAX_RANK];
  GschedStore *store;
} GschedOpArray;

typedef struct
{
  const GschedOpType *type;
  const GschedNamedValues *attributes; /* with the defaults. One of some words is given as its index */
  const GschedOpArray *args;
  guint n_args;
  guint n_wanted; /* results; 0 if the caller leaves it open */
  GschedAlgebra *algebra;
  GschedRecipe *recipe;

  GSCHED_VECTOR (GschedOpArray) results;
  GError *error; /* the first */
} GschedOpCall;

typedef enum
{
  GSCHED_OP_FLOATS = 0,       /* all its arguments are f32 */
  GSCHED_OP_NUMBERS = 1 << 0, /* they are all f32, all i32 or all u8 */
  GSCHED_OP_ANY = 1 << 1,     /* it checks them itself */
  GSCHED_OP_MOVES = 1 << 2,   /* it only rearranges elements, so it can rearrange expressions */
} GschedOpFlags;

struct _GschedOpType
{
  const char *name;
  /* "X W B?" has an optional third, and "X..." any number. "#pads" is an argument whose values are needed to build the
   * graph, and which becomes the attribute of that name. */
  const char *args;
  /* "perm axis=1 mode=edge|wrap": names, with a default or with all the choices, of which the first is the default. */
  const char *attributes;
  gboolean (*define) (GschedOpCall *call);
  GschedOpFlags flags;
  int variant; /* for a function that serves several operators */
};

/* Each ends with one that has no name. */
extern const GschedOpType gsched_elementwise_ops[], gsched_shape_ops[], gsched_movement_ops[], gsched_resize_ops[],
    gsched_reduction_ops[], gsched_window_ops[], gsched_matrix_ops[];

/* By name. The array is to be freed. */
GPtrArray *gsched_op_list (void);
const GschedOpType *gsched_op_find (const char *name, GError **error);

/* What the argument at a position is. */
typedef struct
{
  gboolean exists;
  gboolean is_optional;
  char attribute[32]; /* empty for an ordinary one */
} GschedOpSlot;

GschedOpSlot gsched_op_get_slot (const GschedOpType *type, guint position);

/* Checks that the operator has the attribute and takes the value, and puts it in @attributes. A word is a term's
 * expression. */
gboolean gsched_op_set_attribute (const GschedOpType *type,
                                  GschedNamedValues *attributes,
                                  const char *name,
                                  const GschedValue *value,
                                  GError **error);
gboolean gsched_op_set_word (
    const GschedOpType *type, GschedNamedValues *attributes, const char *name, const char *word, GError **error);
/* The word that a stored attribute stands for, to be freed; NULL for one of numbers. */
char *gsched_op_spell_attribute (const GschedOpType *type, const GschedNamedValue *attribute);
void gsched_op_add_defaults (const GschedOpType *type, GschedNamedValues *attributes);

/* Checks the arguments, and calls the operator's function. The results are to be cleared, also after a failure. */
gboolean gsched_op_call (GschedOpCall *call, GError **error);

/* The rest is for the operators' functions. After a failure these give harmless values, and the call fails at its end.
 */

gboolean gsched_op_fail (GschedOpCall *call, const char *format, ...) G_GNUC_PRINTF (2, 3);
/* Whether the function is to go on to its stages. */
gboolean gsched_op_is_lowering (GschedOpCall *call);
/* As in "f32 [n, 3]". It lasts as long as the algebra. */
const char *gsched_op_describe (GschedOpCall *call, const GschedOpArray *array);
/* NULL if it is left out. */
const GschedOpArray *gsched_op_get_arg (const GschedOpCall *call, guint index);

/* The attribute's number of values, or -1 if it is left out. */
int gsched_op_count (const GschedOpCall *call, const char *name);
/* A number or a length, of a list or with an @index of 0 of a single one. */
GschedDim gsched_op_get_dim (GschedOpCall *call, const char *name, guint index);
gint64 gsched_op_get_int_at (GschedOpCall *call, const char *name, guint index);
double gsched_op_get_float_at (GschedOpCall *call, const char *name, guint index);
gint64 gsched_op_get_int (GschedOpCall *call, const char *name);
/* Before compiling, one that is an expression gives 0. */
float gsched_op_get_float (GschedOpCall *call, const char *name);
/* A single number, which must fit @dtype. */
double gsched_op_get_element (GschedOpCall *call, const char *name, const GschedDtype *dtype);
const GschedDtype *gsched_op_get_dtype (GschedOpCall *call, const char *name);
/* The attribute must have @count values, unless it is left out. Returns whether it has them. */
gboolean gsched_op_has_list (GschedOpCall *call, const char *name, guint count);
/* A negative one counts from the end. */
guint gsched_op_check_axis (GschedOpCall *call, gint64 axis, guint rank);
/* The distinct axes of a list, or all if it is left out. Returns their number. */
guint gsched_op_get_axes (GschedOpCall *call, const char *name, guint rank, guint *axes);

/* The same, as bits. */
guint gsched_op_get_axis_set (GschedOpCall *call, const char *name, guint rank);
gboolean gsched_op_get_shape (GschedOpCall *call, const char *name, GschedOpArray *shape);
/* The axes whose lengths Shape gives. */
void gsched_op_get_shape_range (GschedOpCall *call, guint *first, guint *past);

#define GSCHED_OP_DTYPES "f32|i32|u8|i64|f64|f16|bf16|i8|i16|u16|u32|u64|bool"

/* Widens @shape so that @other broadcasts to it. */
gboolean gsched_op_broadcast (GschedOpCall *call, GschedOpArray *shape, const GschedOpArray *other);
/* That @other broadcasts to @shape as it is. */
gboolean gsched_op_check_fits (GschedOpCall *call, const GschedOpArray *shape, const GschedOpArray *other);

/* Adds a result of that type and shape, and with a recipe gives it a new store. The pointer lasts until the next. */
GschedOpArray *gsched_op_add_result (GschedOpCall *call, const GschedOpArray *like);
/* The same, but the result is the elements of the first argument. */
gboolean gsched_op_add_view (GschedOpCall *call, const GschedOpArray *like);

/* Building stages: gsched-op-stages.c. */

GschedStore *gsched_op_new_store (GschedOpCall *call, const GschedDtype *dtype, gint64 count);
/* Takes over @elements. */
GschedStore *gsched_op_new_constant (GschedOpCall *call, const GschedDtype *dtype, gint64 count, gpointer elements);
/* For all of a store. With a @head, its formula starts with the head's value, and @inputs ends with NULL. */
GschedStage *
gsched_op_new_stage (GschedOpCall *call, GschedStore *result, const GschedHead *head, GschedStore *const *inputs);
/* A stage that copies what @walk reaches. */
GschedStage *gsched_op_add_move (GschedOpCall *call, GschedStore *from, GschedWalk walk, GschedStore *result);
/* These add to a formula, and return the instruction. */
guint32 gsched_op_load (GschedStage *stage, const GschedOpArray *array, const GschedOpArray *shape);
/* Each element of @store serves @inner results in turn, and then it starts again. */
guint32 gsched_op_load_repeated (GschedStage *stage, GschedStore *store, gint64 inner);
guint32 gsched_op_literal (GschedStage *stage, gboolean is_float, double value);
guint32 gsched_op_compute (GschedStage *stage, GschedOpcode code, guint32 a, guint32 b);
guint32 gsched_op_compute_with (GschedStage *stage, GschedOpcode code, guint32 a, double b);
/* The array as [outer, length, inner], where the middle is the axes from @first up to @past. */
GschedAxis gsched_op_split_shape (const GschedOpArray *array, guint first, guint past);
/* Reduces the middle axis into @result, or into a new store. Returns the last stage. */
GschedStage *gsched_op_add_reduction (
    GschedOpCall *call, GschedStore *from, GschedAxis axis, GschedHeadFlags flags, GschedStore *result);
/* Fills in the splits of the head's product. Returns the stage that gives its sums. */
GschedStage *
gsched_op_add_product (GschedOpCall *call, GschedHead head, GschedStore *a, GschedStore *b, GschedStore *result);

/* Which elements along an axis make each of the result's. */
typedef struct
{
  gint64 taps;
  gint32 *indices; /* one of the axis's length stands for the fill */
  float *weights;  /* NULL for one tap that is only copied */
} GschedSampling;

/* lavapipe would silently end a longer loop, so this fails where it may run the stage. */
gboolean gsched_op_check_loop (GschedOpCall *call, double length);
/* Allocates a table for @count places. It fails if that is too large. */
gboolean gsched_sampling_init (
    GschedOpCall *call, GschedSampling *sampling, gint64 length, gint64 count, gint64 taps, gboolean is_weighted);
/* Takes over the table, and makes @array the result, with @count along @axis. */
GschedStage *gsched_op_add_sampling (
    GschedOpCall *call, GschedOpArray *array, guint axis, gint64 count, GschedSampling *sampling, double fill);
