/* Generated shaders against the CPU's interpreter: each opcode and cast on special values, and the templates over odd
 * shapes. A shader takes long to compile, so one holds all opcodes of a type.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include <float.h>
#include <math.h>

#include "api/gsched-context-private.h"
#include "codegen/cpu/gsched-cpu-kernel.h"
#include "codegen/glsl/gsched-glsl-shader.h"
#include "codegen/gsched-formula-builder.h"
#include "support/operators.h"
#include "support/shim.h"

#define N_RANDOM 1500
#define MAX_SHOWN_FAULTS 4
#define WITHOUT_TYPES (GSCHED_FEATURE_BIT (INT64) | GSCHED_FEATURE_BIT (STORAGE8) | GSCHED_FEATURE_BIT (STORAGE16))

/* clang-format off */
static const double special_floats[] = {
  0, -0.0, 1, -1, 0.5, -0.5, 1.5, 2, -2, 2.5, 3, -3, 6, 7, 0.1, 0.999, 1e-5, 1e-10, -1e-20, 1e-30, 127.5, -128.5, 255.9,
  88.5, -87, 100, -110, 709, 1e4, 65519, 65520, 1 + 0x1p-11, 1 + 0x3p-11, 1 + 0x1p-8, 1 + 0x3p-8, 0x1p-25, 0x3p-25,
  0x1p31, -0x1p31, 0x1p32, 0x1p63, -0x1p63, 0x1p64, 1e22, 3e38, -3e38, 1e300, G_PI, G_PI_2, INFINITY, -INFINITY, NAN,
};
static const gint64 special_integers[] = {
  0, 1, -1, 2, -2, 3, 7, -7, 31, 32, 33, 63, 64, 127, 128, 255, 256, 32767, 32768, 65535, (1 << 24) + 1, G_MAXINT32,
  G_MININT32, G_MAXUINT32, (gint64) 1 << 32, ((gint64) 1 << 53) + 1, G_MAXINT64, G_MININT64,
};
/* clang-format on */

/* A map that gives a row for each of several functions, of the elements of two arguments. */
typedef struct
{
  GschedKernelIr *ir;
  GschedFormulaBuilder builder;
  const GschedDtype *dtype;
  gint64 count;
  guint8 *arguments[2];
  guint32 operands[2];
  GSCHED_VECTOR (const char *) names;
  GschedIndices values;
} Table;

static void
store_number (const GschedDtype *dtype, guint8 *elements, gint64 index, double real, gint64 integer)
{
  guint8 *element = elements + index * gsched_dtype_size (dtype);

  if (dtype == GSCHED_F64)
    memcpy (element, &real, sizeof real);
  else if (dtype == GSCHED_F32)
    memcpy (element, &(float){ (float) real }, sizeof (float));
  else if (dtype == GSCHED_BOOL)
    *element = integer & 1;
  else
    memcpy (element, &integer, gsched_dtype_size (dtype));
}

/* Each pair of special values, and then random ones of many magnitudes. Narrow floats get an integer's bits. */
static void
invent_arguments (Table *table)
{
  g_autoptr (GRand) random = g_rand_new_with_seed (1);
  const gint64 n_special = G_N_ELEMENTS (special_floats);

  table->count = n_special * n_special + N_RANDOM + 1;
  for (guint side = 0; side < 2; side++)
    {
      table->arguments[side] = keep_full (g_malloc_n (table->count, sizeof (double)), g_free);
      for (gint64 i = 0; i < table->count; i++)
        {
          gint64 choice = side == 0 ? i / n_special : i % n_special;
          int spread = i % 4 == 0 ? 60 : 7;
          double real = ldexp (g_rand_double_range (random, -1, 1), g_rand_int_range (random, -spread, spread));
          gint64 integer = (gint64) ((guint64) g_rand_int (random) << 32 | g_rand_int (random)) >> i % 64;

          if (i < n_special * n_special)
            real = special_floats[choice];
          if (i < n_special * n_special && choice < (gint64) G_N_ELEMENTS (special_integers))
            integer = special_integers[choice];
          store_number (table->dtype, table->arguments[side], i, real, integer);
        }
    }
}

static guint32
emit_index (Table *table, gint64 row_stride, gint64 stride)
{
  GschedIndex index = GSCHED_INDEX_ZERO;

  index.affine.strides[0] = row_stride;
  index.affine.strides[1] = stride;
  return gsched_index_emit (&table->builder, &index);
}

static void
table_begin (Table *table, const char *dtype)
{
  *table = (Table){ .dtype = OK (gsched_dtype_lookup (dtype, ERROR)) };
  table->builder.kernel = table->ir = keep_full (gsched_kernel_ir_new (), (GDestroyNotify) gsched_kernel_ir_unref);
  invent_arguments (table);
  gsched_formula_builder_begin (&table->builder, &table->ir->result);
  for (guint32 side = 0; side < 2; side++)
    {
      GschedInstruction load = { GSCHED_INSTRUCTION_LOAD, gsched_scalar_for_dtype (table->dtype), .argument = side };

      gsched_vector_push (&table->ir->arguments, (GschedKernelArgument){ table->dtype, table->count });
      table->operands[side] = gsched_formula_add (&table->builder, load, emit_index (table, 0, 1), GSCHED_NONE);
    }
}

static void
table_add (Table *table, const char *name, guint32 value)
{
  gsched_vector_push (&table->names, name);
  gsched_vector_push (&table->values, value);
}

static void
table_end (Table *table, const GschedDtype *result)
{
  GschedKernelIr *ir = table->ir;
  guint32 row = gsched_formula_cast (&table->builder, emit_index (table, 1, 0), GSCHED_SCALAR_I32);

  ir->result.value = table->values.data[0];
  for (guint32 i = 1; i < table->values.len; i++)
    {
      guint32 number = gsched_formula_literal (&table->builder, GSCHED_SCALAR_I32, gsched_number_from_int (i), FALSE);
      guint32 is_row = gsched_formula_compute (&table->builder, GSCHED_OPCODE_EQUAL, row, number, GSCHED_NONE);

      ir->result.value = gsched_formula_compute (&table->builder, GSCHED_OPCODE_WHERE, is_row, table->values.data[i],
                                                 ir->result.value);
    }
  ir->result.address = emit_index (table, table->count, 1);

  ir->n_axes = 2;
  ir->lengths[0] = table->values.len;
  ir->lengths[1] = table->count;
  for (guint role = GSCHED_AXIS_ROW; role <= GSCHED_N_AXIS_ROLES; role++)
    ir->first_axes[role] = ir->n_axes;
  ir->max_index = table->values.len * table->count;
  gsched_vector_push (&ir->arguments, (GschedKernelArgument){ result, ir->max_index });

  keep_full (table->names.data, g_free);
  gsched_vector_clear (&table->values);
  gsched_formula_builder_clear (&table->builder);
}

static const guint8 *
run_on_cpu (const Table *table)
{
  g_autoptr (GschedCpuKernel) kernel = gsched_cpu_kernel_new (table->ir, 1);
  guint8 *results = keep_full (g_malloc_n (table->ir->max_index, sizeof (double)), g_free);

  gsched_cpu_kernel_run (kernel, (gpointer[]){ table->arguments[0], table->arguments[1], results }, 0,
                         gsched_cpu_kernel_count_units (kernel));
  return results;
}

static void
launch (const GschedGlslShader *shader, GschedTensor **tensors)
{
  GschedKernel *kernel = KEEP (gsched_kernel_new_from_glsl ("table", shader->text, ERROR));
  GschedOperation *operation = OK (gsched_graph_add_kernel (the_graph, kernel, tensors, 3, NULL, ERROR));
  g_autofree char *size = g_strdup_printf ("%" G_GUINT64_FORMAT, shader->n_invocations);

  OK (gsched_operation_set_size (operation, STRINGS (size), ERROR));
  for (guint32 i = 0; i < shader->params.len; i++)
    {
      g_autofree char *name = g_strdup_printf ("p%u", i);
      g_auto (GValue) value = G_VALUE_INIT;

      g_value_set_uint (g_value_init (&value, G_TYPE_UINT), shader->params.data[i]);
      OK (gsched_operation_set_param (operation, name, &value, ERROR));
    }
}

static const guint8 *
run_on_gpu (const Table *table, guint64 missing_features)
{
  g_auto (GschedGlslShader) shader = { 0 };
  g_autofree char *count = g_strdup_printf ("%" G_GINT64_FORMAT, table->ir->max_index);
  GschedTarget target = { .has_software_gpu = TRUE };
  GschedTensor *tensors[3];
  GschedRun *run;

  gsched_limits_init (&target.limits);
  target.limits.features &= ~missing_features;
  gsched_glsl_shader_init (&shader, table->ir, &target);
  g_assert_cmpstr (shader.refusal, ==, NULL);

  g_set_object (&the_graph, keep (gsched_graph_new ()));
  for (guint side = 0; side < 2; side++)
    {
      g_autoptr (GBytes) bytes = g_bytes_new (table->arguments[side], table->count * gsched_dtype_size (table->dtype));

      tensors[side] =
          OK (gsched_graph_add_constant (the_graph, NULL, table->dtype->name, SHAPE (table->count), bytes, ERROR));
    }
  tensors[2] =
      OK (gsched_graph_add_output (the_graph, "y", table->ir->arguments.data[2].dtype->name, STRINGS (count), ERROR));
  launch (&shader, tensors);

  run = run_to_end (KEEP (gsched_context_compile (the_context (), the_graph, NULL, NULL, ERROR)));
  return g_bytes_get_data (
      keep_full (OK (gsched_buffer_read (OK (gsched_run_get_output (run, "y", ERROR)), NULL, ERROR)),
                 (GDestroyNotify) g_bytes_unref),
      NULL);
}

static double
count_allowed_ulps (const char *function)
{
  if (g_str_equal (function, "pow"))
    return 8;
  return g_strv_contains (STRINGS ("exp", "expm1", "log", "log1p", "sin", "cos", "tanh", "erf", "atan2"), function) * 3;
}

/* A GPU may flush a subnormal result to zero. */
static gboolean
numbers_agree (const GschedDtype *dtype, const char *function, GschedNumber got, GschedNumber expected)
{
  double ulp = fabs (expected.f) * (dtype == GSCHED_F32 ? FLT_EPSILON : DBL_EPSILON);
  double smallest = dtype == GSCHED_F32 ? FLT_MIN : DBL_MIN;

  if (got.u == expected.u || !gsched_dtype_is_float (dtype))
    return got.u == expected.u;
  if (!isfinite (expected.f) || !isfinite (got.f))
    return isnan (expected.f) && isnan (got.f);
  if (fpclassify (expected.f) != FP_ZERO && fabs (expected.f) < smallest)
    return fabs (got.f) <= smallest;
  return expected.f != 0 && fabs (got.f - expected.f) <= count_allowed_ulps (function) * ulp;
}

static const char *
show_element (const GschedDtype *dtype, const guint8 *elements, gint64 index)
{
  return keep_full (gsched_number_to_string (gsched_number_load (dtype, elements + index * gsched_dtype_size (dtype))),
                    g_free);
}

/* A GPU may take a subnormal f32 or bf16 for zero. */
static gboolean
has_subnormal_operand (const Table *table, gint64 index)
{
  GschedNumber operand;

  if (!gsched_dtype_is_float (table->dtype) || table->dtype == GSCHED_F64)
    return FALSE;
  operand = gsched_number_load (table->dtype, table->arguments[0] + index * gsched_dtype_size (table->dtype));
  return operand.f != 0 && fabs (operand.f) < FLT_MIN;
}

/* Tells of the first few faults of each function, since a driver often has several. */
static void
table_check (Table *table, const GschedDtype *result, guint64 missing_features)
{
  gsize size = gsched_dtype_size (result);
  const guint8 *expected, *got;
  guint n_faults = 0;

  table_end (table, result);
  expected = run_on_cpu (table);
  got = run_on_gpu (table, missing_features);
  for (gint64 i = 0; i < table->ir->max_index; i++)
    {
      const char *name = table->names.data[i / table->count];
      gint64 index = i % table->count;
      gboolean agrees = numbers_agree (result, name, gsched_number_load (result, got + i * size),
                                       gsched_number_load (result, expected + i * size));

      if (index == 0)
        n_faults = 0;
      if (agrees || has_subnormal_operand (table, index) || n_faults++ >= MAX_SHOWN_FAULTS)
        continue;
      g_test_message ("%s of %s %s and %s is %s, and should be %s", name, table->dtype->name,
                      show_element (table->dtype, table->arguments[0], index),
                      show_element (table->dtype, table->arguments[1], index), show_element (result, got, i),
                      show_element (result, expected, i));
      g_test_fail ();
    }
}

/* Opcodes and casts */

static void
check_opcodes (const char *dtype, guint64 missing_features, const char *const *left_out)
{
  Table table;

  table_begin (&table, dtype);
  for (GschedOpcode opcode = 0; opcode < GSCHED_OPCODE_WHERE; opcode++)
    {
      const GschedOpcodeInfo *info = gsched_opcode_get_info (opcode);
      guint32 second = info->n_operands > 1 ? table.operands[1] : GSCHED_NONE;
      guint32 value;

      if (!gsched_dtype_is_among (table.dtype, info->kinds) || g_strv_contains (left_out, info->name))
        continue;
      value = gsched_formula_compute (&table.builder, opcode, table.operands[0], second, GSCHED_NONE);
      table_add (&table, info->name,
                 gsched_formula_cast (&table.builder, value, gsched_scalar_for_dtype (table.dtype)));
    }
  table_check (&table, table.dtype, missing_features);
}

TEST (opcodes_agree_with_the_cpu, ONCE)
{
  for (const char *const *dtype = STRINGS ("bool", "i32", "u32", "i64", "u64", "f32"); *dtype != NULL; dtype++)
    check_opcodes (*dtype, 0, STRINGS (NULL));
  check_opcodes ("f64", 0, STRINGS ("sin", "cos", "erf", "atan2"));
}

TEST (wide_integers_are_emulated, ONCE)
{
  check_opcodes ("i64", WITHOUT_TYPES, STRINGS ("div", "rem", "pow"));
  check_opcodes ("u64", WITHOUT_TYPES, STRINGS ("div", "rem", "pow"));
}

/* The bits of the result, which are those of 42 for any NaN. */
static guint32
emit_cast (Table *table, const GschedDtype *to)
{
  GschedFormulaBuilder *builder = &table->builder;
  GschedInstruction to_bits = { GSCHED_INSTRUCTION_TO_BITS, gsched_scalar_for_dtype (GSCHED_U32), .dtype = to };
  guint32 value = gsched_formula_convert (builder, table->operands[0], table->dtype, to);
  guint32 is_number = gsched_formula_compute (builder, GSCHED_OPCODE_EQUAL, value, value, GSCHED_NONE);
  guint32 mark = gsched_formula_literal (builder, gsched_scalar_for_dtype (to), gsched_number_from_int (42), FALSE);

  if (to->bits == 64)
    to_bits.type = GSCHED_SCALAR_U64;
  value = gsched_formula_compute (builder, GSCHED_OPCODE_WHERE, is_number, value, mark);
  return gsched_formula_cast (builder, gsched_formula_add (builder, to_bits, value, GSCHED_NONE), GSCHED_SCALAR_U64);
}

static void
check_casts (const char *const *from, const char *const *to, guint64 missing_features)
{
  for (; *from != NULL; from++)
    {
      Table table;

      table_begin (&table, *from);
      for (gsize i = 0; to[i] != NULL; i++)
        table_add (&table, to[i], emit_cast (&table, OK (gsched_dtype_lookup (to[i], ERROR))));
      table_check (&table, gsched_dtype_find (GSCHED_NUMBER_UNSIGNED, 64), missing_features);
    }
}

#define INTEGER_DTYPES "bool", "i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64"

TEST (casts_agree_with_the_cpu, ONCE)
{
  const char *const *all = STRINGS (INTEGER_DTYPES, "f16", "bf16", "f32", "f64");

  check_casts (STRINGS ("bool", "i8", "i32", "u32", "i64", "u64", "f16", "bf16", "f32", "f64"), all, 0);
  check_casts (STRINGS ("i32", "u32", "i64", "u64"), STRINGS (INTEGER_DTYPES), WITHOUT_TYPES);
}

/* Templates, through operators */

static GArray *
evaluate (const char *chain, const char *device)
{
  return read_output (run_to_end (compile_pinned (device, graph_from_text (chain))), "y");
}

static void
compare (const char *const *chains)
{
  for (; *chains != NULL; chains++)
    assert_close (evaluate (*chains, "gpu0"), evaluate (*chains, "cpu"), 1e-5, *chains);
}

/* Also requires that the GPU's last shader has that @text. */
static void
compare_with_shader (const char *chain, const char *text)
{
  GschedPlan *plan = compile_pinned ("gpu0", graph_from_text (chain));

  g_assert_true (last_shader_has (plan, text));
  assert_close (read_output (run_to_end (plan), "y"), evaluate (chain, "cpu"), 1e-5, chain);
}

TEST (rows_of_any_shape_are_reduced, ONCE)
{
  compare (STRINGS ("ReduceSum 3x2 axes=1", "ReduceSum 300x5 axes=1", "ReduceSum 7x131 axes=1",
                    "ReduceSum 2x16001 axes=1", "ReduceSum 3x2x259 axes=1", "ReduceSum 2x1031x3 axes=1",
                    "ReduceSum 2x70x67 axes=1", "ReduceMax 5x7x11x13 axes=1,3", "ReduceMin i64:9x77 axes=1",
                    "MaxPool 1x3x9x11 kernel_shape=3,3 pads=1,1,1,1 strides=2,2"));
}

TEST (rows_of_any_shape_are_scanned, ONCE)
{
  compare (STRINGS ("CumSum 3x2 i32#1", "CumSum 300x5 i32#1", "CumSum 7x131 i32#1", "CumSum 2x5003 i32#1",
                    "CumSum 3x2x259 i32#1", "CumSum 2x1031x3 i32#1", "CumSum i64:2x70x67 i32#1 reverse=1"));
}

/* The indices are the last result, and the integers repeat. */
TEST (sorting_is_stable, ONCE)
{
  compare (STRINGS ("TopK i32:600x2 k=2", "TopK i32:37x33 k=33", "TopK i32:2x1024 k=1024 largest=0",
                    "TopK i64:700x3 k=700 axis=0", "Log 5x99; TopK $ k=99", "Mul 5x99 f32#0; TopK $ k=99 largest=0",
                    "Log 3x50; Cast $ to=f64; TopK $ k=50"));
}

TEST (scattered_updates_are_combined, ONCE)
{
  compare (STRINGS (
      "ScatterElements 300 i32:5000 5000 reduction=add", "ScatterElements 300 i32:999 999 reduction=max",
      "ScatterElements i32:300 i32:999 i32:999 reduction=min", "ScatterElements u8:301 i32:999 u8:999 reduction=add",
      "ScatterElements i16:301 i32:999 i16:999 reduction=mul", "ScatterElements i64:300 i32:999 i64:999 reduction=add",
      "ScatterElements f64:300 i32:999 f64:999 reduction=add"));
}

TEST (many_parameters_go_into_a_uniform_block, ONCE)
{
  g_autoptr (GString) chain = g_string_new ("Neg 7x5");

  for (int i = 0; i < 40; i++)
    g_string_append_printf (chain, "; HardSigmoid $ alpha=0.9%d beta=0.0%d", i, i);
  compare_with_shader (chain->str, "uniform MoreParams");
}

TEST (more_workgroups_than_the_device_allows, ONCE)
{
  shim.max_workgroups[0] = shim.max_workgroups[1] = shim.max_workgroups[2] = 7;
  compare (STRINGS ("Sub 521x1 509", "ReduceSum 99x131 axes=1"));
  g_assert_cmpint (shim.n_violations, ==, 0);
}

TEST (a_real_gpu_gets_several_items_at_once, ONCE)
{
  shim.is_hardware = TRUE;
  compare_with_shader ("Sub 521x1 509", "#define UNROLLED_ITEMS 8");
  compare (STRINGS ("Sub 5x1 3"));
}

TEST (bytes_are_reached_through_words, ONCE)
{
  shim.lacks_storage8 = TRUE;
  compare (STRINGS ("Add u8:3x7 u8:7", "Less 1 1", "Transpose u8:9x13"));
}

TEST (a_gpu_that_lacks_something_says_what, ONCE)
{
  GschedPlanOptions *options;
  GschedPlan *plan;

  shim.lacks_float64 = shim.is_hardware = TRUE;
  options = graph_from_text ("Neg f64:5");
  pin_all ("gpu0");
  FAILS (gsched_context_compile (the_context (), the_graph, options, NULL, ERROR), UNSUPPORTED, "shaderFloat64");
  plan = compile_pinned (NULL, options);
  assert_close (read_output (run_to_end (plan), "y"), evaluate ("Neg f64:5", "cpu"), 0, "f64");
}

static guint
count_cached_shaders (void)
{
  return gsched_context_get_engine (the_context ())->shader_cache.shaders.length;
}

static void
evaluate_at_size (int size)
{
  g_autofree char *chain = g_strdup_printf ("Add %dx%d %d; Softmax $", size, 3 * size + 1, 3 * size + 1);

  compare (STRINGS (chain));
}

TEST (a_new_size_compiles_nothing, ONCE)
{
  int n_modules;

  evaluate_at_size (3);
  n_modules = shim.n_shader_modules;
  g_assert_cmpint (n_modules, >, 0);
  for (int size = 2; size < 400; size += 101)
    evaluate_at_size (size);
  g_assert_cmpint (shim.n_shader_modules, ==, n_modules);

  g_assert_cmpuint (count_cached_shaders (), >, 0);
  gsched_context_trim (the_context ());
  g_assert_cmpuint (count_cached_shaders (), ==, 0);
}
