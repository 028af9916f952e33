/* The tensor IR: what operators mean, in a dozen primitives. ops/ writes it, and codegen/ turns it into kernels.
 *
 * A value is an array with a dtype and a shape. It is computed from earlier values, never changes, and has no place in
 * memory. A buffer is memory. Statements change buffers, one after another, and a READ is the value that a buffer holds
 * after the statements so far. So "y = relu (x + 1)" is:
 *
 *   %0 = read x                  f32 [n]
 *   %1 = literal 1               f32 []
 *   %2 = view %1                 f32 [n]
 *   %3 = add %0, %2              f32 [n]
 *   …
 *   store y, %6
 *
 * Lengths may be expressions of named dimensions. They are while a graph is built, where the IR gives the shapes of an
 * operator's results. When the graph is compiled, its operators are called again with numbers.
 *
 * The IR owns all of its values and buffers. It has no lock, and lives for one call or one compilation. The functions
 * that add to it are in gsched-ir-values.h and gsched-ir-statements.h.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "graph/gsched-dim.h"
#include "ir/gsched-opcode.h"

typedef struct _GschedIr GschedIr;
typedef struct _GschedIrValue GschedIrValue;

typedef struct
{
  guint rank;
  GschedDim dims[GSCHED_MAX_RANK];
} GschedShape;

/* The operator that values and statements were made for. */
typedef struct
{
  const char *name;
  const char *device;   /* that it is pinned to, or NULL */
  gboolean stays_apart; /* its work is not fused with that of others */
  gconstpointer node;   /* for the IR's maker */
} GschedIrOrigin;

/* Elements in memory, with no shape. */
typedef struct
{
  guint32 index;
  const GschedDtype *dtype;
  GschedDim count;
  const char *name;     /* may be NULL */
  GBytes *constant;     /* NULL unless its elements are known */
  gconstpointer tensor; /* for the IR's maker: the graph's memory that it is. NULL for one that only the IR uses */
  gboolean is_external; /* it has elements before the first statement, or they are wanted after the last */
} GschedIrBuffer;

typedef enum
{
  GSCHED_IR_READ,    /* consecutive elements of a buffer */
  GSCHED_IR_LITERAL, /* one number, of rank 0 */
  GSCHED_IR_LENGTH,  /* an i64 of rank 0 that is an expression of named dimensions */
  GSCHED_IR_IOTA,    /* 0, 1, 2, … along one axis */
  GSCHED_IR_MAP,     /* an opcode on each element. Its operands have its shape */
  GSCHED_IR_RESHAPE, /* the same elements in the same order */
  GSCHED_IR_VIEW,    /* elements at indices that are linear in its own: a transpose, broadcast, slice, pad or window */
  GSCHED_IR_CONCAT,  /* its operands, joined along an axis */
  GSCHED_IR_GATHER,  /* source[i, j, …], for a source and an index for each of its axes. 0 where those lie outside */
  GSCHED_IR_SCATTER, /* a base, in which base[i, j, …] is combined with updates. Operands: base, updates, i, j, … */
  GSCHED_IR_REDUCE,  /* combines the elements along the last axes, which it lacks */
  GSCHED_IR_PRODUCT, /* [batch…, rows…, inner…] × [batch…, inner…, columns…] → [batch…, rows…, columns…] */
  GSCHED_IR_SCAN, /* combines each element with those before it on the last axis */
  GSCHED_IR_SORT, /* the i32 indices that sort the last axis. It is stable, and a NaN counts as the highest */

  /* No operator writes these two. They are the steps of a radix sort, which cuts the last axis into parts. A digit is
   * an i32 below GSCHED_N_DIGITS, and a row has a bin for each digit and part: number digit × parts + part. */
  GSCHED_IR_HISTOGRAM,  /* the i32 count of its operand's digits in each bin */
  GSCHED_IR_DISTRIBUTE, /* elements in the stable order of their digits. Operands: elements, digits, and where each bin
                           ends, which is the scan of the digits' histogram */

  /* Nor these. codegen/ puts them in the place of several values that one kernel can compute. A TOTAL and the maps that
   * depend on it are enclosed by one ROWS, and SCORES with its maps by one ATTENTION: they have no other user, and are
   * never stored. */
  GSCHED_IR_ROWS,      /* its operand. If that is the same along each row, it may have length 1 there instead */
  GSCHED_IR_ATTENTION, /* softmax (logits [batch, queries, keys]) × values [batch, keys, columns], as f32 */
  GSCHED_IR_TOTAL,     /* gives each element the reduction of its row */
  GSCHED_IR_SCORES,    /* queries [batch, queries, features] × keys [batch, features, keys], as f32 */
} GschedIrKind;

/* A view may have far more elements than any memory, but its indices must leave room for arithmetic in 64 bits. */
#define GSCHED_IR_MAX_ELEMENTS ((gint64) 1 << 60)

#define GSCHED_DIGIT_BITS 8
#define GSCHED_N_DIGITS (1 << GSCHED_DIGIT_BITS)

/* How one axis of a view moves through the source. */
typedef struct
{
  guint32 source_axis; /* GSCHED_NONE if it repeats the same elements */
  gint64 step;
} GschedViewAxis;

/* The index along each axis of the source is its start, plus step × index for each of the view's axes that names it. */
typedef struct
{
  GschedShape shape;
  GschedViewAxis axes[GSCHED_MAX_RANK]; /* by axis of the view */
  GschedDim starts[GSCHED_MAX_RANK];    /* by axis of the source */
  guint32 padded_axes;                  /* of the source, as bits. Only on these may an index lie outside */
  GschedNumber fill;                    /* what is found there */
} GschedView;

/* The same, as a value keeps it. */
typedef struct
{
  const GschedViewAxis *axes;
  const GschedDim *starts;
  guint32 padded_axes;
  GschedNumber fill;
} GschedIrView;

/* How a value lies in memory, if it gets a buffer of its own. That is chosen after the operators have been called. */
typedef struct
{
  guint32 minor_axes; /* as bits. They come after the other axes, and so run fastest */
  gboolean is_half;   /* it is f32, and is stored as f16 */
  gboolean is_seen;   /* a tensor gets its elements, so it stays f32 in memory, and only products round it */
  gboolean is_forced; /* it is stored even if it is only a view */
} GschedIrStorage;

struct _GschedIrValue
{
  GschedIr *ir;
  guint32 index; /* above those of its operands */
  GschedIrKind kind;
  const GschedDtype *dtype;
  guint rank;
  const GschedDim *dims;
  guint32 n_operands;
  GschedIrValue **operands;

  guint32 position; /* the number of statements before it */
  guint32 block;    /* the statement that begins the loop or branch around it, or GSCHED_NONE */
  const GschedIrOrigin *origin;
  const char *name; /* of the tensor that it is, or NULL */
  GschedIrStorage storage;

  /* If the last axis is cut into parts, the length of all but the last; or else 0. A scan in parts has a second
   * operand, its carries: for each part but the last, the scan's result at its end. Their dtype may be wider. */
  gint64 part_length;

  union
  {
    struct
    {
      GschedIrBuffer *buffer;
      gint64 first;
    } read;
    struct
    {
      GschedNumber number; /* which the dtype holds exactly */
      gboolean varies;     /* it comes from a size or from a graph's constant, so kernels take it as a parameter */
    } literal;
    const GschedDim *length;
    GschedOpcode opcode; /* of a map; ADD, MUL, MIN or MAX for a reduce, a total, a scan or a scatter */
    GschedIrView view;
    guint axis; /* of a concat */
    struct
    {
      guint n_batch; /* axes */
      guint n_inner;
      gboolean is_convolution; /* [group, output, inner…] of weights × [group, inner…, batch, places…] of windows */
      gboolean zeroes_nan;     /* in an attention, weights that would be NaN are 0 */
      guint n_inputs;          /* of an attention, as below */
    } product;
    struct
    {
      guint32 axes;   /* as bits: those along which a row lies */
      guint n_inputs; /* at most this many arguments serve what it encloses, if all else is stored */
    } rows;
    gboolean is_descending; /* of a sort */
    gboolean is_sorted;     /* of a gather: it is its source in the order of its last index, which is a sort of that */
  };
};

typedef enum
{
  GSCHED_IR_STORE, /* writes a value to consecutive elements of a buffer */
  GSCHED_IR_NODE,  /* work that the IR knows only by the buffers that it uses, such as a user's kernel */
  GSCHED_IR_LOOP,  /* these two begin a block, and may use buffers as a node does */
  GSCHED_IR_BRANCH,
  GSCHED_IR_END, /* of the innermost block */
} GschedIrStatementKind;

typedef struct
{
  GschedIrBuffer *buffer;
  GschedAccess access;
} GschedIrUse;

typedef struct
{
  GschedIrStatementKind kind;
  guint32 block; /* as in a value. For an END, the block that it ends */
  const GschedIrOrigin *origin;
  GschedIrUse *uses; /* a store's is its target */
  guint32 n_uses;

  GschedIrValue *value; /* of a store */
  gint64 first;

  /* A statement that stands for a node of the graph has that. A loop without one is an operator's own, such as that of
   * a recurrent layer. Its uses are the u32 that counts its rounds, and then its flag if it has one. */
  gconstpointer node;
  GschedDim n_rounds;
} GschedIrStatement;

struct _GschedIr
{
  GschedAlgebra *algebra; /* borrowed */
  gboolean is_for_gpu;    /* an operator may choose a form that takes more arithmetic and fewer launches */
  GSCHED_VECTOR (GschedIrValue *) values; /* each after its operands */
  GSCHED_VECTOR (GschedIrBuffer *) buffers;
  GSCHED_VECTOR (GschedIrStatement) statements;

  /* What new values and statements get. */
  guint32 position;
  guint32 block;
  const GschedIrOrigin *origin;

  /* The first failure. From then on the functions that add a value check nothing and give @placeholder, so that an
   * operator is written with no test after each step. */
  GError *error;
  GschedIrValue *placeholder;

  GPtrArray *allocations;
};

GschedIr *gsched_ir_new (GschedAlgebra *algebra);
void gsched_ir_free (GschedIr *ir);
/* Zeroed memory, or a copy of @bytes, that lasts as long as the IR. */
gpointer gsched_ir_allocate (GschedIr *ir, gsize size);
gpointer gsched_ir_keep (GschedIr *ir, gconstpointer bytes, gsize size);

/* Notes the first failure, as GSCHED_ERROR_INVALID, and gives the placeholder. */
GschedIrValue *gsched_ir_fail (GschedIr *ir, const char *format, ...) G_GNUC_PRINTF (2, 3);
/* Also takes over a failure of the algebra. */
gboolean gsched_ir_has_failed (GschedIr *ir);

/* Appends a value with no member of its union set. It fails if the shape is not valid. */
GschedIrValue *gsched_ir_add_value (GschedIr *ir,
                                    GschedIrKind kind,
                                    const GschedDtype *dtype,
                                    const GschedShape *shape,
                                    GschedIrValue *const *operands,
                                    guint32 n_operands);

/* Appends a value that is to @operand what @value is to its only operand. */
GschedIrValue *gsched_ir_add_like (const GschedIrValue *value, GschedIrValue *operand);

/* For a pass: calls @function with each value in turn. It may add values, which then come before that one and have its
 * place and origin, and may make them its operands. The earlier values keep their indices until the end. */
typedef void (*GschedIrRewriteFunc) (GschedIrValue *value, gpointer data);
void gsched_ir_rewrite (GschedIr *ir, GschedIrRewriteFunc function, gpointer data);
/* For such a function: makes @value a reshape of one with the same elements, so that its users need no change. */
void gsched_ir_replace (GschedIrValue *value, GschedIrValue *replacement);
/* Drops the values that no statement needs. The others get new indices. */
void gsched_ir_drop_unneeded (GschedIr *ir);
/* By value: whether a statement needs it. */
guint8 *gsched_ir_find_needed (const GschedIr *ir);

GschedShape gsched_ir_get_shape (const GschedIrValue *value);
/* Appends a length. It fails if the shape is full. */
void gsched_ir_shape_append (GschedIr *ir, GschedShape *shape, GschedDim length);
/* Appends the lengths of the axes of @value from @first up to @past. */
void gsched_ir_shape_append_axes (GschedShape *shape, const GschedIrValue *value, guint first, guint past);
/* The axis counted from the front; a negative one counts from the end. It fails and gives 0 if there is none. */
guint gsched_ir_check_axis (GschedIr *ir, gint64 axis, guint rank);
/* The length along such an axis, or 1 after a failure. */
GschedDim gsched_ir_get_dim (const GschedIrValue *value, gint64 axis);
GschedDim gsched_ir_count_elements (const GschedIrValue *value);
/* Whether it has that dtype and shape, or may have once the names have numbers. */
gboolean gsched_ir_may_have_type (const GschedIrValue *value, const GschedDtype *dtype, const GschedShape *shape);
/* Whether it has no elements, whatever the names stand for. */
gboolean gsched_ir_is_empty (const GschedIrValue *value);

/* These three are for an IR whose lengths are all numbers. */
static inline gint64
gsched_ir_get_length (const GschedIrValue *value, guint axis)
{
  gsched_assert (axis < value->rank && value->dims[axis].atoms == NULL);

  return value->dims[axis].addend;
}

/* The product of the lengths from @first up to @past. */
gint64 gsched_ir_get_volume (const GschedIrValue *value, guint first, guint past);

static inline gint64
gsched_ir_get_n_elements (const GschedIrValue *value)
{
  return gsched_ir_get_volume (value, 0, value->rank);
}

/* The axes from @first up to @past, as bits. */
static inline guint32
gsched_axes_between (guint first, guint past)
{
  return ((1U << past) - 1) & ~((1U << first) - 1);
}

/* gsched-ir-print.c */

/* As in "f32 [n, 3]". It lasts as long as the algebra. */
const char *gsched_ir_describe_type (GschedIr *ir, const GschedDtype *dtype, const GschedShape *shape);
const char *gsched_ir_describe (const GschedIrValue *value);
/* A line for each statement, and for each value that a statement needs. */
void gsched_ir_print (GschedIr *ir, GString *text);

/* gsched-ir-validate.c */

/* Checks all that this header says of values and statements. A failure is a fault of gsched. */
gboolean gsched_ir_validate (GschedIr *ir, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GschedIr, gsched_ir_free)
