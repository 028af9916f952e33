/* Prints the products that are depthwise convolutions with their channels last, for shaders/depthwise.glsl.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "base/gsched-arithmetic.h"
#include "codegen/glsl/gsched-glsl-printer.h"

/* Small, so that a small picture still reaches all cores. */
#define WORKGROUP 128
/* A line of the window is always unrolled, and all of it up to 5 × 5. The bound on all keeps lavapipe's loops short. */
#define MAX_LINE_TAPS 32
#define MAX_UNROLLED_TAPS 25
#define MAX_TAPS 256
#define MAX_SLIDE 2
/* A core needs about this many invocations, which hide one another's loads. With half as many an H200 is 6% slower. */
#define MIN_INVOCATIONS_OF_A_CORE 512

/* The results of one invocation. */
typedef struct
{
  guint n_channels;
  guint n_places;
} Share;

/* With a window of 3 × 3 and a stride of 1, four places take 27 loads and not 72. */
static const Share shares[] = { { 8, 4 }, { 4, 4 }, { 4, 2 }, { 4, 1 }, { 1, 4 }, { 1, 1 } };

static guint
count_axes (const GschedKernelIr *ir, GschedAxisRole role)
{
  return ir->first_axes[role + 1] - ir->first_axes[role];
}

static guint
get_last_axis (const GschedKernelIr *ir, GschedAxisRole role)
{
  gsched_assert (count_axes (ir, role) > 0);

  return ir->first_axes[role + 1] - 1;
}

/* Whether the next place has the same inputs as this one, @slide taps later. */
static gboolean
slides_by (const GschedKernelIr *ir, gint64 slide)
{
  guint place_axis = get_last_axis (ir, GSCHED_AXIS_COLUMN);
  guint tap_axis = get_last_axis (ir, GSCHED_AXIS_INNER);

  GSCHED_EACH (instruction, &ir->operands[1].instructions)
    {
      const gint64 *strides;

      if (instruction->kind != GSCHED_INSTRUCTION_AFFINE)
        continue;
      strides = ir->affines.data[instruction->affine].strides;
      if ((guint64) strides[place_axis] != (guint64) slide * (guint64) strides[tap_axis])
        return FALSE;
    }
  return TRUE;
}

/* Returns 0 if it slides by no small number of taps. */
static gint64
find_slide (const GschedKernelIr *ir)
{
  for (gint64 slide = 1; slide <= MAX_SLIDE; slide++)
    if (slides_by (ir, slide))
      return slide;
  return 0;
}

gboolean
gsched_glsl_is_depthwise (const GschedKernelIr *ir)
{
  if (ir->template != GSCHED_TEMPLATE_PRODUCT || count_axes (ir, GSCHED_AXIS_ROW) > 0)
    return FALSE;
  if (count_axes (ir, GSCHED_AXIS_COLUMN) == 0 || count_axes (ir, GSCHED_AXIS_INNER) == 0)
    return FALSE;
  if (gsched_kernel_ir_count (ir, GSCHED_AXIS_INNER) > MAX_TAPS ||
      ir->lengths[get_last_axis (ir, GSCHED_AXIS_INNER)] > MAX_LINE_TAPS)
    return FALSE;

  /* A window's lengths come from attributes. A plain product's depth is a size, which must not be in the text. */
  if (count_axes (ir, GSCHED_AXIS_INNER) == 1 && find_slide (ir) == 0)
    return FALSE;
  return !gsched_glsl_runs_along (ir, &ir->operands[1], GSCHED_AXIS_COLUMN, GSCHED_AXIS_OUTER);
}

static GschedGlslRun
get_run (Share share)
{
  return (GschedGlslRun){ .role = GSCHED_AXIS_OUTER, .length = share.n_channels, .is_used_at_once = TRUE };
}

static gboolean
is_possible (const GschedKernelIr *ir, Share share)
{
  GschedGlslRun run = get_run (share);

  if (share.n_places > 1 &&
      (find_slide (ir) == 0 || ir->lengths[get_last_axis (ir, GSCHED_AXIS_COLUMN)] < share.n_places))
    return FALSE;
  if (share.n_channels == 1)
    return TRUE;
  if (share.n_channels == 8 && ir->operand_dtype != GSCHED_F16)
    return FALSE;

  /* The weights or the results may have the channels in another order than the input, as after a channel shuffle. */
  if (!gsched_glsl_run_fits (ir, &ir->operands[0], run) || !gsched_glsl_run_fits (ir, &ir->result, run))
    return FALSE;
  return gsched_glsl_run_loads_wide (ir, &ir->operands[1], run);
}

/* The largest that leaves the cores enough invocations, but it never gives up wide loads for more. */
static Share
choose_share (GschedGlslPrinter *printer)
{
  const GschedKernelIr *ir = printer->ir;
  gint64 n_results = gsched_kernel_ir_count (ir, GSCHED_AXIS_OUTER) * gsched_kernel_ir_count (ir, GSCHED_AXIS_COLUMN);
  gint64 most_results = n_results / (MIN_INVOCATIONS_OF_A_CORE * gsched_target_count_cores (printer->target));
  Share possible[G_N_ELEMENTS (shares)];
  guint n_possible = 0;
  guint usual = 0;

  for (gsize i = 0; i < G_N_ELEMENTS (shares); i++)
    if (is_possible (ir, shares[i]))
      possible[n_possible++] = shares[i];
  gsched_assert (n_possible > 0);

  while (usual + 1 < n_possible && (gint64) possible[usual].n_channels * possible[usual].n_places > most_results &&
         (possible[usual + 1].n_channels > 1 || possible[usual].n_channels == 1))
    usual++;
  return possible[(usual + gsched_glsl_choose (printer, n_possible)) % n_possible];
}

guint64
gsched_glsl_print_depthwise (GschedGlslPrinter *printer)
{
  const GschedKernelIr *ir = printer->ir;
  Share share = choose_share (printer);
  GschedGlslRun run = get_run (share);
  gint64 strip = share.n_places;
  gint64 line_length = ir->lengths[get_last_axis (ir, GSCHED_AXIS_COLUMN)];
  gint64 n_lines = gsched_kernel_ir_count (ir, GSCHED_AXIS_COLUMN) / line_length;
  gint64 strips_in_a_line = (gint64) gsched_divide_up (line_length, strip);
  gint64 n_runs = gsched_kernel_ir_count (ir, GSCHED_AXIS_OUTER) / run.length;
  gint64 n_invocations = n_lines * strips_in_a_line * n_runs;
  /* lavapipe takes long to compile an unrolled loop. */
  gboolean unrolls = printer->target->has_gpu && gsched_kernel_ir_count (ir, GSCHED_AXIS_INNER) <= MAX_UNROLLED_TAPS;

  printer->workgroup = WORKGROUP;
  gsched_glsl_define (printer, "RUN", run.length);
  gsched_glsl_define (printer, "STRIP", strip);
  gsched_glsl_define (printer, "SLIDE", strip > 1 ? find_slide (ir) : 1);
  gsched_glsl_define (printer, "LINE_TAPS", ir->lengths[get_last_axis (ir, GSCHED_AXIS_INNER)]);
  gsched_glsl_print (printer, "#define UNROLL_WINDOW %s\n", unrolls ? "UNROLL" : "DONT_UNROLL");
  gsched_glsl_define_param (printer, "N_INVOCATIONS", n_invocations);
  gsched_glsl_define_param (printer, "LINE_LENGTH", line_length);
  gsched_glsl_define_divisor (printer, "N_RUNS", n_runs);
  gsched_glsl_define_divisor (printer, "STRIPS_IN_A_LINE", strips_in_a_line);

  gsched_glsl_print_role (printer, GSCHED_AXIS_OUTER, FALSE);
  gsched_glsl_print_role (printer, GSCHED_AXIS_COLUMN, FALSE);
  gsched_glsl_print_role (printer, GSCHED_AXIS_INNER, TRUE);
  gsched_glsl_print_formulas (printer);
  gsched_glsl_print_operand_run (printer, 0, run);
  gsched_glsl_print_operand_run (printer, 1, run);
  gsched_glsl_print_result_run (printer, run);
  gsched_glsl_include (printer->text, "depthwise");
  return gsched_divide_up (n_invocations, WORKGROUP);
}
