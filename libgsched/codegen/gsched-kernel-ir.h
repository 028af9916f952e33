/* The kernel IR: one launch, as a template and the formulas that fill it in. Fusion makes it, glsl/ prints it as a
 * shader, and cpu/ interprets it.
 *
 * A kernel is a nest of loops over its axes. The template says what happens in that nest, and a formula says how one
 * element is found, or where it goes. For a product, which is also how a convolution runs:
 *
 *   for each index of the outer, row and column axes:
 *     combined = the sum, over the inner axes, of operands[0] × operands[1]
 *     last argument[result.address] = result.value            which is a formula of "combined"
 *
 * An attention is such a product, whose rows are queries and whose inner indices are keys. Its first operand gives
 * logits, of which it takes the softmax along the keys. There "combined" is the sum, over the feature axes, of
 * operands[2] × operands[3], which are the queries and the keys.
 *
 * A histogram, a distribution and a scan may have their rows cut into parts, as ir/gsched-ir.h describes. The rows of
 * their last operand then have another length than the result's, and lie along the feature axes.
 *
 * A formula is a list of instructions in SSA form. Nearly all addresses are affine in the axes, so a backend can see
 * from their strides which way memory runs.
 *
 * Every length, stride and offset is a number here. A shader takes them as parameters, so that it serves all sizes.
 *
 * It is reference-counted, and never changes once it is made.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "ir/gsched-opcode.h"

/* Each axis has a length of 2 or more, so no kernel that can run has more. */
#define GSCHED_MAX_KERNEL_AXES 60

/* The types that formulas compute in. A narrower dtype exists only in memory, and in the instructions that name it. */
typedef enum
{
  GSCHED_SCALAR_BOOL,
  GSCHED_SCALAR_INDEX, /* a signed integer as wide as a backend needs for @max_index. It may wrap where it is masked */
  GSCHED_SCALAR_I32,
  GSCHED_SCALAR_U32,
  GSCHED_SCALAR_I64,
  GSCHED_SCALAR_U64,
  GSCHED_SCALAR_F32,
  GSCHED_SCALAR_F64,
} GschedScalar;

typedef enum
{
  /* An opcode other than BITCAST. Its operands have one type, which a CAST changes. An INDEX takes only ADD, SUB, MUL
   * and CAST. A CAST to INDEX gives -1 for a number that the backend's indices cannot hold. */
  GSCHED_INSTRUCTION_COMPUTE,
  GSCHED_INSTRUCTION_LITERAL,   /* @number */
  GSCHED_INSTRUCTION_AFFINE,    /* the INDEX that the kernel's @affines[@affine] gives */
  GSCHED_INSTRUCTION_QUOTIENT,  /* an INDEX divided by @number, which is above 1. Of a negative one it is anything */
  GSCHED_INSTRUCTION_INSIDE,    /* whether an INDEX is from 0 up to, and not, @number */
  GSCHED_INSTRUCTION_LOAD,      /* an element of @argument at an INDEX. With a second operand, that is a mask: where it
                                   is false the result is 0, and no memory is read */
  GSCHED_INSTRUCTION_NARROW,    /* rounds an F32, or wraps an I32 or a U32, to what the narrow @dtype holds */
  GSCHED_INSTRUCTION_TO_BITS,   /* the bits of a @dtype as a U32 or a U64, with zeros above them */
  GSCHED_INSTRUCTION_FROM_BITS, /* the reverse */
  GSCHED_INSTRUCTION_COMBINED,  /* what the template has found; only in the result's formula, and in logits */
  GSCHED_INSTRUCTION_TOTAL,     /* an F32 combined over the inner axes by @opcode; only in the template of rows */
} GschedInstructionKind;

typedef struct
{
  GschedInstructionKind kind;
  GschedScalar type;                            /* of its result */
  guint32 operands[GSCHED_MAX_OPCODE_OPERANDS]; /* earlier instructions, and then GSCHED_NONE */
  GschedOpcode opcode;
  guint32 affine;
  guint32 argument;
  const GschedDtype *dtype;
  GschedNumber number; /* a float for a float, and otherwise an integer */
  gboolean varies;     /* a literal that differs between kernels that are otherwise alike */
} GschedInstruction;

typedef struct
{
  GSCHED_VECTOR (GschedInstruction) instructions; /* each is needed by one of the three below */
  guint32 value;
  guint32 address; /* only in the result's formula: the element of the last argument that gets @value */
  guint32 mask;    /* only in a scatter's, and may be GSCHED_NONE: where it is false, nothing is written */
} GschedFormula;

/* offset + Σ strides[axis] × the index along that axis */
typedef struct
{
  gint64 offset;
  gint64 strides[GSCHED_MAX_KERNEL_AXES];
} GschedAffine;

/* What an axis is for. A kernel's axes are in this order, and within a role the last one runs fastest. A role may have
 * no axis, and then has one index. */
typedef enum
{
  GSCHED_AXIS_OUTER,
  GSCHED_AXIS_ROW, /* these two only in a product, whose first operand has no column and whose second has no row */
  GSCHED_AXIS_COLUMN,
  GSCHED_AXIS_INNER,
  GSCHED_AXIS_FEATURE, /* only in an attention, and in a kernel with parts */
  GSCHED_N_AXIS_ROLES,
} GschedAxisRole;

typedef enum
{
  GSCHED_TEMPLATE_MAP,        /* stores the result for each outer index */
  GSCHED_TEMPLATE_SCATTER,    /* the same, but addresses may repeat, and @opcode combines it with what is there */
  GSCHED_TEMPLATE_REDUCE,     /* combines the operand over the inner axes by @opcode, and stores one result */
  GSCHED_TEMPLATE_PRODUCT,    /* as above */
  GSCHED_TEMPLATE_SCAN,       /* stores a result for each inner index too, of the operand combined up to there */
  GSCHED_TEMPLATE_SORT,       /* the same, of the I32 that is the inner index of the operand that sorts to there */
  GSCHED_TEMPLATE_HISTOGRAM,  /* the same, of the number of digits in that bin */
  GSCHED_TEMPLATE_DISTRIBUTE, /* the same, of the element that its digit brings there */
  GSCHED_TEMPLATE_ROWS,       /* a map over the inner axes too, whose formula has totals */
  GSCHED_TEMPLATE_ATTENTION,  /* as above */
} GschedTemplate;

/* Consecutive elements that a kernel binds. Addresses count from the first. */
typedef struct
{
  const GschedDtype *dtype;
  gint64 count;
} GschedKernelArgument;

/* The operands of an attention. */
enum
{
  GSCHED_OPERAND_LOGITS,
  GSCHED_OPERAND_VALUES,
  GSCHED_OPERAND_QUERIES,
  GSCHED_OPERAND_KEYS,
  GSCHED_MAX_TEMPLATE_OPERANDS,
};

/* Those of a distribution. */
enum
{
  GSCHED_OPERAND_ELEMENTS,
  GSCHED_OPERAND_DIGITS,
  GSCHED_OPERAND_ENDS,
};

/* In the template of rows, the most inner indices and the most totals. */
#define GSCHED_MAX_ROW_LENGTH 4096
#define GSCHED_MAX_TOTALS 8

typedef struct
{
  GschedTemplate template;
  GschedOpcode opcode;    /* ADD, MUL, MIN or MAX; REPLACE for a scatter or a template that only moves */
  gboolean is_descending; /* of a sort */
  gboolean reduces_rows;  /* in the template of rows, the result and its address are the same along the inner axes */
  gboolean zeroes_nan;    /* in an attention, a query whose weights would be NaN gives 0 */
  gint64 part_length;     /* or 0 if its rows are whole */
  GschedScalar combined;  /* the type in which it combines */
  const GschedDtype *operand_dtype; /* which holds exactly all that it multiplies or combines; may be NULL */

  guint n_axes;
  gint64 lengths[GSCHED_MAX_KERNEL_AXES];
  guint first_axes[GSCHED_N_AXIS_ROLES + 1]; /* by role, and then @n_axes */
  GSCHED_VECTOR (GschedAffine) affines;

  /* It reads all but the last, and writes that. One that it reads may be the same memory as the last, and then each
   * element is read only by the result's formula that writes it. */
  GSCHED_VECTOR (GschedKernelArgument) arguments;
  gboolean is_in_place;
  gboolean writes_all; /* of the last argument */
  gint64 max_index;    /* no INDEX that counts, and no number of indices of a role or of results, is larger */

  guint n_operands;
  GschedFormula operands[GSCHED_MAX_TEMPLATE_OPERANDS];
  GschedFormula result;

  /* If this is not 0, that operand of a product is a constant in panels, as cpu/gsched-cpu-packing.h describes. Its
   * formula says the same, so a backend may ignore these. */
  gint64 panel_width;
  guint panel_operand;
} GschedKernelIr;

GschedKernelIr *gsched_kernel_ir_new (void);
GschedKernelIr *gsched_kernel_ir_ref (GschedKernelIr *kernel);
void gsched_kernel_ir_unref (GschedKernelIr *kernel);

/* The product of the lengths of the axes with that role. */
gint64 gsched_kernel_ir_count (const GschedKernelIr *kernel, GschedAxisRole role);
/* As many bytes as a plain copy would move in its time. */
guint64 gsched_kernel_ir_estimate_work (const GschedKernelIr *kernel);
/* Whether it only copies consecutive elements of its first argument to its last. If so, it tells where they start. */
gboolean gsched_kernel_ir_is_copy (const GschedKernelIr *kernel, gint64 *source_first, gint64 *target_first);
/* Adds all that decides its results. That holds within one process. */
void gsched_kernel_ir_add_to_checksum (const GschedKernelIr *kernel, GChecksum *checksum);

GschedScalar gsched_scalar_for_dtype (const GschedDtype *dtype);
const char *gsched_scalar_get_name (GschedScalar type);

static inline gboolean
gsched_scalar_is_float (GschedScalar type)
{
  return type == GSCHED_SCALAR_F32 || type == GSCHED_SCALAR_F64;
}

/* gsched-kernel-ir-print.c */
void gsched_kernel_ir_print (const GschedKernelIr *kernel, GString *text);
/* gsched-kernel-ir-validate.c: checks all that this header says. A failure is a fault of gsched. */
gboolean gsched_kernel_ir_validate (const GschedKernelIr *kernel, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GschedKernelIr, gsched_kernel_ir_unref)
