/* Writes a stage's sizes, arguments and formula as GLSL, between the common functions and its head's main().
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ops/stages/gsched-stage-glsl.h"

#include "gsched-shaders.h"

/* Each invocation of plain elementwise work has this many loads in flight, which an H100 needs to reach its bandwidth.
 */
#define ITEMS 8
/* Below this many elements, more workgroups hide latency better than more items do. */
#define MIN_COUNT_FOR_ITEMS (1 << 18)

/* This many invocations reduce one run of neighbours together. */
#define LANES 32

/* An H100 has 132 multiprocessors. Smaller GPUs lose little by as many tiles. */
#define WANTED_TILES 256
#define MIN_SPLIT_DEPTH 64
#define TILE_DEPTH 16
/* lavapipe ends an invocation's loops after 65,535 iterations in all. */
#define MAX_SOFTWARE_DEPTH 1024
/* A group with fewer outputs than this, as in a depthwise convolution, would leave most of a tile empty. */
#define MIN_TILED_ROWS 8
#define MAX_UNTILED_DEPTH 256

typedef struct
{
  const GschedStage *stage;
  GschedStageKernel *compiled;
  GString *text;
} Writer;

static gint64
count_tiles (const GschedProduct *product, gint64 tile)
{
  return product->batches * (gint64) gsched_divide_up (product->m, 16 * tile) *
         (gint64) gsched_divide_up (product->n, 16 * tile);
}

int
gsched_product_choose_tile (const GschedProduct *product)
{
  if (product->m < MIN_TILED_ROWS && product->k <= MAX_UNTILED_DEPTH)
    return 0;
  return MIN (product->m, product->n) > 64 && count_tiles (product, 8) >= WANTED_TILES ? 8 : 4;
}

void
gsched_product_split (GschedProduct *product, const GschedTarget *target)
{
  int tile = gsched_product_choose_tile (product);
  gint64 splits = target->has_gpu && tile > 0 ? WANTED_TILES / MAX (count_tiles (product, tile), 1) : 1;

  splits = MIN (splits, product->k / MIN_SPLIT_DEPTH);
  product->depth = gsched_align_up (gsched_divide_up (MAX (product->k, 1), MAX (splits, 1)), TILE_DEPTH);
  if (target->has_software_gpu)
    product->depth = MIN (product->depth, MAX_SOFTWARE_DEPTH);
  product->splits = gsched_divide_up (MAX (product->k, 1), product->depth);
}

static int
count_lanes (const GschedHead *head)
{
  return head->kind == GSCHED_HEAD_REDUCE && head->axis.inner == 1 && head->axis.taps >= LANES ? LANES : 1;
}

static int
count_items (const GschedStage *stage)
{
  return stage->head.kind == GSCHED_HEAD_NONE && stage->count >= MIN_COUNT_FOR_ITEMS ? ITEMS : 1;
}

static int
find_tile (const GschedHead *head)
{
  return head->kind == GSCHED_HEAD_PRODUCT ? gsched_product_choose_tile (&head->product) : 0;
}

gint64
gsched_stage_count_workgroups (const GschedStage *stage)
{
  if (find_tile (&stage->head) > 0)
    return stage->head.product.splits * count_tiles (&stage->head.product, find_tile (&stage->head));
  return gsched_divide_up (stage->count, GSCHED_STAGE_WORKGROUP * count_items (stage) / count_lanes (&stage->head));
}

G_GNUC_PRINTF (3, 4)
static void
write_size (const Writer *writer, gint64 value, const char *name_format, ...)
{
  va_list args;

  g_string_append_printf (writer->text, "layout (constant_id = %u) const int ", writer->compiled->constants.len);
  va_start (args, name_format);
  g_string_append_vprintf (writer->text, name_format, args);
  va_end (args);
  g_string_append (writer->text, " = 1;\n");
  gsched_vector_push (&writer->compiled->constants, value);
}

/* As the function locate_NAME(). */
static void
write_walk (const Writer *writer, const char *name, const GschedWalk *walk)
{
  g_autoptr (GString) sum = g_string_new (NULL);
  gint64 period = 1;

  write_size (writer, walk->offset, "%s_offset", name);
  for (int axis = (int) walk->rank; axis-- > 0; period *= walk->dims[axis])
    {
      if (walk->strides[axis] == 0)
        continue;
      write_size (writer, period, "%s_period%d", name, axis);
      write_size (writer, walk->strides[axis], "%s_stride%d", name, axis);
      g_string_append_printf (sum, " + %s_stride%d * ", name, axis);
      if (axis == 0)
        {
          g_string_append_printf (sum, "quotient (i, %s_period0)", name);
          continue;
        }
      write_size (writer, walk->dims[axis], "%s_length%d", name, axis);
      g_string_append_printf (sum, "rest (quotient (i, %s_period%d), %s_length%d)", name, axis, name, axis);
    }
  g_string_append_printf (writer->text, "int locate_%s (int i) { return %s_offset%s; }\n", name, name, sum->str);
}

static void
write_window (const Writer *writer, const GschedWindow *window)
{
  const struct
  {
    const char *name;
    const gint64 *values;
  } members[] = {
    { "INPUT", window->input },     { "OUTPUT", window->output },     { "KERNEL", window->kernel },
    { "STRIDE", window->stride },   { "DILATION", window->dilation }, { "PAD", window->pad },
    { "PAD_END", window->pad_end },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (members); i++)
    {
      const char *name = members[i].name;

      for (guint axis = 0; axis < GSCHED_WINDOW_RANK; axis++)
        write_size (writer, members[i].values[axis], "%s%u", name, axis);
      g_string_append_printf (writer->text, "#define %s ivec3 (%s0, %s1, %s2)\n", name, name, name, name);
    }
}

static void
write_product (const Writer *writer, const GschedProduct *product)
{
  static const char *const names[] = { "BATCHES", "M",      "N",        "K",      "SPLITS",
                                       "DEPTH",   "A_DOWN", "A_ACROSS", "B_DOWN", "B_ACROSS" };
  const gint64 values[] = { product->batches,
                            product->m,
                            product->n,
                            product->k,
                            product->splits,
                            product->depth,
                            product->a_strides[0],
                            product->a_strides[1],
                            product->b_strides[0],
                            product->b_strides[1] };

  for (gsize i = 0; i < G_N_ELEMENTS (names); i++)
    write_size (writer, values[i], "%s", names[i]);
  write_walk (writer, "a_batch", &product->a_batches);
  write_walk (writer, "b_batch", &product->b_batches);
}

static void
write_head (const Writer *writer)
{
  const GschedHead *head = &writer->stage->head;

  write_size (writer, writer->stage->count, "COUNT");
  if (head->kind == GSCHED_HEAD_SAMPLE || head->kind == GSCHED_HEAD_REDUCE)
    {
      write_size (writer, head->axis.length, "LENGTH");
      write_size (writer, head->axis.inner, "INNER");
      write_size (writer, head->axis.count, "PLACES");
      write_size (writer, head->axis.taps, "TAPS");
      write_size (writer, (gint32) head->axis.fill, "FILL");
    }
  if (head->kind == GSCHED_HEAD_POOL || (head->flags & GSCHED_HEAD_CONVOLVES))
    write_window (writer, &head->window);
  if (head->kind == GSCHED_HEAD_PRODUCT)
    write_product (writer, &head->product);
}

static const char *
value_type (gboolean is_float)
{
  return is_float ? "float" : "int";
}

static void
write_argument (const Writer *writer, guint32 binding, const char *access, const char *name, const GschedDtype *dtype)
{
  const char *type = dtype->bits == 8    ? "uint8_t"
                     : dtype->bits == 64 ? "ivec2"
                                         : value_type (gsched_dtype_is_float (dtype));
  const char *aliasing = gsched_stage_is_in_place (writer->stage) ? "" : "restrict ";

  g_string_append_printf (writer->text, "layout (binding = %u) %s%s buffer B%u { %s %s[]; };\n", binding, aliasing,
                          access, binding, type, name);
}

static void
write_arguments (const Writer *writer)
{
  const GschedStage *stage = writer->stage;

  for (guint32 i = 0; i < stage->n_inputs + stage->operands.len; i++)
    {
      const GschedPath *path = i < stage->n_inputs ? &stage->inputs[i] : &stage->operands.data[i - stage->n_inputs];
      g_autofree char *name =
          i < stage->n_inputs ? g_strdup_printf ("input%u", i) : g_strdup_printf ("operand%u", i - stage->n_inputs);

      write_argument (writer, i, "readonly", name, path->dtype);
      if (i >= stage->n_inputs)
        write_walk (writer, name, &path->walk);
    }
  write_argument (writer, stage->n_inputs + stage->operands.len, "writeonly", "result", stage->result.dtype);
  write_walk (writer, "result", &stage->result.walk);
}

static void
write_instruction (GString *text, guint32 index, const GschedInstruction *instruction)
{
#define SPELL(name, floats, integers) [GSCHED_CODE_##name] = { #integers, #floats },
  static const char *const expressions[][2] = { [GSCHED_CODE_HEAD] = { "head", "head" },
                                                [GSCHED_CODE_TO_FLOAT] = { NULL, "float (a)" },
                                                [GSCHED_CODE_TO_INT] = { "to_int (a)" },
                                                GSCHED_FOR_EACH_ARITHMETIC (SPELL) };
  const char *type = value_type (instruction->is_float);

  g_string_append_printf (text, "  %s v%u = ", type, index);
  if (instruction->code == GSCHED_CODE_LOAD)
    g_string_append_printf (text, "%s (operand%u[locate_operand%u (i)])", type, instruction->bits, instruction->bits);
  else if (instruction->code == GSCHED_CODE_LITERAL)
    g_string_append_printf (text, "%s (%uu)", instruction->is_float ? "uintBitsToFloat" : "int", instruction->bits);
  else
    for (const char *start = expressions[instruction->code][instruction->is_float], *at = start; *at != '\0'; at++)
      {
        if ((*at == 'a' || *at == 'b') && (at == start || !g_ascii_isalpha (at[-1])) && !g_ascii_isalpha (at[1]))
          g_string_append_printf (text, "v%u", *at == 'a' ? instruction->a : instruction->b);
        else
          g_string_append_c (text, *at);
      }
  g_string_append (text, ";\n");
}

static void
write_formula (const Writer *writer)
{
  const GschedStage *stage = writer->stage;

  g_string_append (writer->text, "VALUE compute (int i, HEAD head) {\n");
  for (guint32 i = 0; i < stage->formula.len; i++)
    write_instruction (writer->text, i, &stage->formula.data[i]);
  g_string_append_printf (writer->text,
                          "  return v%u;\n}\nvoid store (int i, VALUE value) { result[locate_result (i)] = %s; }\n",
                          stage->value, stage->result.dtype->bits == 8 ? "uint8_t (uint (value))" : "value");
}

static void
write_switches (const Writer *writer)
{
  const GschedStage *stage = writer->stage;
  const GschedHead *head = &stage->head;
  const struct
  {
    const char *name;
    int value;
  } switches[] = {
    { "WORKGROUP", GSCHED_STAGE_WORKGROUP },
    { "ITEMS", count_items (stage) },
    { "LANES", count_lanes (head) },
    { "TILE", find_tile (head) },
    { "IS_WEIGHTED", stage->n_inputs > 2 },
    { "HAS_WIDE_INDICES", stage->n_inputs > 1 && stage->inputs[1].dtype->bits == 64 },
    { "TAKES_MAXIMUM", (head->flags & GSCHED_HEAD_TAKES_MAXIMUM) != 0 },
    { "COUNTS_PADDING", (head->flags & GSCHED_HEAD_COUNTS_PADDING) != 0 },
    { "CONVOLVES", (head->flags & GSCHED_HEAD_CONVOLVES) != 0 },
    { "TRANSPOSES", (head->flags & GSCHED_HEAD_TRANSPOSES) != 0 },
  };

  for (gsize i = 0; i < G_N_ELEMENTS (switches); i++)
    g_string_append_printf (writer->text, "#define %s %d\n", switches[i].name, switches[i].value);
  g_string_append_printf (writer->text, "#define HEAD %s\n#define VALUE %s\n",
                          value_type (stage->n_inputs == 0 || gsched_dtype_is_float (stage->inputs[0].dtype)),
                          value_type (gsched_dtype_is_float (stage->result.dtype)));
}

static void
write_file (const Writer *writer, const char *name)
{
  g_autofree char *path = g_strdup_printf ("/org/gsched/shaders/%s.glsl", name);
  g_autoptr (GBytes) text = g_resource_lookup_data (gsched_shaders_get_resource (), path, 0, NULL);

  g_string_append (writer->text, g_bytes_get_data (text, NULL));
}

char *
gsched_stage_write_glsl (const GschedStage *stage, GschedStageKernel *compiled)
{
  static const char *const mains[] = { [GSCHED_HEAD_NONE] = "map",
                                       [GSCHED_HEAD_SAMPLE] = "sample",
                                       [GSCHED_HEAD_REDUCE] = "reduce",
                                       [GSCHED_HEAD_POOL] = "pool",
                                       [GSCHED_HEAD_PRODUCT] = "product" };
  Writer writer = { stage, compiled, g_string_new ("#version 450\n#define UNROLL [[unroll]]\n") };

  write_switches (&writer);
  write_file (&writer, "common");
  write_head (&writer);
  write_arguments (&writer);
  write_formula (&writer);
  write_file (&writer, mains[stage->head.kind]);
  return g_string_free (writer.text, FALSE);
}
