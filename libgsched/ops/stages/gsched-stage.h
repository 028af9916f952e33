/* What the standard operators are made of, and what fusion works on. Each stage becomes one kernel.
 *
 * A stage computes its result's elements one by one, by their flat index. An optional head gives each a
 * first value from many inputs, as a product or a pooling does. A formula then combines that with elements
 * of other arrays. So any chain of elementwise work is one formula, and can follow any head.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-dtype.h"
#include "graph/gsched-tensor-def.h"
#include "kernel/gsched-kernel-def.h"

/* Where the element of each flat index lies in an array. Strides count elements, and may be 0 or negative. */
typedef struct
{
  gint64 offset;
  gint64 rank;
  gint64 dims[GSCHED_MAX_RANK];
  gint64 strides[GSCHED_MAX_RANK];
} GschedWalk;

/* Each of these leaves the walk in its simplest form, so that equal walks have equal bytes. */
GschedWalk gsched_walk_new (gint64 offset, guint rank, const gint64 *dims, const gint64 *strides);
GschedWalk gsched_walk_flat (gint64 count);
/* Through an array of shape @from, as if it were broadcast to @to. */
GschedWalk gsched_walk_broadcast (guint from_rank, const gint64 *from, guint to_rank, const gint64 *to);
gboolean gsched_walk_is_flat (const GschedWalk *walk);
gint64 gsched_walk_locate (const GschedWalk *walk, gint64 index);
/* The lowest element that it reaches, and the one past the highest. */
void gsched_walk_get_bounds (const GschedWalk *walk, gint64 *first, gint64 *past);
/* The strides of an array in row-major order. Returns its number of elements. */
gint64 gsched_find_strides (guint rank, const gint64 *shape, gint64 *strides);

typedef struct _GschedStage GschedStage;

/* The tensor that a port of a nested graph stands for. */
static inline GschedTensorDef *
gsched_tensor_skip_ports (GschedTensorDef *tensor)
{
  while (tensor->is_port)
    tensor = tensor->base;
  return tensor;
}

/* Elements with no shape. A reshaped tensor has the store of the original. */
typedef struct
{
  const GschedDtype *dtype;
  gint64 count;
  const char *name;
  GBytes *constant;            /* NULL unless the elements are known */
  GschedTensorDef *source;     /* the graph's own tensor that it is; NULL for one that only stages write, once */
  gboolean is_kept;            /* a node other than an operator reads it */
  const GschedIndices *writes; /* of a source: the ascending positions of the arguments that write its root */

  /* For fusion. */
  GschedStage *writer; /* the last */
  guint32 n_writers;
  guint32 n_readers;

  GschedTensorDef *tensor; /* in the expanded graph */
} GschedStore;

typedef struct
{
  GschedStore *store; /* only until the stage has become a kernel */
  const GschedDtype *dtype;
  GschedWalk walk;
} GschedPath;

/* X (name, for floats, for integers), as expressions of a and b that are both C and GLSL. */
/* clang-format off */
#define GSCHED_FOR_EACH_ARITHMETIC(X) \
  X (ADD, a + b, wrap_add (a, b)) \
  X (SUB, a - b, wrap_add (a, wrap_mul (b, -1))) \
  X (MUL, a * b, wrap_mul (a, b)) \
  X (DIV, a / b, b == 0 ? 0 : b == -1 ? wrap_mul (a, -1) : a / b) \
  X (MIN, a < b || isnan (a) ? a : b, a < b ? a : b) \
  X (MAX, a > b || isnan (a) ? a : b, a > b ? a : b) \
  X (PRELU, a < 0.0F ? a * b : a, a < 0 ? wrap_mul (a, b) : a) \
  X (NEG, -a, wrap_mul (a, -1)) \
  X (ABS, fabsf (a), a < 0 ? wrap_mul (a, -1) : a) \
  X (POW, powf (a, b), 0) \
  X (EXP, expf (a), 0) \
  X (LOG, logf (a), 0) \
  X (SQRT, sqrtf (a), 0) \
  X (TANH, tanhf (a), 0) \
  X (ERF, erff (a), 0) \
  X (SIGMOID, 1.0F / (1.0F + expf (-a)), 0) \
  X (LOW_BYTE, 0.0F, a & 255)
/* clang-format on */

typedef enum
{
  GSCHED_CODE_HEAD,
  GSCHED_CODE_LOAD, /* @bits is the index of an operand */
  GSCHED_CODE_LITERAL,
  GSCHED_CODE_TO_FLOAT,
  GSCHED_CODE_TO_INT, /* towards zero, saturating, and 0 for NaN */
#define GSCHED_ARITHMETIC_CODE(name, floats, integers) GSCHED_CODE_##name,
  GSCHED_FOR_EACH_ARITHMETIC (GSCHED_ARITHMETIC_CODE)
#undef GSCHED_ARITHMETIC_CODE
} GschedOpcode;

/* It gives a float, or a 32-bit integer that also stands for a u8. @a and @b are earlier instructions, or GSCHED_NONE.
 */
typedef struct
{
  GschedOpcode code;
  gboolean is_float;
  guint32 a;
  guint32 b;
  guint32 bits;
} GschedInstruction;

typedef enum
{
  GSCHED_HEAD_NONE,
  GSCHED_HEAD_SAMPLE,
  GSCHED_HEAD_REDUCE,
  GSCHED_HEAD_POOL,
  GSCHED_HEAD_PRODUCT
} GschedHeadKind;

/* An array seen as [outer, length, inner], whose result is [outer, count, inner].
 *
 * SAMPLE takes the data, @count × @taps indices along the axis, and for more than one tap their weights. A negative
 * index counts from the end, and one that is out of range gives the bits of @fill. REDUCE takes the data, and gives the
 * sum or the maximum of each @taps elements along the axis. */
typedef struct
{
  gint64 outer;
  gint64 length;
  gint64 inner;
  gint64 count;
  gint64 taps;
  gint64 fill;
} GschedAxis;

#define GSCHED_WINDOW_RANK 3

/* Unused axes come first, and have length 1. */
typedef struct
{
  gint64 input[GSCHED_WINDOW_RANK];
  gint64 output[GSCHED_WINDOW_RANK];
  gint64 kernel[GSCHED_WINDOW_RANK];
  gint64 stride[GSCHED_WINDOW_RANK];
  gint64 dilation[GSCHED_WINDOW_RANK];
  gint64 pad[GSCHED_WINDOW_RANK];
  gint64 pad_end[GSCHED_WINDOW_RANK];
} GschedWindow;

static inline gint64
gsched_volume (const gint64 lengths[GSCHED_WINDOW_RANK])
{
  return lengths[0] * lengths[1] * lengths[2];
}

/* @batches products of an m × k and a k × n matrix. The result is [splits, batches, m, n], where each split sums @depth
 * of k. */
typedef struct
{
  gint64 batches;
  gint64 m;
  gint64 n;
  gint64 k;
  gint64 splits;
  gint64 depth;
  gint64 a_strides[2]; /* along m and k */
  gint64 b_strides[2]; /* along k and n */
  GschedWalk a_batches;
  GschedWalk b_batches;
} GschedProduct;

typedef enum
{
  GSCHED_HEAD_TAKES_MAXIMUM = 1 << 0,
  GSCHED_HEAD_COUNTS_PADDING = 1 << 1, /* in an average */
  GSCHED_HEAD_CONVOLVES = 1 << 2,      /* the second matrix is the windows of an image: channels and taps by places */
  GSCHED_HEAD_TRANSPOSES = 1 << 3,     /* and the strides spread the input instead of the output */
} GschedHeadFlags;

/* It has no padding, so it can be hashed as bytes. */
typedef struct
{
  GschedHeadKind kind;
  GschedHeadFlags flags;
  GschedAxis axis;
  GschedWindow window;
  GschedProduct product;
} GschedHead;

#define GSCHED_MAX_HEAD_INPUTS 3

/* Its kernel's arguments are the inputs, the operands and the result. */
struct _GschedStage
{
  GschedHead head;
  guint32 n_inputs;
  GschedPath inputs[GSCHED_MAX_HEAD_INPUTS]; /* whole, whatever their walks */
  GSCHED_VECTOR (GschedPath) operands;
  GSCHED_VECTOR (GschedInstruction) formula;
  guint32 value; /* the instruction that gives the result */
  gint64 count;
  GschedPath result;

  guint32 position;                   /* of its last operator in the graph */
  guint32 block;                      /* the same for all stages that are directly in one loop or one branch */
  GSCHED_VECTOR (const char *) parts; /* the names of its operators */
  const char *device;
  gboolean is_solid; /* it is neither fused nor folded */
  guint n_workers;
};

void gsched_stage_free (GschedStage *stage);
/* These return the index of the instruction. */
guint32 gsched_stage_add (GschedStage *stage, GschedInstruction instruction);
/* An operand that is there already is not loaded again, and a constant of one element becomes a literal. */
guint32 gsched_stage_load (GschedStage *stage, GschedStore *store, const GschedWalk *walk);
/* Whether it only copies all of one store to all of another. Any dtype may do that. */
gboolean gsched_stage_is_copy (const GschedStage *stage);
/* Whether it reads memory of the root that it writes. */
gboolean gsched_stage_is_in_place (const GschedStage *stage);
/* As many bytes as a plain kernel would move in its time. */
guint64 gsched_stage_estimate_work (const GschedStage *stage);

/* Whether a formula takes the type: f32, i32 or u8. */
gboolean gsched_dtype_is_computable (const GschedDtype *dtype);

static inline gboolean
gsched_dtype_is_float (const GschedDtype *dtype)
{
  return dtype->kind == GSCHED_NUMBER_FLOAT;
}

/* What is known of the devices when the stages are made. */
typedef struct
{
  gboolean has_gpu;
  gboolean has_software_gpu;
  guint max_arguments;
  guint n_workers;
  gboolean fuses;
} GschedTarget;

/* Stages in the order of their positions, and the owner of their stores. */
typedef struct
{
  GschedTarget target;
  GPtrArray *stores;
  GPtrArray *stages; /* fusion leaves NULL for those that it removes */
} GschedRecipe;

GschedRecipe *gsched_recipe_new (const GschedTarget *target);
void gsched_recipe_free (GschedRecipe *recipe);
GschedStore *gsched_recipe_add_store (GschedRecipe *recipe, const GschedDtype *dtype, gint64 count);
GschedStage *gsched_recipe_add_stage (GschedRecipe *recipe, GschedStore *result, gint64 count);
/* Computes and removes those of the stages from @first on that need only constants. */
void gsched_recipe_fold (GschedRecipe *recipe, guint first);
/* Removes the stages whose results nothing reads, and fuses the rest. */
void gsched_recipe_fuse (GschedRecipe *recipe);

/* On the CPU a stage is this many units of work, which may be done in any order. */
gint64 gsched_stage_count_units (const GschedStage *stage);
void gsched_stage_run (const GschedStage *stage, gpointer const *args, gint64 first_unit, gint64 past_unit);

/* An empty argument has no address, and C adds nothing to NULL, not even 0. */
static inline gpointer
gsched_stage_arg (gconstpointer memory)
{
  static const guint64 nothing;

  return (gpointer) (memory != NULL ? memory : &nothing);
}

/* A stage's kernel, and the size and the specialization constants to run it with. */
typedef struct
{
  GschedKernelDef *kernel;
  gint64 size[2];
  GSCHED_VECTOR (gint64) constants; /* by id */
} GschedStageKernel;

/* Takes over a stage that is not empty. @shaders holds kernels by their GLSL; without it the kernel has no shader. */
gboolean gsched_stage_compile (GschedStage *stage, GHashTable *shaders, GschedStageKernel *compiled, GError **error);
void gsched_stage_kernel_clear (GschedStageKernel *compiled);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GschedRecipe, gsched_recipe_free)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GschedStageKernel, gsched_stage_kernel_clear)
