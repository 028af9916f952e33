/* Prints a product. Each path has a function here, and a file in shaders/ that follows product.glsl.
 *
 * What changes a path's loops or its shared memory is in the text. All else is a parameter, also which way the operands
 * run in memory, so that a network needs few shaders.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include <math.h>

#include "base/gsched-arithmetic.h"
#include "codegen/glsl/gsched-glsl-printer.h"
#include "codegen/gsched-product-tiling.h"

/* Memory is read in pieces of this size, or more. */
#define SECTOR_BYTES 32
/* As many neighbours as fetch one line of a tile. */
#define N_SAMPLED_INDICES 16

/* A depthwise window of 7 × 7 is still unrolled. */
#define MAX_WINDOW 49
/* About half of what an H100 holds at once. */
#define WANTED_INVOCATIONS (1 << 17)
/* This bounds a sum's rounding error, and keeps lavapipe's loops short. */
#define MAX_TERMS_OF_A_LANE 1024
/* So many lanes read whole cache lines along the inner axes. With more, those across them read less than a sector. */
#define COALESCED_LANES 32

typedef struct
{
  GschedGlslPrinter *printer;
  const GschedKernelIr *ir;
  GschedProductSize size;
  GschedProductTiling tiling;
} Product;

/* Which way memory runs */

static gint64
find_share (const GschedKernelIr *ir, const GschedAffine *affine, GschedAxisRole role, gint64 index)
{
  guint64 share = 0;

  for (guint axis = ir->first_axes[role + 1]; axis-- > ir->first_axes[role]; index /= ir->lengths[axis])
    share += (guint64) affine->strides[axis] * (guint64) (index % ir->lengths[axis]);
  return (gint64) share;
}

/* The fraction of the steps along a role's first indices that take an address to another sector. */
static double
rate_jumps (
    const GschedKernelIr *ir, const GschedFormula *formula, guint32 address, guint32 argument, GschedAxisRole role)
{
  const GschedInstruction *instruction = &formula->instructions.data[address];
  gint64 n_steps = MIN (gsched_kernel_ir_count (ir, role), N_SAMPLED_INDICES) - 1;
  gint64 per_sector = SECTOR_BYTES / gsched_dtype_size (ir->arguments.data[argument].dtype);
  guint n_jumps = 0;

  /* No step is worse than any. */
  if (n_steps == 0)
    return INFINITY;

  /* Of an address that depends on data, only the affine part is known. */
  if (instruction->kind == GSCHED_INSTRUCTION_COMPUTE && instruction->opcode == GSCHED_OPCODE_ADD)
    instruction = &formula->instructions.data[instruction->operands[1]];
  if (instruction->kind != GSCHED_INSTRUCTION_AFFINE)
    return 0;

  for (gint64 step = 0; step < n_steps; step++)
    {
      const GschedAffine *affine = &ir->affines.data[instruction->affine];

      n_jumps +=
          find_share (ir, affine, role, step) / per_sector != find_share (ir, affine, role, step + 1) / per_sector;
    }
  return n_jumps / (double) n_steps;
}

/* Whether an operand's loads are closer together along the inner axes than along those of @other. */
static gboolean
runs_along_inner (const GschedKernelIr *ir, const GschedFormula *operand, GschedAxisRole other)
{
  double inner_jumps = 0;
  double other_jumps = 0;

  GSCHED_EACH (load, &operand->instructions)
    if (load->kind == GSCHED_INSTRUCTION_LOAD)
      {
        inner_jumps += rate_jumps (ir, operand, load->operands[0], load->argument, GSCHED_AXIS_INNER);
        other_jumps += rate_jumps (ir, operand, load->operands[0], load->argument, other);
      }
  return inner_jumps < other_jumps;
}

static double
rate_stores (const GschedKernelIr *ir, GschedAxisRole role)
{
  return rate_jumps (ir, &ir->result, ir->result.address, ir->arguments.len - 1, role);
}

/* What all paths print */

static GschedAxisRole
get_other_side (GschedAxisRole side)
{
  return side == GSCHED_AXIS_ROW ? GSCHED_AXIS_COLUMN : GSCHED_AXIS_ROW;
}

static const GschedFormula *
get_operand (const Product *product, GschedAxisRole side)
{
  return &product->ir->operands[side == GSCHED_AXIS_COLUMN];
}

/* A tile has @width results along the side that goes @across. */
static void
print_common (const Product *product, GschedAxisRole across, guint width, gboolean is_window)
{
  GschedGlslPrinter *printer = product->printer;
  gint64 n_down = gsched_kernel_ir_count (product->ir, get_other_side (across));
  gint64 n_across = gsched_kernel_ir_count (product->ir, across);

  gsched_glsl_define (printer, "SIDE", product->tiling.side);
  gsched_glsl_define (printer, "IS_TRANSPOSED", across == GSCHED_AXIS_ROW);
  gsched_glsl_define_divisor (printer, "TILES_DOWN", (gint64) gsched_divide_up (n_down, product->tiling.side));
  gsched_glsl_define_divisor (printer, "TILES_ACROSS", (gint64) gsched_divide_up (n_across, width));
  for (GschedAxisRole role = 0; role < GSCHED_N_AXIS_ROLES; role++)
    gsched_glsl_print_role (printer, role, is_window && role == GSCHED_AXIS_INNER);
  gsched_glsl_print_formulas (printer);
  gsched_glsl_include (printer->text, "product");
}

/* Squares */

/* Shared memory gives a vector in one instruction. */
static const char *
name_quad (GschedScalar type)
{
  if (type == GSCHED_SCALAR_F32)
    return "vec4";
  if (type == GSCHED_SCALAR_I32)
    return "ivec4";
  if (type == GSCHED_SCALAR_U32)
    return "uvec4";
  return "OPERAND[4]";
}

/* One buffer without gaps takes at most the 16 KiB that every GPU has. */
static void
lay_out_shared_memory (const Product *product)
{
  guint64 available = product->printer->target->limits.max_shared_bytes;
  guint64 bytes_with_gaps = (guint64) 2 * GSCHED_TILE_STEP * (product->tiling.side + 4) * product->size.sum_bytes;

  gsched_glsl_define (product->printer, "GAP", bytes_with_gaps <= available);
  gsched_glsl_define (product->printer, "N_BUFFERS", 2 * bytes_with_gaps <= available ? 2 : 1);
}

static guint64
print_tiled (const Product *product)
{
  GschedGlslPrinter *printer = product->printer;
  const GschedKernelIr *ir = product->ir;
  gboolean stores_along_rows = rate_stores (ir, GSCHED_AXIS_ROW) < rate_stores (ir, GSCHED_AXIS_COLUMN);
  GschedAxisRole across = stores_along_rows ? GSCHED_AXIS_ROW : GSCHED_AXIS_COLUMN;
  GschedAxisRole down = get_other_side (across);

  /* lavapipe takes long to compile an unrolled step. */
  gsched_glsl_define (printer, "UNROLLS_STEP", printer->target->has_gpu);
  lay_out_shared_memory (product);
  gsched_glsl_print (printer, "#define QUAD %s\n", name_quad (ir->combined));
  gsched_glsl_define_param (printer, "DOWN_RUNS_ALONG_INNER", runs_along_inner (ir, get_operand (product, down), down));
  gsched_glsl_define_param (printer, "ACROSS_RUNS_ALONG_INNER",
                            runs_along_inner (ir, get_operand (product, across), across));
  print_common (product, across, product->tiling.side, FALSE);
  gsched_glsl_include (printer->text, "product-tiled");
  return product->tiling.n_tiles;
}

/* Strips */

/* Enough loads in flight to hide most of their latency, in few registers. */
static guint
count_terms_at_once (const Product *product)
{
  return product->tiling.side == 1 ? 8 : 4;
}

static guint
count_lanes (const Product *product, gboolean are_neighbours)
{
  gint64 n_strips = product->tiling.n_tiles;
  gint64 depth = product->size.depth;
  gint64 wanted = are_neighbours ? COALESCED_LANES : 1;
  guint n_lanes = 1;

  if (product->printer->target->has_gpu)
    wanted = MAX (wanted, WANTED_INVOCATIONS / n_strips);
  if (!are_neighbours)
    wanted = MIN (wanted, MAX (COALESCED_LANES, GSCHED_GLSL_WORKGROUP / n_strips));
  wanted = MIN (wanted, (gint64) gsched_divide_up (depth, count_terms_at_once (product)));
  wanted = MAX (wanted, (gint64) gsched_divide_up (depth, MAX_TERMS_OF_A_LANE));

  while (n_lanes < wanted && n_lanes < GSCHED_GLSL_WORKGROUP)
    n_lanes *= 2;
  return n_lanes;
}

/* Returns the number of lanes. The operand that goes @across is the larger, so its loads decide their order. */
static guint
define_lanes (const Product *product, GschedAxisRole across)
{
  GschedGlslPrinter *printer = product->printer;
  GschedAxisRole next_strip = gsched_kernel_ir_count (product->ir, across) > 1 ? across : GSCHED_AXIS_OUTER;
  gboolean are_neighbours = runs_along_inner (product->ir, get_operand (product, across), next_strip);
  guint n_lanes = count_lanes (product, are_neighbours);
  guint distance = are_neighbours ? 1 : GSCHED_GLSL_WORKGROUP / n_lanes;

  gsched_glsl_define (printer, "TERMS_AT_ONCE", count_terms_at_once (product));
  gsched_glsl_define_param (printer, "LANE_BITS", g_bit_nth_lsf (n_lanes, -1));
  gsched_glsl_define_param (printer, "LANE_SHIFT", g_bit_nth_lsf (distance, -1));
  return n_lanes;
}

static guint64
print_thin (const Product *product)
{
  GschedGlslPrinter *printer = product->printer;
  GschedAxisRole across = product->size.n_rows > product->size.n_columns ? GSCHED_AXIS_ROW : GSCHED_AXIS_COLUMN;
  guint n_inner_axes = product->ir->n_axes - product->ir->first_axes[GSCHED_AXIS_INNER];
  /* Only several axes take divisions, which unrolling saves. */
  gboolean is_window = n_inner_axes > 1 && product->size.depth <= MAX_WINDOW;
  guint n_lanes = 1;

  gsched_glsl_define (printer, "IS_WINDOW", is_window);
  gsched_glsl_define_param (printer, "N_TILES", product->tiling.n_tiles);
  if (!is_window)
    n_lanes = define_lanes (product, across);
  print_common (product, across, 1, is_window);
  gsched_glsl_include (printer->text, "product-thin");
  return gsched_divide_up (product->tiling.n_tiles, GSCHED_GLSL_WORKGROUP / n_lanes);
}

guint64
gsched_glsl_print_product (GschedGlslPrinter *printer)
{
  static guint64 (*const paths[]) (const Product *) = {
    [GSCHED_PRODUCT_TILED] = print_tiled,
    [GSCHED_PRODUCT_THIN] = print_thin,
  };
  const GschedKernelIr *ir = printer->ir;
  gboolean is_wide =
      ir->combined == GSCHED_SCALAR_F64 || ir->combined == GSCHED_SCALAR_I64 || ir->combined == GSCHED_SCALAR_U64;
  Product product = {
    .printer = printer,
    .ir = ir,
    .size = {
      .n_matrices = gsched_kernel_ir_count (ir, GSCHED_AXIS_OUTER),
      .n_rows = gsched_kernel_ir_count (ir, GSCHED_AXIS_ROW),
      .n_columns = gsched_kernel_ir_count (ir, GSCHED_AXIS_COLUMN),
      .depth = gsched_kernel_ir_count (ir, GSCHED_AXIS_INNER),
      .sum_bytes = is_wide ? sizeof (double) : sizeof (float),
    },
  };

  product.tiling = gsched_product_choose_tiling (&product.size);
  return paths[product.tiling.path](&product);
}
