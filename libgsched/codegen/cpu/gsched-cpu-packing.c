/* Finds the products that have constant weights, adds kernels that copy those, and rewrites the loads to match.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/cpu/gsched-cpu-packing.h"

#include "codegen/cpu/gsched-cpu-formula.h"
#include "codegen/cpu/gsched-cpu-templates.h"
#include "ir/gsched-ir-statements.h"

#define VECTOR_WIDTH (GSCHED_VECTOR_BYTES / sizeof (float))
/* A product with few rows reads each weight about once, so larger weights are not worth the memory of a copy. */
#define MAX_WEIGHTS_FOR_FEW_ROWS ((gint64) 1 << 18)

/* The instructions of a formula that loads from panels. */
enum
{
  PANEL_LANE,
  PANEL_NUMBER,
  PANEL_GAP,
  PANEL_START,
  PANEL_OFFSET,
  PANEL_ADDRESS,
  PANEL_LOAD,
};

/* All that decides the elements of a copy. It has no gaps, so that memcmp() can compare two. */
typedef struct
{
  GschedIrBuffer *source;
  gint64 first;
  GschedAffine address;                   /* in the source, without the lanes */
  GschedAffine packed;                    /* in the copy, likewise */
  gint64 lengths[GSCHED_MAX_KERNEL_AXES]; /* by axis of the product: 0 for one that the two above lack */
  gint64 n_lanes;                         /* along which vectors lie */
  gint64 lane_stride;                     /* in the source */
  gint64 width;
  gint64 pitch; /* of the panels */
  gint64 count;
} Layout;

typedef struct
{
  Layout layout;
  GschedIrBuffer *buffer;
} Copy;

typedef struct
{
  GschedIr *ir;
  GschedFusedSteps steps;      /* the new list */
  guint8 *is_constant;         /* by buffer that was there before */
  GSCHED_VECTOR (Copy) copies; /* that still have the elements of their sources */
} Packer;

/* A product, and its operand that is to be packed. */
typedef struct
{
  GschedFusedStep *step;
  GschedKernelIr *kernel;
  guint operand;
  guint32 argument;
  GschedAxes lanes;
  gboolean is_depthwise;
} Weights;

GschedPanels
gsched_cpu_get_panels (const GschedKernelIr *kernel)
{
  const GschedInstruction *instructions = kernel->operands[kernel->panel_operand].instructions.data;

  gsched_assert (kernel->panel_width > 0 && kernel->operands[kernel->panel_operand].value == PANEL_LOAD);

  return (GschedPanels){
    .width = kernel->panel_width,
    .pitch = instructions[PANEL_GAP].number.i + kernel->panel_width,
    .argument = instructions[PANEL_LOAD].argument,
    .address = &kernel->affines.data[instructions[PANEL_OFFSET].affine],
  };
}

/* Writing formulas */

static guint32
emit (GschedFormula *formula, GschedInstruction instruction, guint32 a, guint32 b)
{
  instruction.operands[0] = a;
  instruction.operands[1] = b;
  instruction.operands[2] = GSCHED_NONE;
  gsched_vector_push (&formula->instructions, instruction);
  return formula->instructions.len - 1;
}

static guint32
emit_index (GschedFormula *formula, GschedInstruction instruction, guint32 a, guint32 b)
{
  instruction.type = GSCHED_SCALAR_INDEX;
  return emit (formula, instruction, a, b);
}

static guint32
emit_affine (GschedKernelIr *kernel, GschedFormula *formula, const GschedAffine *affine)
{
  GschedInstruction index = { .kind = GSCHED_INSTRUCTION_AFFINE, .affine = kernel->affines.len };

  gsched_vector_push (&kernel->affines, *affine);
  return emit_index (formula, index, GSCHED_NONE, GSCHED_NONE);
}

static void
emit_load (GschedFormula *formula, guint32 argument, guint32 address)
{
  GschedInstruction load = { .kind = GSCHED_INSTRUCTION_LOAD, .type = GSCHED_SCALAR_F32, .argument = argument };

  formula->value = emit (formula, load, address, GSCHED_NONE);
}

/* Adds the position along @axes to an affine that lacks them. */
static GschedAffine
add_position (const GschedKernelIr *kernel, GschedAffine affine, GschedAxes axes)
{
  for (guint axis = axes.first; axis < axes.past; axis++)
    affine.strides[axis] = gsched_axes_count (kernel, (GschedAxes){ .first = axis + 1, .past = axes.past });
  return affine;
}

static void
load_from_copy (const Weights *weights, const Copy *copy)
{
  const Layout *layout = &copy->layout;
  GschedKernelIr *kernel = weights->kernel;
  GschedFormula *formula = &kernel->operands[weights->operand];
  GschedAffine lane = add_position (kernel, (GschedAffine){ 0 }, weights->lanes);
  GschedAffine offset = add_position (kernel, layout->packed, weights->lanes);
  GschedInstruction number = { .kind = GSCHED_INSTRUCTION_QUOTIENT, .number = gsched_number_from_int (layout->width) };
  GschedInstruction gap = { .kind = GSCHED_INSTRUCTION_LITERAL,
                            .number = gsched_number_from_int (layout->pitch - layout->width) };

  weights->step->kernel.memories.data[weights->argument] = (GschedArgumentMemory){ .buffer = copy->buffer };
  kernel->arguments.data[weights->argument] = (GschedKernelArgument){ .dtype = GSCHED_F32, .count = layout->count };
  kernel->max_index = MAX (kernel->max_index, layout->count);
  formula->instructions.len = 0;
  if (weights->is_depthwise)
    {
      emit_load (formula, weights->argument, emit_affine (kernel, formula, &offset));
      return;
    }

  emit_affine (kernel, formula, &lane);
  emit_index (formula, number, PANEL_LANE, GSCHED_NONE);
  emit_index (formula, gap, GSCHED_NONE, GSCHED_NONE);
  emit_index (formula, (GschedInstruction){ .opcode = GSCHED_OPCODE_MUL }, PANEL_NUMBER, PANEL_GAP);
  emit_affine (kernel, formula, &offset);
  emit_index (formula, (GschedInstruction){ .opcode = GSCHED_OPCODE_ADD }, PANEL_START, PANEL_OFFSET);
  emit_load (formula, weights->argument, PANEL_ADDRESS);
  kernel->panel_width = layout->width;
  kernel->panel_operand = weights->operand;
}

/* Copying */

/* @addresses are those of the source and of the copy. */
static void
append_axis (GschedKernelIr *map, GschedAffine *addresses, gint64 length, gint64 source_stride, gint64 stride)
{
  if (length < 2)
    return;
  addresses[0].strides[map->n_axes] = source_stride;
  addresses[1].strides[map->n_axes] = stride;
  map->lengths[map->n_axes++] = length;
}

/* Adds a kernel that copies the first @n_lanes of each of @n_panels, from @first_panel on. */
static void
copy_panels (
    Packer *self, const Weights *weights, const Copy *copy, gint64 first_panel, gint64 n_panels, gint64 n_lanes)
{
  const Layout *layout = &copy->layout;
  GschedKernelArgument source = weights->kernel->arguments.data[weights->argument];
  GschedAffine addresses[2] = {
    { .offset = layout->address.offset + first_panel * layout->width * layout->lane_stride },
    { .offset = first_panel * layout->pitch },
  };
  GschedFusedStep step = { .origin = weights->step->origin };
  GschedKernelIr *map;

  if (n_panels == 0 || n_lanes == 0)
    return;

  map = step.kernel.ir = gsched_kernel_ir_new ();
  append_axis (map, addresses, n_panels, layout->width * layout->lane_stride, layout->pitch);
  for (guint axis = 0; axis < weights->kernel->n_axes; axis++)
    append_axis (map, addresses, layout->lengths[axis], layout->address.strides[axis], layout->packed.strides[axis]);
  append_axis (map, addresses, n_lanes, layout->lane_stride, 1);
  for (guint role = GSCHED_AXIS_ROW; role <= GSCHED_N_AXIS_ROLES; role++)
    map->first_axes[role] = map->n_axes;

  map->template = GSCHED_TEMPLATE_MAP;
  map->max_index = MAX (source.count, layout->count);
  emit_load (&map->result, 0, emit_affine (map, &map->result, &addresses[0]));
  map->result.address = emit_affine (map, &map->result, &addresses[1]);
  map->result.mask = GSCHED_NONE;
  gsched_vector_push (&map->arguments, source);
  gsched_vector_push (&map->arguments, ((GschedKernelArgument){ .dtype = GSCHED_F32, .count = layout->count }));

  gsched_vector_push (&step.kernel.memories, weights->step->kernel.memories.data[weights->argument]);
  gsched_vector_push (&step.kernel.memories, (GschedArgumentMemory){ .buffer = copy->buffer });
  gsched_vector_push (&step.parts, step.origin);
  gsched_vector_push (&self->steps, step);
}

static const Copy *
find_or_copy (Packer *self, const Weights *weights, const Layout *layout)
{
  gint64 n_whole = layout->n_lanes / layout->width;
  Copy copy = { .layout = *layout };

  GSCHED_EACH (known, &self->copies)
    if (memcmp (&known->layout, layout, sizeof *layout) == 0)
      return known;

  copy.buffer = gsched_ir_add_buffer (self->ir, GSCHED_F32, gsched_dim (layout->count));
  copy.buffer->name = layout->source->name;
  copy_panels (self, weights, &copy, 0, n_whole, layout->width);
  copy_panels (self, weights, &copy, n_whole, 1, layout->n_lanes % layout->width);
  gsched_vector_push (&self->copies, copy);
  return gsched_vector_last (&self->copies);
}

/* Keeps only the copies that a product after @step can still use. */
static void
forget_stale_copies (Packer *self, const GschedFusedStep *step)
{
  guint32 n_kept = 0;

  /* A statement might begin or end a branch. A kernel might write other constants to a temporary. */
  GSCHED_EACH (copy, &self->copies)
    if (step->statement == NULL && copy->layout.source != gsched_bound_kernel_get_result (&step->kernel)->buffer)
      self->copies.data[n_kept++] = *copy;
  self->copies.len = n_kept;
}

/* Choosing */

static guint
count_loads (const GschedFormula *formula, guint32 argument)
{
  guint count = 0;

  GSCHED_EACH (instruction, &formula->instructions)
    count += instruction->kind == GSCHED_INSTRUCTION_LOAD && instruction->argument == argument;
  return count;
}

/* If the operand is the kernel's only load of some constant, this sets the argument and returns the address. */
static const GschedAffine *
find_constant_load (const Packer *self, Weights *weights)
{
  const GschedKernelIr *kernel = weights->kernel;
  const GschedFormula *formula = &kernel->operands[weights->operand];
  const GschedInstruction *load = &formula->instructions.data[formula->value];
  guint32 argument = load->argument;

  if (load->kind != GSCHED_INSTRUCTION_LOAD || load->operands[1] != GSCHED_NONE)
    return NULL;
  if (!self->is_constant[weights->step->kernel.memories.data[argument].buffer->index])
    return NULL;
  if (count_loads (&kernel->operands[1 - weights->operand], argument) + count_loads (&kernel->result, argument) > 0)
    return NULL;
  weights->argument = argument;
  return gsched_formula_find_affine (kernel, formula, load->operands[0]);
}

/* Whether one of the formula's loads runs through memory along the fastest of @axes. */
static gboolean
reads_along (const GschedKernelIr *kernel, const GschedFormula *formula, GschedAxes axes)
{
  GSCHED_EACH (load, &formula->instructions)
    if (load->kind == GSCHED_INSTRUCTION_LOAD && axes.first < axes.past)
      {
        const GschedAffine *address = gsched_formula_find_affine (kernel, formula, load->operands[0]);

        if (address != NULL && address->strides[axes.past - 1] == 1)
          return TRUE;
      }
  return FALSE;
}

/* Where input and result are both planes, as in NCHW, vectors do better along their pixels if there are enough. */
static gboolean
suits_panels (const Weights *weights)
{
  const GschedKernelIr *kernel = weights->kernel;
  GschedAxisSpan others = gsched_span_of_role (kernel, GSCHED_AXIS_COLUMN - weights->operand);
  const GschedAffine *target = gsched_formula_find_affine (kernel, &kernel->result, kernel->result.address);
  gint64 n_lanes = gsched_axes_count (kernel, weights->lanes);

  if (n_lanes <= GSCHED_FEW_ROWS)
    return FALSE;
  if (others.count <= GSCHED_FEW_ROWS)
    return kernel->arguments.data[weights->argument].count <= MAX_WEIGHTS_FOR_FEW_ROWS;
  if (others.count < (gint64) VECTOR_WIDTH || target->strides[others.axes.past - 1] != 1)
    return TRUE;
  return !reads_along (kernel, &kernel->operands[1 - weights->operand], others.axes);
}

/* Lays out those of @axes along which the weights differ, or all of them, around what has @count elements so far. */
static void
lay_out_axes (const GschedKernelIr *kernel, GschedAxes axes, gboolean keeps_all, Layout *layout)
{
  for (guint axis = axes.past; axis-- > axes.first;)
    if (keeps_all || layout->address.strides[axis] != 0)
      {
        layout->lengths[axis] = kernel->lengths[axis];
        layout->packed.strides[axis] = layout->count;
        layout->count *= kernel->lengths[axis];
      }
}

/* Returns whether the weights can be copied within the bounds of folding. */
static gboolean
lay_out (const Weights *weights, const GschedAffine *address, Layout *layout)
{
  const GschedKernelIr *kernel = weights->kernel;
  const GschedArgumentMemory *memory = &weights->step->kernel.memories.data[weights->argument];
  guint64 source_bytes = kernel->arguments.data[weights->argument].count * gsched_dtype_size (memory->buffer->dtype);
  gint64 n_lanes = gsched_axes_count (kernel, weights->lanes);
  guint64 n_panels = weights->is_depthwise ? 1 : gsched_divide_up (n_lanes, gsched_cpu_loops_get (0)->panel_width);

  *layout = (Layout){ .source = memory->buffer, .first = memory->first, .address = *address, .n_lanes = n_lanes };
  if (!gsched_axes_find_stride (kernel, weights->lanes, address, &layout->lane_stride))
    return FALSE;
  for (guint axis = weights->lanes.first; axis < weights->lanes.past; axis++)
    layout->address.strides[axis] = 0;

  layout->count = layout->width = (gint64) gsched_align_up (gsched_divide_up (n_lanes, n_panels), VECTOR_WIDTH);
  lay_out_axes (kernel, gsched_axes_of_role (kernel, GSCHED_AXIS_INNER), TRUE, layout);
  layout->pitch = layout->count;
  layout->count *= (gint64) gsched_divide_up (n_lanes, layout->width);
  lay_out_axes (kernel, gsched_axes_of_role (kernel, GSCHED_AXIS_OUTER), FALSE, layout);
  return (guint64) layout->count <= gsched_get_max_folded_bytes (source_bytes) / sizeof (float);
}

static gboolean
pack_operand (Packer *self, GschedFusedStep *step, guint operand)
{
  GschedKernelIr *kernel = step->kernel.ir;
  Weights weights = {
    .step = step,
    .kernel = kernel,
    .operand = operand,
    .lanes = gsched_axes_of_role (kernel, GSCHED_AXIS_ROW + operand),
    .is_depthwise = gsched_cpu_has_channels_last (kernel),
  };
  const GschedAffine *address = find_constant_load (self, &weights);
  Layout layout;

  if (address == NULL)
    return FALSE;
  if (weights.is_depthwise)
    {
      weights.lanes = (GschedAxes){ .first = weights.lanes.first - 1, .past = weights.lanes.first };
      if (operand != 0 || address->strides[weights.lanes.first] == 1)
        return FALSE;
    }
  else if (!suits_panels (&weights))
    {
      return FALSE;
    }

  if (!lay_out (&weights, address, &layout))
    return FALSE;
  load_from_copy (&weights, find_or_copy (self, &weights, &layout));
  return TRUE;
}

/* By buffer: whether folding is likely to make it a constant. If that is wrong, each run makes the copy. */
static guint8 *
find_constants (const GschedIr *ir, const GschedFusedSteps *steps)
{
  guint8 *is_constant = g_malloc0 (ir->buffers.len + 1);

  GSCHED_EACH (buffer, &ir->buffers)
    is_constant[(*buffer)->index] = (*buffer)->constant != NULL || !(*buffer)->is_external;

  GSCHED_EACH (step, steps)
    {
      const GschedArgumentMemories *memories = &step->kernel.memories;

      for (guint32 i = 0; step->statement != NULL && i < step->statement->n_uses; i++)
        if (step->statement->uses[i].access & GSCHED_ACCESS_WRITE)
          is_constant[step->statement->uses[i].buffer->index] = FALSE;
      GSCHED_EACH (memory, memories)
        if (!is_constant[memory->buffer->index] || (step->origin != NULL && step->origin->stays_apart))
          is_constant[gsched_vector_last (memories)->buffer->index] = FALSE;
    }
  return is_constant;
}

static gboolean
is_candidate (const Packer *self, const GschedFusedStep *step)
{
  const GschedKernelIr *kernel = step->kernel.ir;

  if (kernel->template != GSCHED_TEMPLATE_PRODUCT || kernel->combined != GSCHED_SCALAR_F32)
    return FALSE;
  /* Folding leaves the kernels of an operator that stays apart alone, and runs a product of two constants only once. */
  return !step->origin->stays_apart &&
         !self->is_constant[gsched_bound_kernel_get_result (&step->kernel)->buffer->index];
}

void
gsched_cpu_pack_weights (GschedIr *ir, GschedFusedSteps *steps, GschedOriginFunc is_for_cpu, gconstpointer data)
{
  g_autofree guint8 *is_constant = find_constants (ir, steps);
  Packer self = { .ir = ir, .is_constant = is_constant };

  GSCHED_EACH (step, steps)
    {
      if (step->statement == NULL && step->origin != NULL && is_candidate (&self, step) &&
          is_for_cpu (step->origin, data))
        for (guint operand = 0; operand < 2; operand++)
          if (pack_operand (&self, step, operand))
            break;
      forget_stale_copies (&self, step);
      gsched_vector_push (&self.steps, *step);
    }

  gsched_vector_clear (&self.copies);
  gsched_vector_clear (steps);
  *steps = self.steps;
}
