/* Goes through the statements, and builds the kernels of each store and of each value that fusion stores, at its turn.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/gsched-fused.h"

#include "ir/gsched-ir-statements.h"

typedef struct
{
  GschedIr *ir;
  const GschedValueFacts *facts;
  GschedLocation *homes;
  GschedFusedSteps *steps;
  const GschedIrOrigin *origin;       /* of the value or the store that is being written */
  const GschedIrOrigin *store_origin; /* of the store whose target is that value's home, or NULL */
} Sequencer;

static void write_value (Sequencer *self, GschedIrValue *value, gboolean is_computed, GschedLocation location);

void
gsched_fused_step_clear (GschedFusedStep *step)
{
  gsched_bound_kernel_clear (&step->kernel);
  gsched_vector_clear (&step->parts);
}

static void
truncate_steps (GschedFusedSteps *steps, guint32 count)
{
  while (steps->len > count)
    gsched_fused_step_clear (&steps->data[--steps->len]);
}

void
gsched_fused_steps_clear (GschedFusedSteps *steps)
{
  truncate_steps (steps, 0);
  gsched_vector_clear (steps);
}

/* Kernels */

static void
add_part (GschedFusedStep *step, const GschedIrOrigin *origin)
{
  if (origin != NULL && (step->parts.len == 0 || *gsched_vector_last (&step->parts) != origin))
    gsched_vector_push (&step->parts, origin);
}

static int
compare_values (const void *a, const void *b)
{
  return GSCHED_COMPARE ((*(const GschedIrValue *const *) a)->index, (*(const GschedIrValue *const *) b)->index);
}

/* An operator's values are neighbours in the IR, so in that order each operator comes once. One that only makes a
 * constant does no work in the kernel. */
static void
list_parts (const Sequencer *self, GschedFusedStep *step)
{
  GschedIrValues *computed = &step->kernel.computed;

  if (computed->len > 0)
    qsort (computed->data, computed->len, sizeof (gpointer), compare_values);
  GSCHED_EACH (value, computed)
    if (!self->facts[(*value)->index].is_constant && (*value)->kind != GSCHED_IR_RESHAPE)
      add_part (step, (*value)->origin);
  add_part (step, step->origin);
  add_part (step, self->store_origin);
}

/* Gives a value a buffer of its own, and writes it there. */
static void
store_apart (Sequencer *self, GschedIrValue *value)
{
  GschedLocation home = gsched_add_home (value);

  write_value (self, value, TRUE, home);
  self->homes[value->index] = home;
}

static void
add_kernel (Sequencer *self, GschedIrValue *value, gboolean is_computed, const GschedDestination *destination)
{
  GschedFusedStep step = { .origin = self->origin };

  for (;;)
    {
      GschedIrValue *to_store = gsched_build_kernel (value, is_computed, destination, self->homes, &step.kernel);

      if (to_store == NULL)
        break;
      store_apart (self, to_store);
    }

  GSCHED_EACH (memory, &step.kernel.memories)
    if (memory != gsched_bound_kernel_get_result (&step.kernel) && memory->buffer == destination->location.buffer)
      step.kernel.ir->is_in_place = TRUE;
  list_parts (self, &step);
  gsched_vector_push (self->steps, step);
}

/* Values of several kernels */

static gboolean
lies_at (const Sequencer *self, GschedIrValue *value, GschedLocation location)
{
  const GschedIrValue *source = gsched_skip_unstored_reshapes (value, self->homes);
  GschedLocation home = self->homes[source->index];

  if (home.buffer == NULL && source->kind == GSCHED_IR_READ)
    home = (GschedLocation){ .buffer = source->read.buffer, .first = source->read.first };
  return home.buffer == location.buffer && home.first == location.first;
}

/* Each part is written straight to its place, so a convolution before a concat needs no copy. */
static void
write_concat (Sequencer *self, const GschedIrValue *concat, GschedDestination destination)
{
  for (guint32 i = 0; i < concat->n_operands; i++)
    {
      GschedIrValue *part = concat->operands[i];

      if (gsched_ir_is_empty (part))
        continue;
      add_kernel (self, part, FALSE, &destination);
      destination.location.first += gsched_ir_get_length (part, concat->axis) * destination.strides[concat->axis];
    }
}

static void
write_value (Sequencer *self, GschedIrValue *value, gboolean is_computed, GschedLocation location)
{
  GschedDestination destination = gsched_destination_new (value, location);

  is_computed |= self->homes[value->index].buffer == NULL;
  if (is_computed && value->kind == GSCHED_IR_CONCAT)
    {
      write_concat (self, value, destination);
      return;
    }

  if (is_computed && value->kind == GSCHED_IR_SCATTER && !lies_at (self, value->operands[0], location))
    add_kernel (self, value->operands[0], FALSE, &destination);
  add_kernel (self, value, is_computed, &destination);
}

/* Stores, whose target may be among what they read */

static gboolean
overlaps_target (const GschedBoundKernel *kernel, guint32 argument, GschedLocation target, gint64 count)
{
  const GschedArgumentMemory *memory = &kernel->memories.data[argument];

  return memory->buffer == target.buffer &&
         gsched_ranges_overlap (memory->first + memory->skip, kernel->ir->arguments.data[argument].count - memory->skip,
                                target.first, count);
}

/* Whether a load of the result's formula gets the very element that the formula writes. */
static gboolean
loads_own_element (const GschedBoundKernel *kernel, const GschedInstruction *load)
{
  const GschedKernelIr *ir = kernel->ir;
  gboolean has_same_base =
      kernel->memories.data[load->argument].first == gsched_bound_kernel_get_result (kernel)->first;

  return ir->template != GSCHED_TEMPLATE_SCATTER && has_same_base && load->operands[0] == ir->result.address;
}

/* Whether the kernel reads elements of the target that may have been written by then. */
static gboolean
reads_target (const GschedBoundKernel *kernel, GschedLocation target, gint64 count, gboolean is_alone)
{
  const GschedKernelIr *ir = kernel->ir;

  for (guint i = 0; i < ir->n_operands; i++)
    GSCHED_EACH (instruction, &ir->operands[i].instructions)
      if (instruction->kind == GSCHED_INSTRUCTION_LOAD &&
          overlaps_target (kernel, instruction->argument, target, count))
        return TRUE;

  GSCHED_EACH (instruction, &ir->result.instructions)
    {
      if (instruction->kind != GSCHED_INSTRUCTION_LOAD ||
          !overlaps_target (kernel, instruction->argument, target, count))
        continue;
      if (!is_alone || !loads_own_element (kernel, instruction))
        return TRUE;
    }
  return FALSE;
}

/* Whether the steps from @first on, which write the target, give what they would if they first read all of it. */
static gboolean
are_safe_in_place (const Sequencer *self, guint32 first, GschedLocation target, gint64 count)
{
  for (guint32 index = first; index < self->steps->len; index++)
    if (reads_target (&self->steps->data[index].kernel, target, count, self->steps->len == first + 1))
      return FALSE;
  return TRUE;
}

/* Takes back the steps from @first on, and the homes that were added for them. */
static void
take_back (Sequencer *self, guint32 first, guint32 first_buffer)
{
  for (guint32 index = first; index < self->steps->len; index++)
    GSCHED_EACH (value, &self->steps->data[index].kernel.computed)
      {
        GschedLocation *home = &self->homes[(*value)->index];

        if (home->buffer != NULL && home->buffer->index >= first_buffer)
          home->buffer = NULL;
      }
  truncate_steps (self->steps, first);
}

static void
add_statement (Sequencer *self, const GschedIrStatement *statement)
{
  GschedFusedStep step = { .statement = statement, .origin = statement->origin };

  if (statement->kind == GSCHED_IR_STORE)
    add_part (&step, step.origin);
  gsched_vector_push (self->steps, step);
}

/* For a scatter into its own base, whose updates or indices read that too. Those are found first, so that the base
 * needs no copy. */
static void
scatter_in_place (Sequencer *self, GschedIrValue *scatter, GschedLocation target)
{
  GschedIrValues stored = { 0 };

  for (guint32 i = 1; i < scatter->n_operands; i++)
    {
      GschedIrValue *operand = scatter->operands[i];

      if (self->homes[operand->index].buffer == NULL && !self->facts[operand->index].reads_nothing)
        {
          store_apart (self, operand);
          gsched_vector_push (&stored, operand);
        }
    }
  write_value (self, scatter, FALSE, target);

  /* The temporaries serve this store alone. */
  GSCHED_EACH (operand, &stored)
    self->homes[(*operand)->index] = (GschedLocation){ 0 };
  gsched_vector_clear (&stored);
}

static void
add_store (Sequencer *self, const GschedIrStatement *store)
{
  GschedLocation target = { .buffer = store->uses->buffer, .first = store->first };
  GschedIrValue *value = gsched_skip_unstored_reshapes (store->value, self->homes);
  guint32 first = self->steps->len;
  guint32 first_buffer = self->ir->buffers.len;
  GschedLocation home = self->homes[value->index];

  if (gsched_ir_is_empty (value) && target.buffer->tensor != NULL)
    add_statement (self, store);
  if (gsched_ir_is_empty (value) || lies_at (self, value, target))
    return;

  /* First try to write the target directly. That is wrong only if the kernels also read it. */
  self->origin = store->origin;
  self->store_origin = NULL;
  write_value (self, value, FALSE, target);
  if (are_safe_in_place (self, first, target, gsched_ir_get_n_elements (value)))
    return;

  take_back (self, first, first_buffer);
  if (value->kind == GSCHED_IR_SCATTER && lies_at (self, value->operands[0], target))
    {
      scatter_in_place (self, value, target);
      return;
    }

  /* It goes through a temporary, which serves this store alone. */
  store_apart (self, value);
  write_value (self, value, FALSE, target);
  self->homes[value->index] = home;
}

/* By value: the origin of the store whose target is its home, or NULL. */
static const GschedIrOrigin **
find_store_origins (const Sequencer *self)
{
  const GschedIrOrigin **store_origins = g_new0 (const GschedIrOrigin *, self->ir->values.len + 1);

  GSCHED_EACH (store, &self->ir->statements)
    {
      guint32 value;

      if (store->kind != GSCHED_IR_STORE)
        continue;
      value = gsched_ir_skip_reshapes (store->value)->index;
      if (self->homes[value].buffer == store->uses->buffer)
        store_origins[value] = store->origin;
    }
  return store_origins;
}

void
gsched_fuse (GschedIr *ir, const GschedTarget *target, GschedFusedSteps *steps)
{
  g_autofree GschedValueFacts *facts = gsched_value_facts_new (ir);
  g_autofree GschedLocation *homes = gsched_fusion_decide (ir, facts, target);
  Sequencer self = { .ir = ir, .facts = facts, .homes = homes, .steps = steps };
  g_autofree const GschedIrOrigin **store_origins = find_store_origins (&self);
  guint32 next_value = 0;

  gsched_assert (ir->error == NULL && ir->block == GSCHED_NONE);

  for (guint32 position = 0; position < ir->statements.len; position++)
    {
      const GschedIrStatement *statement = &ir->statements.data[position];

      for (; next_value < ir->values.len && ir->values.data[next_value]->position <= position; next_value++)
        {
          self.origin = ir->values.data[next_value]->origin;
          self.store_origin = store_origins[next_value];
          if (homes[next_value].buffer != NULL)
            write_value (&self, ir->values.data[next_value], TRUE, homes[next_value]);
        }

      if (statement->kind == GSCHED_IR_STORE)
        add_store (&self, statement);
      else
        add_statement (&self, statement);
    }
}
