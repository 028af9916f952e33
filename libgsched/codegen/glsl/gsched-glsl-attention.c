/* Prints an attention, for shaders/attention.glsl and the files that go before it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "base/gsched-arithmetic.h"
#include "codegen/glsl/gsched-glsl-printer.h"
#include "codegen/gsched-enclosing.h"

#define STEP GSCHED_ATTENTION_STEP
#define TEAMS GSCHED_ATTENTION_TEAMS

/* A team with more queries reads less for each, but a core must be left this many invocations. */
#define MAX_TEAM_QUERIES 4
#define MIN_INVOCATIONS_OF_A_CORE 160
/* The results that an invocation keeps in registers, unless one query has more. */
#define MAX_SUMS 32
#define MAX_SUMS_IN_FEW_REGISTERS 16

typedef struct
{
  GschedGlslPrinter *printer;
  const GschedKernelIr *ir;
  gboolean has_matrices;
  guint run;   /* the elements in 16 bytes of shared memory */
  guint items; /* the queries of a team */
} Attention;

/* Choices */

/* Whether the subgroups can share out the matrices of the least tile evenly. */
static gboolean
suits_matrices (const GschedKernelIr *ir, const GschedMatrixShape *matrix)
{
  const guint64 workgroup = TEAMS * STEP / 8;

  if (ir->operand_dtype != GSCHED_F16 || matrix->rows == 0)
    return FALSE;
  if (matrix->rows > TEAMS || MAX (matrix->columns, matrix->depth) > STEP)
    return FALSE;
  return TEAMS / matrix->rows * (STEP / matrix->columns) >= workgroup / matrix->subgroup_size;
}

static guint
count_steps (const Attention *self, GschedAxisRole role)
{
  return gsched_divide_up (gsched_kernel_ir_count (self->ir, role), STEP);
}

static gint64
count_tiles_down (const Attention *self, guint items)
{
  return (gint64) gsched_divide_up (gsched_kernel_ir_count (self->ir, GSCHED_AXIS_ROW), (guint64) TEAMS * items);
}

static gint64
count_workgroups (const Attention *self, guint items)
{
  return count_tiles_down (self, items) * gsched_kernel_ir_count (self->ir, GSCHED_AXIS_OUTER);
}

static gboolean
has_room_for (const Attention *self, guint items)
{
  gint64 n_features = gsched_kernel_ir_count (self->ir, GSCHED_AXIS_FEATURE);
  guint64 bytes = gsched_attention_count_shared_bytes (TEAMS * items, n_features, self->has_matrices);
  guint max_sums = self->printer->target->has_few_registers ? MAX_SUMS_IN_FEW_REGISTERS : MAX_SUMS;

  return bytes <= self->printer->target->limits.max_shared_bytes &&
         items * count_steps (self, GSCHED_AXIS_COLUMN) * self->run <= max_sums;
}

static guint
choose_items (const Attention *self)
{
  GschedGlslPrinter *printer = self->printer;
  gint64 n_queries = gsched_kernel_ir_count (self->ir, GSCHED_AXIS_ROW);
  gint64 n_wanted = MIN_INVOCATIONS_OF_A_CORE * gsched_target_count_cores (printer->target);
  guint most = 1;
  guint usual;

  while (most < MAX_TEAM_QUERIES && (gint64) TEAMS * most < n_queries && has_room_for (self, 2 * most))
    most *= 2;

  usual = most;
  while (usual > 1 && count_workgroups (self, usual) * printer->workgroup < n_wanted)
    usual /= 2;
  return gsched_glsl_choose_near (printer, usual, 1, most);
}

/* Printing */

/* Prints fetch_@name_run(), which reads an operand along the features or the columns. */
static void
print_fetching (const Attention *self, const char *name, guint operand)
{
  GschedGlslPrinter *printer = self->printer;
  gboolean has_columns = operand == GSCHED_OPERAND_VALUES;
  GschedGlslRun run = { .role = has_columns ? GSCHED_AXIS_COLUMN : GSCHED_AXIS_FEATURE, .length = self->run };
  gboolean is_wide = gsched_glsl_run_loads_wide (self->ir, &self->ir->operands[operand], run);

  gsched_glsl_print (printer, "\n#define FETCH fetch_%s_run\n#define NARROW_OPERAND operand%u\n", name, operand);
  if (has_columns)
    g_string_append (printer->text, "#define ALONG column_place\n#define LENGTH N_COLUMN\n");
  else
    g_string_append (printer->text, "#define ALONG feature_place\n#define LENGTH N_FEATURE\n");

  if (is_wide && self->has_matrices)
    {
      gsched_glsl_print (printer, "#define WIDE_OPERAND operand%u_halves\n", operand);
      gsched_glsl_print_operand_halves (printer, operand, run.role);
    }
  else if (is_wide)
    {
      gsched_glsl_print (printer, "#define WIDE_OPERAND operand%u_run\n", operand);
      gsched_glsl_print_operand_run (printer, operand, run);
    }
  gsched_glsl_include (printer->text, "attention-fetch");
}

static void
print_storing (const Attention *self)
{
  GschedGlslRun run = { .role = GSCHED_AXIS_COLUMN, .length = self->run };
  gboolean is_wide = gsched_glsl_run_stores_wide (self->ir, run);

  gsched_glsl_define (self->printer, "STORES_WIDE", is_wide);
  if (is_wide)
    gsched_glsl_print_result_run (self->printer, run);
}

static void
define_shape (const Attention *self)
{
  GschedGlslPrinter *printer = self->printer;
  const GschedKernelIr *ir = self->ir;
  const GschedFormula *keys = &ir->operands[GSCHED_OPERAND_KEYS];
  const GschedFormula *values = &ir->operands[GSCHED_OPERAND_VALUES];

  gsched_glsl_define (printer, "STEP", STEP);
  gsched_glsl_define (printer, "TEAMS", TEAMS);
  gsched_glsl_define (printer, "ITEMS", self->items);
  gsched_glsl_define (printer, "RUN", self->run);
  gsched_glsl_print (printer, "#define PACK %s\n", self->has_matrices ? "uvec4" : "vec4");
  /* lavapipe takes long to compile an unrolled loop. */
  gsched_glsl_define (printer, "PACKS_AT_ONCE", printer->target->has_gpu ? 4 : 1);
  gsched_glsl_print (printer, "#define UNROLL_MATRICES %s\n", printer->target->has_gpu ? "UNROLL" : "DONT_UNROLL");
  gsched_glsl_define (printer, "ZEROES_NAN", ir->zeroes_nan);
  gsched_glsl_define (printer, "KEYS_RUN_ALONG_KEYS",
                      !gsched_glsl_runs_along (ir, keys, GSCHED_AXIS_FEATURE, GSCHED_AXIS_INNER));
  gsched_glsl_define (printer, "VALUES_RUN_ALONG_KEYS",
                      !gsched_glsl_runs_along (ir, values, GSCHED_AXIS_COLUMN, GSCHED_AXIS_INNER));
  gsched_glsl_define (printer, "FEATURE_STEPS", count_steps (self, GSCHED_AXIS_FEATURE));
  gsched_glsl_define (printer, "COLUMN_STEPS", count_steps (self, GSCHED_AXIS_COLUMN));
  gsched_glsl_define_divisor (printer, "TILES_DOWN", count_tiles_down (self, self->items));
}

guint64
gsched_glsl_print_attention (GschedGlslPrinter *printer)
{
  Attention self = {
    .printer = printer,
    .ir = printer->ir,
    .has_matrices = suits_matrices (printer->ir, &printer->target->limits.matrix),
  };

  self.run = self.has_matrices ? 8 : 4;
  printer->workgroup = TEAMS * STEP / self.run;
  printer->needs.matrices = self.has_matrices;
  self.items = choose_items (&self);

  define_shape (&self);
  for (GschedAxisRole role = 0; role < GSCHED_N_AXIS_ROLES; role++)
    gsched_glsl_print_role (printer, role, FALSE);
  gsched_glsl_print_formulas (printer);
  gsched_glsl_include (printer->text, "attention-shared");
  gsched_glsl_include (printer->text, self.has_matrices ? "attention-matrices" : "attention-plain");
  print_fetching (&self, "query", GSCHED_OPERAND_QUERIES);
  print_fetching (&self, "key", GSCHED_OPERAND_KEYS);
  print_fetching (&self, "value", GSCHED_OPERAND_VALUES);
  print_storing (&self);
  gsched_glsl_include (printer->text, "attention");
  return count_workgroups (&self, self.items);
}
