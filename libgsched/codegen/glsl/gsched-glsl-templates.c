/* Shares the work of maps, reductions and scans among invocations.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/glsl/gsched-glsl-printer.h"
#include "codegen/gsched-splitting.h"

/* Each invocation of plain elementwise work has this many loads in flight, which an H100 needs to reach its bandwidth.
 */
#define MAP_ITEMS 8
/* Below this many elements, more workgroups hide latency better than more items do. */
#define MIN_COUNT_FOR_ITEMS (1 << 18)
/* A long formula hides latency by itself, and its copies take long to compile. */
#define MAX_UNROLLED_LENGTH 640

/* The elements that an invocation of a reduction loads at once. */
#define ROW_ITEMS 4
/* A window of up to 5 × 5 or 3 × 3 × 3 is unrolled. */
#define MAX_WINDOW 27
/* The longest that short.glsl takes. */
#define MAX_SHORT_ROW 32
/* As many as an H100 runs at once. */
#define WANTED_INVOCATIONS (1 << 18)
/* With a few more than that, the last ones run on a nearly idle GPU. So invocations with more elements than this are
 * divided further, until there are this many times as many. */
#define BRIEF_LANE 16
#define WANTED_WAVES 4
/* This many neighbours read 128 bytes of f32 together, and a quarter of them still reads a whole sector. */
#define NEIGHBOURS 32
#define MIN_NEIGHBOURS 8
/* While most cores are idle, a lane that waits for memory more often than this costs more than sectors read in part. */
#define FEW_TURNS 4
/* A scan adds its chunks one after another, so this bounds its rounding error. */
#define MAX_ELEMENTS_PER_LANE 1024
/* lavapipe ends an invocation's loops after 65,535 iterations in all, and a remainder of f64 may take 263. */
#define MAX_LOOPING_ELEMENTS_PER_LANE 128

guint64
gsched_glsl_print_map (GschedGlslPrinter *printer)
{
  const GschedKernelIr *ir = printer->ir;
  gint64 count = gsched_kernel_ir_count (ir, GSCHED_AXIS_OUTER);
  guint length = gsched_glsl_estimate_length (&ir->result);
  guint items = MAP_ITEMS;
  gboolean has_items = count >= MIN_COUNT_FOR_ITEMS;

  while (items > 1 && items * length > MAX_UNROLLED_LENGTH)
    items /= 2;

  /* A software GPU has no latency to hide, and compiles slowly. */
  gsched_glsl_define (printer, "UNROLLED_ITEMS", printer->target->has_gpu ? items : 0);
  if (items > 1 && count > printer->workgroup && gsched_glsl_choose (printer, 2) == 1)
    has_items = !has_items;
  if (!has_items)
    items = 1;
  gsched_glsl_define_param (printer, "ITEMS", items);
  gsched_glsl_print_role (printer, GSCHED_AXIS_OUTER, FALSE);
  gsched_glsl_print_formulas (printer);
  gsched_glsl_include (printer->text, "map");
  return gsched_divide_up (count, (guint64) printer->workgroup * items);
}

/* Rows: the elements that have the same outer indices */

/* How far the fastest axis of a role moves the formula's addresses in all. */
static guint64
measure_steps (const GschedKernelIr *ir, const GschedFormula *formula, GschedAxisRole role)
{
  guint axis = ir->first_axes[role + 1] - 1;
  guint64 distance = 0;

  if (ir->first_axes[role] == ir->first_axes[role + 1])
    return G_MAXUINT64;

  /* A step past a cache line costs the same however long it is. */
  GSCHED_EACH (instruction, &formula->instructions)
    if (instruction->kind == GSCHED_INSTRUCTION_AFFINE)
      distance += MIN (ABS (ir->affines.data[instruction->affine].strides[axis]), NEIGHBOURS);
  return distance;
}

gboolean
gsched_glsl_runs_along (const GschedKernelIr *ir,
                        const GschedFormula *formula,
                        GschedAxisRole role,
                        GschedAxisRole other)
{
  return measure_steps (ir, formula, role) <= measure_steps (ir, formula, other);
}

/* Whether the formula has a function that may loop. */
static gboolean
may_loop (const GschedFormula *formula)
{
  GSCHED_EACH (instruction, &formula->instructions)
    if (instruction->kind == GSCHED_INSTRUCTION_COMPUTE &&
        instruction->opcode == (gsched_scalar_is_float (instruction->type) ? GSCHED_OPCODE_REM : GSCHED_OPCODE_POW))
      return TRUE;
  return FALSE;
}

typedef struct
{
  gint64 count;
  gint64 length;
  guint items; /* that an invocation loads at once */
} Rows;

static Rows
measure_rows (const GschedKernelIr *ir, guint items)
{
  return (Rows){
    .count = gsched_kernel_ir_count (ir, GSCHED_AXIS_OUTER),
    .length = gsched_kernel_ir_count (ir, GSCHED_AXIS_INNER),
    .items = items,
  };
}

static guint
count_lanes (GschedGlslPrinter *printer, Rows rows, gboolean lanes_are_neighbours)
{
  const GschedKernelIr *ir = printer->ir;
  const GschedTarget *target = printer->target;
  gboolean nears_loop_limit = target->has_software_gpu && (may_loop (&ir->operands[0]) || may_loop (&ir->result));
  gint64 most_per_lane = nears_loop_limit ? MAX_LOOPING_ELEMENTS_PER_LANE : MAX_ELEMENTS_PER_LANE;
  gint64 n_cores = gsched_target_count_cores (target);
  gint64 lanes = 1;

  for (; lanes < printer->workgroup && lanes * rows.items < rows.length; lanes *= 2)
    {
      gint64 rows_in_group = printer->workgroup / lanes;
      gboolean waits_long = rows.count / rows_in_group < n_cores / 2 && rows.length > lanes * rows.items * FEW_TURNS;
      gboolean may_take_from_rows =
          lanes_are_neighbours || waits_long || rows_in_group > MIN (rows.count, MIN_NEIGHBOURS);
      gboolean is_gpu_idle = rows.count * lanes < WANTED_INVOCATIONS && may_take_from_rows;
      gboolean are_reads_apart = lanes_are_neighbours && lanes < NEIGHBOURS;
      gboolean ends_unevenly = lanes_are_neighbours && rows.length > lanes * BRIEF_LANE &&
                               rows.count * lanes / WANTED_WAVES < WANTED_INVOCATIONS;

      if (!is_gpu_idle && !are_reads_apart && !ends_unevenly && rows.length <= lanes * most_per_lane)
        break;
    }
  return gsched_glsl_choose_near (printer, lanes, (gint64) gsched_divide_up (rows.length, most_per_lane),
                                  MIN (rows.length, printer->workgroup));
}

/* Several invocations, its lanes, share each row. Returns the number of workgroups. */
static guint64
print_rows (GschedGlslPrinter *printer, Rows rows, const char *template)
{
  const GschedKernelIr *ir = printer->ir;
  gboolean lanes_are_neighbours = gsched_glsl_runs_along (ir, &ir->operands[0], GSCHED_AXIS_INNER, GSCHED_AXIS_OUTER);
  guint lanes = count_lanes (printer, rows, lanes_are_neighbours);
  guint rows_in_group = printer->workgroup / lanes;

  if (printer->target->has_software_gpu && rows.length > GSCHED_MAX_GPU_DEPTH)
    gsched_glsl_refuse (printer, "Its loops are too long for a software GPU");

  gsched_glsl_define (printer, "ITEMS", rows.items);
  gsched_glsl_define_param (printer, "LANES", lanes);
  gsched_glsl_define_param (printer, "LANE_STEP", lanes_are_neighbours ? 1 : rows_in_group);
  gsched_glsl_print_role (printer, GSCHED_AXIS_OUTER, FALSE);
  gsched_glsl_print_role (printer, GSCHED_AXIS_INNER, FALSE);
  gsched_glsl_print_formulas (printer);
  gsched_glsl_include (printer->text, "lanes");
  gsched_glsl_include (printer->text, template);
  return gsched_divide_up (rows.count, rows_in_group);
}

/* Whether the formula reads padding, or reads where a table says. */
static gboolean
has_masked_load (const GschedFormula *formula)
{
  GSCHED_EACH (instruction, &formula->instructions)
    if (instruction->kind == GSCHED_INSTRUCTION_LOAD && instruction->operands[1] != GSCHED_NONE)
      return TRUE;
  return FALSE;
}

/* A window's lengths come from attributes. A plain row's is a size, which must not be in the text. */
static gboolean
is_short_window (const GschedKernelIr *ir)
{
  gint64 length = gsched_kernel_ir_count (ir, GSCHED_AXIS_INNER);

  if (length > MAX_WINDOW || length * gsched_glsl_estimate_length (&ir->operands[0]) > MAX_UNROLLED_LENGTH)
    return FALSE;
  return ir->n_axes - ir->first_axes[GSCHED_AXIS_INNER] > 1 || has_masked_load (&ir->operands[0]);
}

/* The shader has a copy of the operand for each element of each of its bounds, which are twice the longest in all. */
static gboolean
has_short_rows_apart (const GschedKernelIr *ir)
{
  if (gsched_kernel_ir_count (ir, GSCHED_AXIS_INNER) > MAX_SHORT_ROW)
    return FALSE;
  if (2 * MAX_SHORT_ROW * gsched_glsl_estimate_length (&ir->operands[0]) > MAX_UNROLLED_LENGTH)
    return FALSE;
  return !gsched_glsl_runs_along (ir, &ir->operands[0], GSCHED_AXIS_INNER, GSCHED_AXIS_OUTER);
}

guint64
gsched_glsl_print_reduce (GschedGlslPrinter *printer)
{
  const GschedKernelIr *ir = printer->ir;
  gboolean is_window = is_short_window (ir);

  if (!is_window && !has_short_rows_apart (ir))
    return print_rows (printer, measure_rows (ir, ROW_ITEMS), "reduce");

  gsched_glsl_print_role (printer, GSCHED_AXIS_OUTER, FALSE);
  gsched_glsl_print_role (printer, GSCHED_AXIS_INNER, is_window);
  gsched_glsl_print_formulas (printer);
  gsched_glsl_include (printer->text, is_window ? "window" : "short");
  return gsched_divide_up (gsched_kernel_ir_count (ir, GSCHED_AXIS_OUTER), printer->workgroup);
}

guint64
gsched_glsl_print_scan (GschedGlslPrinter *printer)
{
  const GschedKernelIr *ir = printer->ir;
  Rows rows = measure_rows (ir, GSCHED_SCAN_ITEMS);

  gsched_glsl_define (printer, "HAS_PARTS", ir->part_length != 0);
  if (ir->part_length != 0)
    {
      gsched_glsl_define_divisor (printer, "OUTER_DIVISOR", rows.count);
      gsched_glsl_print_role (printer, GSCHED_AXIS_FEATURE, FALSE);
      rows.count *= (gint64) gsched_divide_up (rows.length, ir->part_length);
      rows.length = ir->part_length;
      gsched_glsl_define_param (printer, "PART_LENGTH", rows.length);
    }
  return print_rows (printer, rows, "scan");
}
