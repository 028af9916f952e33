/* Prints a product. Each path has a file in shaders/ that follows product.glsl.
 *
 * What changes a path's loops, its shared memory or the width of its loads is in the text. All else is a parameter,
 * so that a network needs few shaders.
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
  GschedAxisRole across;  /* the side along which results lie closer together */
  GschedProductSize size; /* with that side as its columns */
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

/* A tile has @height × @width results, the latter along the side that goes @across. */
static void
print_common (const Product *product, GschedAxisRole across, guint height, guint width, gboolean is_window)
{
  GschedGlslPrinter *printer = product->printer;
  gint64 n_down = gsched_kernel_ir_count (product->ir, get_other_side (across));
  gint64 n_across = gsched_kernel_ir_count (product->ir, across);

  gsched_glsl_define (printer, "IS_TRANSPOSED", across == GSCHED_AXIS_ROW);
  gsched_glsl_define_divisor (printer, "TILES_DOWN", (gint64) gsched_divide_up (n_down, height));
  gsched_glsl_define_divisor (printer, "TILES_ACROSS", (gint64) gsched_divide_up (n_across, width));
  for (GschedAxisRole role = 0; role <= GSCHED_AXIS_INNER; role++)
    gsched_glsl_print_role (printer, role, is_window && role == GSCHED_AXIS_INNER);
  gsched_glsl_print_formulas (printer);
  gsched_glsl_include (printer->text, "product");
}

/* Tiles */

/* How a tile reads one operand. */
typedef struct
{
  GschedAxisRole role;
  const char *name; /* "down" or "across" */
  guint n_lines;
  gboolean is_wide;
  gboolean along_inner; /* memory runs that way; so does a run, if it is wide */
  gboolean is_spread;   /* see product-shared.glsl */
} Side;

/* The elements in 16 bytes of shared memory. */
static guint
get_run_length (GschedProductPath path)
{
  return path == GSCHED_PRODUCT_MATRICES ? 8 : 4;
}

static Side
find_side (const Product *product, GschedAxisRole role, GschedProductPath path)
{
  const GschedFormula *operand = get_operand (product, role);
  GschedGlslRun inner_run = { .role = GSCHED_AXIS_INNER, .length = get_run_length (path) };
  GschedGlslRun own_run = { .role = role, .length = inner_run.length };
  gboolean may_be_wide = product->size.sum_bytes == sizeof (float);

  if (may_be_wide && gsched_glsl_run_loads_wide (product->ir, operand, inner_run))
    return (Side){ .role = role, .is_wide = TRUE, .along_inner = TRUE };
  if (may_be_wide && gsched_glsl_run_loads_wide (product->ir, operand, own_run))
    return (Side){ .role = role, .is_wide = TRUE };
  return (Side){
    .role = role,
    .along_inner = runs_along_inner (product->ir, operand, role),
    .is_spread = path == GSCHED_PRODUCT_TILED,
  };
}

static void
define_side (GschedGlslPrinter *printer, const Side *side)
{
  g_autofree char *name = g_ascii_strup (side->name, -1);

  gsched_glsl_print (printer, "#define %s_LINES %u\n", name, side->n_lines);
  gsched_glsl_print (printer, "#define %s_ALONG_INNER bool (%d)\n", name, side->is_wide && side->along_inner);
  gsched_glsl_print (printer, "#define %s_IS_SPREAD bool (%d)\n", name, side->is_spread);
}

static void
print_fetching (const Product *product, const Side *side)
{
  GschedGlslPrinter *printer = product->printer;
  g_autofree char *name = g_ascii_strup (side->name, -1);
  guint operand = side->role == GSCHED_AXIS_COLUMN;
  GschedGlslRun run = { .role = side->along_inner ? GSCHED_AXIS_INNER : side->role,
                        .length = get_run_length (product->tiling.path) };

  gsched_glsl_print (printer, "\n#define OWN(name) %s_##name\n#define ITS(name) %s_##name\n", side->name, name);
  gsched_glsl_print (printer, "#define SIDE_NAME %s\n#define N_LINES N_%s\n", side->name, name);
  gsched_glsl_define (printer, "IS_WIDE", side->is_wide);
  if (!side->is_wide)
    {
      gsched_glsl_define_param (printer, "NEIGHBOURS_ALONG_INNER", side->along_inner);
    }
  else if (product->tiling.path == GSCHED_PRODUCT_MATRICES)
    {
      gsched_glsl_print (printer, "#define WIDE_OPERAND operand%u_halves\n", operand);
      gsched_glsl_print_operand_halves (printer, operand, run.role);
    }
  else
    {
      gsched_glsl_print (printer, "#define WIDE_OPERAND operand%u_run\n", operand);
      gsched_glsl_print_operand_run (printer, operand, run);
    }
  gsched_glsl_include (printer->text, "product-fetch");
}

/* Results that are stored at once. They fill 16 bytes, unless the operands' runs are shorter. */
static GschedGlslRun
choose_result_run (const Product *product, Side *across)
{
  guint element_bytes = gsched_dtype_size (gsched_vector_last (&product->ir->arguments)->dtype);
  GschedGlslRun run = { .role = across->role, .length = element_bytes < 4 ? get_run_length (product->tiling.path) : 4 };
  /* Its loads would lose more than its stores could gain. */
  gboolean stays_spread = across->is_spread && !across->along_inner;

  if (stays_spread || !gsched_glsl_run_stores_wide (product->ir, run))
    run.length = 1;
  across->is_spread &= run.length == 1;
  return run;
}

/* Shared memory gives a vector in one instruction. */
static const char *
name_pack (const Product *product)
{
  GschedScalar type = product->ir->combined;

  if (product->tiling.path == GSCHED_PRODUCT_MATRICES || type == GSCHED_SCALAR_U32)
    return "uvec4";
  if (type == GSCHED_SCALAR_F32)
    return "vec4";
  if (type == GSCHED_SCALAR_I32)
    return "ivec4";
  return "OPERAND[4]";
}

static void
define_tiling (const Product *product)
{
  GschedGlslPrinter *printer = product->printer;
  const GschedProductTiling *tiling = &product->tiling;

  printer->workgroup = tiling->workgroup;
  printer->needs.matrices = tiling->path == GSCHED_PRODUCT_MATRICES;
  gsched_glsl_define (printer, "BLOCK_DOWN", tiling->block_rows);
  gsched_glsl_define (printer, "BLOCK_ACROSS", tiling->block_columns);
  gsched_glsl_define (printer, "STEP", tiling->step);
  gsched_glsl_define (printer, "UNROLLS_STEP", printer->target->has_gpu);
  gsched_glsl_define (printer, "N_SLICES", tiling->n_slices);
  gsched_glsl_define (printer, "N_BUFFERS", tiling->n_buffers);
  gsched_glsl_define (printer, "GAP", tiling->has_gaps);
  gsched_glsl_define (printer, "RUN", get_run_length (tiling->path));
  gsched_glsl_print (printer, "#define PACK %s\n", name_pack (product));
}

static guint64
print_tiled (const Product *product)
{
  GschedGlslPrinter *printer = product->printer;
  const GschedProductTiling *tiling = &product->tiling;
  Side down = find_side (product, get_other_side (product->across), tiling->path);
  Side across = find_side (product, product->across, tiling->path);
  GschedGlslRun result_run = choose_result_run (product, &across);

  down.name = "down";
  down.n_lines = tiling->rows;
  across.name = "across";
  across.n_lines = tiling->columns;
  define_tiling (product);
  define_side (printer, &down);
  define_side (printer, &across);
  gsched_glsl_define (printer, "RESULT_RUN", result_run.length);

  print_common (product, across.role, tiling->rows, tiling->columns, FALSE);
  gsched_glsl_print_result_run (printer, result_run);
  gsched_glsl_include (printer->text, "product-shared");
  print_fetching (product, &down);
  print_fetching (product, &across);
  gsched_glsl_include (printer->text, tiling->path == GSCHED_PRODUCT_MATRICES ? "product-matrices" : "product-tiled");
  gsched_glsl_include (printer->text, "product-steps");
  return tiling->n_tiles;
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
  gint64 workgroup = product->printer->workgroup;
  gint64 n_strips = product->tiling.n_tiles;
  gint64 depth = product->size.depth;
  gint64 wanted = are_neighbours ? COALESCED_LANES : 1;
  gint64 fewest = (gint64) gsched_divide_up (depth, MAX_TERMS_OF_A_LANE);
  guint n_lanes = 1;

  if (product->printer->target->has_gpu)
    wanted = MAX (wanted, WANTED_INVOCATIONS / n_strips);
  if (!are_neighbours)
    wanted = MIN (wanted, MAX (COALESCED_LANES, workgroup / n_strips));
  wanted = MIN (wanted, (gint64) gsched_divide_up (depth, count_terms_at_once (product)));
  wanted = MAX (wanted, fewest);

  while (n_lanes < wanted && n_lanes < workgroup)
    n_lanes *= 2;
  return gsched_glsl_choose_near (product->printer, n_lanes, fewest, MIN (depth, workgroup));
}

/* Returns the number of lanes. The operand that goes @across is the larger, so its loads decide their order. */
static guint
define_lanes (const Product *product, GschedAxisRole across)
{
  GschedGlslPrinter *printer = product->printer;
  GschedAxisRole next_strip = gsched_kernel_ir_count (product->ir, across) > 1 ? across : GSCHED_AXIS_OUTER;
  gboolean are_neighbours = runs_along_inner (product->ir, get_operand (product, across), next_strip);
  guint n_lanes = count_lanes (product, are_neighbours);
  guint distance = are_neighbours ? 1 : printer->workgroup / n_lanes;

  gsched_glsl_define (printer, "TERMS_AT_ONCE", count_terms_at_once (product));
  gsched_glsl_define_param (printer, "LANE_BITS", g_bit_nth_lsf (n_lanes, -1));
  gsched_glsl_define_param (printer, "LANE_SHIFT", g_bit_nth_lsf (distance, -1));
  return n_lanes;
}

static guint64
print_thin (const Product *product)
{
  GschedGlslPrinter *printer = product->printer;
  gboolean has_more_rows =
      gsched_kernel_ir_count (product->ir, GSCHED_AXIS_ROW) > gsched_kernel_ir_count (product->ir, GSCHED_AXIS_COLUMN);
  GschedAxisRole across = has_more_rows ? GSCHED_AXIS_ROW : GSCHED_AXIS_COLUMN;
  guint n_inner_axes = product->ir->n_axes - product->ir->first_axes[GSCHED_AXIS_INNER];
  /* Only several axes take divisions, which unrolling saves. */
  gboolean is_window = n_inner_axes > 1 && product->size.depth <= MAX_WINDOW;
  guint n_lanes = 1;

  gsched_glsl_define (printer, "SIDE", product->tiling.side);
  gsched_glsl_define (printer, "IS_WINDOW", is_window);
  gsched_glsl_define_param (printer, "N_TILES", product->tiling.n_tiles);
  if (!is_window)
    n_lanes = define_lanes (product, across);
  print_common (product, across, product->tiling.side, 1, is_window);
  gsched_glsl_include (printer->text, "product-thin");
  return gsched_divide_up (product->tiling.n_tiles, printer->workgroup / n_lanes);
}

/* The choice of path */

static Product
describe_product (GschedGlslPrinter *printer)
{
  const GschedKernelIr *ir = printer->ir;
  gboolean is_wide =
      ir->combined == GSCHED_SCALAR_F64 || ir->combined == GSCHED_SCALAR_I64 || ir->combined == GSCHED_SCALAR_U64;
  gboolean stores_along_rows = rate_stores (ir, GSCHED_AXIS_ROW) < rate_stores (ir, GSCHED_AXIS_COLUMN);
  Product product = { .printer = printer,
                      .ir = ir,
                      .across = stores_along_rows ? GSCHED_AXIS_ROW : GSCHED_AXIS_COLUMN };

  product.size = (GschedProductSize){
    .n_matrices = gsched_kernel_ir_count (ir, GSCHED_AXIS_OUTER),
    .n_rows = gsched_kernel_ir_count (ir, get_other_side (product.across)),
    .n_columns = gsched_kernel_ir_count (ir, product.across),
    .depth = gsched_kernel_ir_count (ir, GSCHED_AXIS_INNER),
    .sum_bytes = is_wide ? sizeof (double) : sizeof (float),
    .multiplies_f16 = ir->operand_dtype == GSCHED_F16,
  };
  for (GschedAxisRole role = GSCHED_AXIS_ROW; product.size.multiplies_f16 && role <= GSCHED_AXIS_COLUMN; role++)
    product.size.has_narrow_loads |= !find_side (&product, role, GSCHED_PRODUCT_MATRICES).is_wide;
  return product;
}

guint64
gsched_glsl_print_product (GschedGlslPrinter *printer)
{
  Product product = describe_product (printer);
  GschedProductTiling tilings[GSCHED_MAX_PRODUCT_TILINGS];
  guint n_tilings = gsched_product_list_tilings (&product.size, printer->target, tilings);

  product.tiling = tilings[0];
  if (product.tiling.path == GSCHED_PRODUCT_THIN)
    return print_thin (&product);

  product.tiling = tilings[gsched_glsl_choose (printer, n_tilings)];
  return print_tiled (&product);
}
