/* Goes through the values from the last to the first. By the time that it comes to one, it has seen all of its users,
 * and so knows which kernels ask for it, and how. It takes time linear in the IR.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/gsched-fusion.h"

/* This bounds a shader's length, and the recursion that builds its formulas. */
#define MAX_VALUES_IN_A_KERNEL 1024
/* A cast and a scale are worth doing again for each use of an element, since that saves a pass over memory. */
#define MAX_REPEATED_STEPS 3
/* An axis of weights that is no longer is taken for the taps of a window. */
#define MAX_WINDOW_LENGTH 32

/* A kernel that is being gathered. */
typedef struct
{
  guint32 position;
  guint32 block;
  const GschedIrOrigin *origin;
  gboolean is_constant; /* its result is */
  gboolean has_template;
  guint n_inputs; /* at most, if no further value joined it */
  guint n_values;
} Kernel;

/* How a value is asked for. */
typedef struct
{
  Kernel *kernel;         /* NULL if nothing needs it. Of several, the last that asked */
  gconstpointer indices;  /* a token: two demands with the same one ask for the same elements */
  guint32 position;       /* of the latest kernel */
  gboolean is_shared;     /* it is asked for at several indices, or by several kernels */
  gboolean is_repeated;   /* an element is asked for more than once */
  gboolean is_one_to_one; /* each element goes into exactly one of the kernel's result */
  gboolean is_result;     /* it is what a store statement writes, or a reshape of that */
  guint32 windowed_axes;  /* as bits: those along which overlapping windows slide */
} Demand;

typedef struct
{
  GschedIr *ir;
  const GschedTarget *target;
  const GschedValueFacts *facts; /* these three by value */
  Demand *demands;
  GschedLocation *homes;
} Fusion;

/* Passing demands on */

static gboolean
is_new_input (const Fusion *fusion, const GschedIrValue *value, const Kernel *kernel)
{
  return !fusion->facts[value->index].reads_nothing && fusion->demands[value->index].kernel != kernel;
}

static void
ask_for (const Fusion *fusion, const GschedIrValue *value, Demand demand)
{
  Demand *known = &fusion->demands[value->index];

  if (gsched_ir_is_empty (value))
    return;

  demand.kernel->n_inputs += is_new_input (fusion, value, demand.kernel);
  if (known->kernel != NULL)
    {
      demand.is_shared |= known->is_shared || known->indices != demand.indices;
      demand.is_one_to_one &= known->is_one_to_one;
      demand.is_result = FALSE;
      demand.windowed_axes |= known->windowed_axes;
      demand.position = MAX (demand.position, known->position);
    }
  *known = demand;
}

/* The demand of a new kernel for all of a value. The kernel has the place and the origin of @like, and no work yet. */
static Demand
start_kernel (const Fusion *fusion, Kernel like)
{
  Kernel *kernel = gsched_ir_allocate (fusion->ir, sizeof (Kernel));

  *kernel = (Kernel){
    .position = like.position,
    .block = like.block,
    .origin = like.origin,
    .is_constant = like.is_constant,
  };
  return (Demand){ .kernel = kernel, .indices = kernel, .position = like.position, .is_one_to_one = TRUE };
}

/* The demand for an operand that @user reads at other indices than its own. */
static Demand
reindex (Demand demand, const GschedIrValue *user, guint32 operand)
{
  demand.indices = &user->operands[operand];
  demand.is_one_to_one = FALSE;
  demand.windowed_axes = 0;
  return demand;
}

/* The axes of a view's source along which windows slide: those that two axes of the view move along, and those that
 * one of the view's own @windowed_axes does. */
static guint32
find_windowed_axes (const GschedIrValue *view, guint32 windowed_axes)
{
  guint32 seen = 0;
  guint32 found = 0;

  for (guint axis = 0; axis < view->rank; axis++)
    {
      guint32 source_axis = view->view.axes[axis].source_axis;

      if (source_axis == GSCHED_NONE || gsched_ir_get_length (view, axis) == 1)
        continue;
      if ((seen & 1U << source_axis) || (windowed_axes & 1U << axis))
        found |= 1U << source_axis;
      seen |= 1U << source_axis;
    }
  return found;
}

/* Whether a view or a gather has elements of its source more than once. One that has grown only by padding has not. */
static gboolean
repeats_source (const GschedIrValue *value)
{
  guint32 seen = 0;

  if (gsched_ir_get_n_elements (value) <= gsched_ir_get_n_elements (value->operands[0]))
    return FALSE;
  if (value->kind != GSCHED_IR_VIEW)
    return TRUE;

  for (guint axis = 0; axis < value->rank; axis++)
    {
      GschedViewAxis moved = value->view.axes[axis];

      if (moved.source_axis == GSCHED_NONE || moved.step == 0 || (seen & 1U << moved.source_axis))
        return TRUE;
      seen |= 1U << moved.source_axis;
    }
  return FALSE;
}

static void
ask_for_source (const Fusion *fusion, const GschedIrValue *value, Demand demand)
{
  Demand source = reindex (demand, value, 0);

  source.is_repeated |= repeats_source (value);
  source.is_one_to_one = demand.is_one_to_one && gsched_ir_only_moves (value) && gsched_ir_is_rearrangement (value);
  source.is_result &= value->kind == GSCHED_IR_RESHAPE;
  if (value->kind == GSCHED_IR_VIEW && source.is_repeated)
    source.windowed_axes = find_windowed_axes (value, demand.windowed_axes);
  ask_for (fusion, value->operands[0], source);
}

/* Of several products that meet in a map, the last to be ready takes it as its epilogue, so the others run early. */
static gboolean
has_later_epilogue (const Fusion *fusion, const GschedIrValue *map, const GschedIrValue *operand)
{
  const GschedValueFacts *own = &fusion->facts[operand->index];

  for (guint32 i = 0; own->is_epilogue && i < map->n_operands; i++)
    {
      const GschedValueFacts *other = &fusion->facts[map->operands[i]->index];

      if (other->is_epilogue && other->n_users == 1 && other->level > own->level)
        return TRUE;
    }
  return FALSE;
}

static void
ask_for_operands (const Fusion *fusion, const GschedIrValue *value, Demand demand)
{
  guint32 first = 0;

  /* The source of a view or a gather is read at other indices. The base of a scatter is written by a kernel of its own.
   */
  if (gsched_ir_only_moves (value) || value->kind == GSCHED_IR_GATHER)
    {
      ask_for_source (fusion, value, demand);
      first = 1;
    }
  else if (value->kind == GSCHED_IR_SCATTER)
    {
      ask_for (fusion, value->operands[0], start_kernel (fusion, *demand.kernel));
      demand = reindex (demand, value, 1);
      first = 1;
    }

  demand.is_result = FALSE;
  for (guint32 i = first; i < value->n_operands; i++)
    {
      Demand each = demand;

      if (value->kind == GSCHED_IR_CONCAT)
        each = start_kernel (fusion, *demand.kernel);
      else if (value->kind == GSCHED_IR_GATHER)
        each.is_one_to_one = FALSE;
      else if (value->kind == GSCHED_IR_MAP)
        each.is_one_to_one &= !has_later_epilogue (fusion, value, value->operands[i]);
      else if (value->kind != GSCHED_IR_SCATTER && value->kind != GSCHED_IR_TOTAL)
        each = reindex (demand, value, i);
      each.is_repeated |= gsched_ir_is_factor (value, i);
      ask_for (fusion, value->operands[i], each);
    }
}

/* Deciding */

static gboolean
has_room_for (const Fusion *fusion, const GschedIrValue *value, const Kernel *kernel)
{
  /* The value is among the inputs already, and its place there stands for the result's argument. */
  guint n_arguments = kernel->n_inputs;

  /* The parts of a concat get kernels of their own. */
  if (value->kind == GSCHED_IR_CONCAT)
    return TRUE;

  if (value->kind == GSCHED_IR_ROWS)
    n_arguments += value->rows.n_inputs;
  else if (value->kind == GSCHED_IR_ATTENTION)
    n_arguments += value->product.n_inputs;
  else
    for (guint32 i = 0; i < value->n_operands; i++)
      n_arguments += is_new_input (fusion, value->operands[i], kernel);
  return n_arguments <= fusion->target->max_arguments && kernel->n_values < MAX_VALUES_IN_A_KERNEL;
}

static gboolean
is_worth_folding (const GschedIrValue *value, const GschedValueFacts *facts)
{
  guint64 max_bytes = gsched_get_max_folded_bytes (facts->constant_bytes);

  return facts->is_constant &&
         (guint64) gsched_ir_get_n_elements (value) <= max_bytes / gsched_dtype_size (value->dtype);
}

/* Whether the value's kind of work fits into the kernel that asks for it. */
static gboolean
suits_kernel (const GschedIrValue *value, const GschedValueFacts *facts, const Demand *demand)
{
  gboolean can_be_template = demand->is_one_to_one && !demand->kernel->has_template;

  if (gsched_ir_takes_epilogue (value))
    return can_be_template;
  if (value->kind != GSCHED_IR_MAP && value->kind != GSCHED_IR_GATHER)
    return demand->is_result;

  /* An epilogue stays with its product, which would otherwise be stored without it. */
  if (facts->is_epilogue && !can_be_template)
    return FALSE;
  return !demand->is_repeated || facts->n_cheap_steps <= MAX_REPEATED_STEPS;
}

/* Whether a reshape of a view makes one of the @axes out of several, so that its indices have to be divided. */
static gboolean
joins_axes (const GschedIrValue *reshape, guint32 axes)
{
  const GschedIrValue *source = reshape->operands[0];

  if (source->kind != GSCHED_IR_VIEW)
    return FALSE;

  for (guint axis = 0; axis < reshape->rank; axis++)
    {
      if (!(axes & 1U << axis))
        continue;

      /* An axis is joined if one of the source's begins in the middle of it. */
      for (guint first = 0; first < source->rank; first++)
        {
          gint64 volume = gsched_ir_get_volume (source, first, source->rank);

          if (volume > gsched_ir_get_volume (reshape, axis + 1, reshape->rank) &&
              volume < gsched_ir_get_volume (reshape, axis, reshape->rank))
            return TRUE;
        }
    }
  return FALSE;
}

/* Padding of a long axis does not count: that is how a product is split, which differs with each size, so that plans
 * could not share a padded copy of the weights. */
static gboolean
pads_a_window (const GschedIrValue *view)
{
  const GschedIrValue *source = view->operands[0];

  for (guint axis = 0; axis < source->rank; axis++)
    if ((view->view.padded_axes & 1U << axis) && gsched_ir_get_length (source, axis) <= MAX_WINDOW_LENGTH)
      return TRUE;
  return FALSE;
}

static gboolean
must_store_free_value (const Fusion *fusion, const GschedIrValue *value, const Demand *demand)
{
  const GschedValueFacts *facts = &fusion->facts[value->index];
  gboolean is_pinned = value->origin != NULL && value->origin->device != NULL;

  if (value->kind == GSCHED_IR_READ)
    return demand->position > facts->expiry;

  /* A convolution after an upsampling would divide for each tap. */
  if (value->kind == GSCHED_IR_RESHAPE && !facts->reads_nothing)
    return joins_axes (value, demand->windowed_axes);
  if (value->kind != GSCHED_IR_VIEW || facts->reads_nothing)
    return FALSE;

  /* Weights that are padded once are plain memory to a product. */
  if (pads_a_window (value) && demand->is_repeated && !demand->kernel->is_constant && is_worth_folding (value, facts))
    return TRUE;
  return is_pinned && !gsched_may_share_a_kernel (fusion->target, value->origin, demand->kernel->origin);
}

static gboolean
must_store (const Fusion *fusion, const GschedIrValue *value)
{
  const GschedValueFacts *facts = &fusion->facts[value->index];
  const Demand *demand = &fusion->demands[value->index];
  const Kernel *kernel = demand->kernel;

  if (fusion->homes[value->index].buffer != NULL || facts->ends_chain)
    return TRUE;
  if (facts->is_enclosed)
    return FALSE;
  if (facts->is_free)
    return must_store_free_value (fusion, value, demand);

  if (demand->is_shared || !suits_kernel (value, facts, demand) || !has_room_for (fusion, value, kernel))
    return TRUE;
  if (is_worth_folding (value, facts) && !kernel->is_constant)
    return TRUE;

  /* Joining the kernel moves the work to that one's turn, and to its device. */
  if (demand->position > facts->expiry || value->block != kernel->block)
    return TRUE;
  return !gsched_may_share_a_kernel (fusion->target, value->origin, kernel->origin);
}

static void
decide (const Fusion *fusion, GschedIrValue *value)
{
  const GschedValueFacts *facts = &fusion->facts[value->index];
  GschedLocation *home = &fusion->homes[value->index];
  Demand demand = fusion->demands[value->index];

  if (demand.kernel == NULL)
    return;

  if (must_store (fusion, value))
    {
      Kernel own = {
        .position = value->position,
        .block = value->block,
        .origin = value->origin,
        .is_constant = facts->is_constant,
      };

      if (home->buffer == NULL)
        *home = gsched_add_home (value);
      demand = start_kernel (fusion, own);
    }
  else if (value->n_operands > 0 && !facts->reads_nothing)
    {
      /* Its operands take its place among the inputs. */
      demand.kernel->n_inputs--;
      demand.kernel->n_values++;
    }

  demand.kernel->has_template |= gsched_ir_takes_epilogue (value);
  ask_for_operands (fusion, value, demand);
}

/* Stores */

/* By buffer: the position of the one statement that writes it, if nothing reads it up to there; or GSCHED_NONE. */
static guint32 *
find_only_writes (const GschedIr *ir)
{
  guint32 *only_writes = gsched_indices_new (ir->buffers.len, GSCHED_NONE);
  g_autofree guint8 *is_used = g_malloc0 (ir->buffers.len + 1);

  for (guint32 position = 0; position < ir->statements.len; position++)
    for (guint32 i = 0; i < ir->statements.data[position].n_uses; i++)
      {
        const GschedIrUse *use = &ir->statements.data[position].uses[i];
        guint32 buffer = use->buffer->index;

        if (use->access & GSCHED_ACCESS_WRITE)
          only_writes[buffer] = is_used[buffer] ? GSCHED_NONE : position;
        is_used[buffer] = TRUE;
      }

  GSCHED_EACH (each, &ir->values)
    {
      const GschedIrValue *value = *each;

      if (value->kind == GSCHED_IR_READ && value->position <= only_writes[value->read.buffer->index])
        only_writes[value->read.buffer->index] = GSCHED_NONE;
    }
  return only_writes;
}

/* Whether the target of a store can be where its value lives, so that the value's other users need no second copy. */
static gboolean
can_be_home (const Fusion *fusion, const GschedIrStatement *store, const GschedIrValue *value)
{
  const GschedValueFacts *facts = &fusion->facts[value->index];

  if (facts->is_free || facts->is_constant || fusion->homes[value->index].buffer != NULL)
    return FALSE;
  return value->block == store->block && gsched_may_share_a_kernel (fusion->target, value->origin, store->origin);
}

static void
ask_for_stored_values (const Fusion *fusion)
{
  g_autofree guint32 *only_writes = find_only_writes (fusion->ir);

  for (guint32 position = 0; position < fusion->ir->statements.len; position++)
    {
      const GschedIrStatement *store = &fusion->ir->statements.data[position];
      const GschedIrValue *value;
      Demand demand;

      if (store->kind != GSCHED_IR_STORE || gsched_ir_is_empty (store->value))
        continue;

      value = gsched_ir_skip_reshapes (store->value);
      if (only_writes[store->uses->buffer->index] == position && can_be_home (fusion, store, value))
        fusion->homes[value->index] = (GschedLocation){ .buffer = store->uses->buffer, .first = store->first };

      demand = start_kernel (fusion, (Kernel){ .position = position, .block = store->block, .origin = store->origin });
      demand.is_result = TRUE;
      ask_for (fusion, store->value, demand);
    }
}

GschedLocation *
gsched_fusion_decide (GschedIr *ir, const GschedValueFacts *facts, const GschedTarget *target)
{
  g_autofree Demand *demands = g_new0 (Demand, ir->values.len + 1);
  Fusion fusion = {
    .ir = ir,
    .target = target,
    .facts = facts,
    .demands = demands,
    .homes = g_new0 (GschedLocation, ir->values.len + 1),
  };

  ask_for_stored_values (&fusion);
  for (guint32 index = ir->values.len; index-- > 0;)
    decide (&fusion, ir->values.data[index]);
  return fusion.homes;
}
