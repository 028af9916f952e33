/* Recurrent layers: RNN, GRU and LSTM.
 *
 * The inputs of all steps are multiplied by their weights at once, so that a step has only the product with the hidden
 * state. Both directions run in the same steps, as a batch: the reverse one gets its inputs in reverse order.
 *
 * A round of a loop costs a launch of its own, so steps are written out one after another, and only a long sequence
 * repeats some of them. Each writes its states to the next slot of one buffer, so nothing is copied in between.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ops/gsched-cells.h"

#define MAX_STEPS_WITHOUT_LOOP 128
#define MAX_STEPS_IN_A_ROUND 32
/* Up to this batch × hidden², a GPU takes less time to read the weights again for each sequence than to launch twice.
 */
#define MAX_TERMS_OF_SUMS (1 << 19)

/* Before the steps */

/* Each function that takes a parameter gets the next one of its list. */
static void
read_activations (Layer *layer, const Cell *cell)
{
  static const char *const lists[] = { "activation_alpha", "activation_beta" };
  GschedOpCall *call = layer->call;
  const GschedDtype *dtype = gsched_dtype_widen (arg (call, ARG_X)->dtype);
  guint count = layer->shape.dims[0].addend * cell->n_activations;
  int n_taken[G_N_ELEMENTS (lists)] = { 0 };

  for (guint i = 0; i < count; i++)
    {
      Activation *activation = &layer->activations[i / cell->n_activations][i % cell->n_activations];

      activation->function = cell->activations[i % cell->n_activations];
      if (gsched_op_count (call, "activations") > 0)
        activation->function = gsched_op_get_int_at (call, "activations", i);

      for (guint p = 0; p < G_N_ELEMENTS (lists); p++)
        if (p < gsched_activation_count_parameters (activation->function) &&
            n_taken[p] < gsched_op_count (call, lists[p]))
          {
            double number = gsched_op_get_float_at (call, lists[p], n_taken[p]++);

            activation->parameters[p] = gsched_ir_parameter (call->ir, dtype, gsched_number_from_double (number));
          }
    }
}

static void
check_arguments (const Layer *layer, const Cell *cell)
{
  GschedOpCall *call = layer->call;
  GschedAlgebra *algebra = call->ir->algebra;
  GschedDim n_directions = layer->shape.dims[0];
  GschedDim batch = layer->shape.dims[1];
  GschedDim size = layer->shape.dims[2];
  GschedDim width = gsched_dim_affine (algebra, size, cell->n_gates, 0, 1);
  const GschedShape *state = layer->is_batch_first ? SHAPE (batch, n_directions, size) : &layer->shape;
  const GschedDtype *dtype = arg (call, ARG_X)->dtype;

  gsched_op_check_rank (arg (call, ARG_X), 3, 3);
  gsched_op_check_arg (call, ARG_W, dtype, SHAPE (n_directions, width, dim (arg (call, ARG_X), 2)));
  gsched_op_check_arg (call, ARG_R, dtype, SHAPE (n_directions, width, size));
  gsched_op_check_arg (call, ARG_B, dtype, SHAPE (n_directions, gsched_dim_affine (algebra, width, 2, 0, 1)));
  gsched_op_check_arg (call, ARG_SEQUENCE_LENS, GSCHED_I32, SHAPE (batch));
  gsched_op_check_arg (call, ARG_INITIAL_H, dtype, state);
  gsched_op_check_arg (call, ARG_INITIAL_C, dtype, state);
  gsched_op_check_arg (call, ARG_P, dtype, SHAPE (n_directions, gsched_dim_affine (algebra, size, 3, 0, 1)));
}

/* Puts the steps of @x, which is [directions, steps, batch, n], in the order of each direction, or back again. Those
 * past the end of a sequence become 0. */
static Value
reorder_steps (const Layer *layer, Value x)
{
  GschedIr *ir = x->ir;
  Value direction = indices_along (ir, dim (x, 0), 0, 4);
  Value step = indices_along (ir, layer->n_steps, 1, 4);
  Value length = layer->lengths != NULL ? layer->lengths : length_like (step, layer->n_steps);
  Value index = step;

  if (layer->direction == FORWARD && layer->lengths == NULL)
    return x;

  if (layer->direction != FORWARD)
    index = sub (sub (length, 1), step);
  if (layer->direction == BIDIRECTIONAL)
    index = where (equal (direction, 0), step, index);
  index = where (less (step, length), index, like (step, -1));
  return gsched_ir_gather (
      x, (Value[]){ direction, index, indices_along (ir, dim (x, 2), 2, 4), indices_along (ir, dim (x, 3), 3, 4) });
}

static Value
weigh_inputs (const Layer *layer, const Cell *cell)
{
  GschedOpCall *call = layer->call;
  Value x = gsched_ir_move_axis (arg (call, ARG_X), layer->is_batch_first, 0);
  Value each = gsched_ir_broadcast (x, SHAPE (layer->shape.dims[0], dim (x, 0), dim (x, 1), dim (x, 2)));
  Value y = gsched_ir_product (reorder_steps (layer, each), gsched_ir_move_axis (arg (call, ARG_W), 1, 2), 1, 1);
  Value bias;
  Value state_bias;

  if (arg (call, ARG_B) == NULL)
    return y;

  /* The state's bias is added here too, but for that of a GRU's candidate, which the reset gate may scale. */
  bias = widen (arg (call, ARG_B));
  state_bias = take_gates (layer, bias, cell->n_gates, cell->n_gates);
  if (call->type->variant == CELL_GRU)
    state_bias = gsched_ir_pad (take_gates (layer, state_bias, 0, cell->n_gates - 1), 1, gsched_dim (0),
                                layer->shape.dims[2], ZERO);
  bias = add (take_gates (layer, bias, 0, cell->n_gates), state_bias);
  return add (y, gsched_ir_reshape (bias, SHAPE (dim (y, 0), gsched_dim (1), gsched_dim (1), dim (y, 3))));
}

static Value
read_initial_state (const Layer *layer, guint place)
{
  Value given = arg (layer->call, place);

  if (given == NULL)
    return gsched_ir_broadcast (like (layer->inputs, 0), &layer->shape);
  return widen (gsched_ir_move_axis (given, layer->is_batch_first, 0));
}

/* The steps and their results */

static gboolean
is_number (GschedDim length)
{
  return length.atoms == NULL;
}

static gboolean
suits_sums (const Layer *layer)
{
  GschedIr *ir = layer->call->ir;
  const GschedDim *dims = layer->shape.dims;
  double size = (double) dims[2].addend;

  if (!ir->is_for_gpu || (ir->origin != NULL && g_strcmp0 (ir->origin->device, "cpu") == 0))
    return FALSE;
  return layer->inputs->dtype == GSCHED_F32 && is_number (dims[1]) && is_number (dims[2]) &&
         (double) dims[1].addend * size * size <= MAX_TERMS_OF_SUMS;
}

/* The states as one array, in the shape of a step. */
static Value
pack_states (const Layer *layer, States states)
{
  Value part;

  if (states.cell == NULL)
    return gsched_ir_broadcast (states.hidden, &layer->step_shape);
  part = gsched_ir_broadcast (indices_along (layer->call->ir, gsched_dim (2), 0, 4), &layer->step_shape);
  return where (equal (part, 0), states.hidden, states.cell);
}

static Value
take_one (Value x, guint axis, gint64 index)
{
  return gsched_ir_merge_axes (slice_at (x, axis, index), axis, axis + 2);
}

static States
unpack_states (Value packed)
{
  States states = { .hidden = take_one (packed, 0, 0) };

  if (gsched_dim_is (dim (packed, 0), 2))
    states.cell = take_one (packed, 0, 1);
  return states;
}

/* A sequence that has ended keeps its states. @step is the i32 that counts them. */
static States
run_step (const Layer *layer, const Cell *cell, Value input, Value step, States before)
{
  States after = cell->step (layer, input, before);
  Value goes_on;

  if (layer->ends == NULL)
    return after;

  goes_on = less (gsched_ir_broadcast (step, &layer->step_shape), layer->ends);
  after.hidden = where (goes_on, after.hidden, before.hidden);
  if (after.cell != NULL)
    after.cell = where (goes_on, after.cell, before.cell);
  return after;
}

/* Runs a step for each of @inputs, whose first has the number @first_step. It changes the @packed states, and returns
 * the hidden state after each, as [directions, steps, batch, hidden]. */
static Value
write_out_steps (const Layer *layer, const Cell *cell, Value inputs, Value first_step, Value *packed)
{
  GschedIr *ir = layer->call->ir;
  GschedDim size = gsched_ir_count_elements (*packed);
  GschedShape all = { .rank = 1, .dims = { dim (inputs, 1) } };
  GschedIrBuffer *slots =
      gsched_ir_add_buffer (ir, inputs->dtype, gsched_dim_multiply (ir->algebra, all.dims[0], size));

  gsched_ir_shape_append_axes (&all, *packed, 0, (*packed)->rank);
  for (gint64 i = 0; i < all.dims[0].addend && !gsched_ir_has_failed (ir); i++)
    {
      Value step = add (gsched_ir_broadcast (first_step, &layer->step_shape),
                        gsched_ir_parameter (ir, GSCHED_I32, gsched_number_from_int (i)));
      States states = run_step (layer, cell, take_one (inputs, 1, i), step, unpack_states (*packed));

      gsched_ir_store (slots, i * size.addend, pack_states (layer, states));
      *packed = gsched_ir_read (ir, slots, i * size.addend, &layer->step_shape);
    }
  return gsched_ir_move_axis (take_one (gsched_ir_read (ir, slots, 0, &all), 1, 0), 0, 1);
}

/* The same for all inputs, of which each round takes @count. */
static Value
repeat_steps (Layer *layer, const Cell *cell, gint64 count, Value *packed)
{
  GschedIr *ir = layer->call->ir;
  const GschedDim *dims = layer->shape.dims;
  GschedIrVariable history = gsched_ir_add_variable (
      gsched_ir_broadcast (like (layer->inputs, 0), SHAPE (dims[0], layer->n_steps, dims[1], dims[2])));
  GschedIrVariable states = gsched_ir_add_variable (*packed);
  Value round, first_step, hidden;
  Value indices[4];

  /* The last round may go past the end. */
  if (layer->ends == NULL && count > 1)
    layer->ends = gsched_ir_length (ir, GSCHED_I32, layer->n_steps);

  round = gsched_ir_begin_loop (ir, gsched_dim_affine (ir->algebra, layer->n_steps, 1, count - 1, count), NULL);
  first_step = mul (cast (round, GSCHED_I32), gsched_ir_parameter (ir, GSCHED_I32, gsched_number_from_int (count)));
  indices[0] = indices_along (ir, dims[0], 0, 4);
  indices[1] = add (indices_along (ir, gsched_dim (count), 1, 4), first_step);
  indices[2] = indices_along (ir, dims[1], 2, 4);
  indices[3] = indices_along (ir, dim (layer->inputs, 3), 3, 4);

  *packed = gsched_ir_get (&states);
  hidden = write_out_steps (layer, cell, gsched_ir_gather (layer->inputs, indices), first_step, packed);
  indices[3] = indices_along (ir, dims[2], 3, 4);
  gsched_ir_assign (&history, gsched_ir_scatter (GSCHED_OPCODE_REPLACE, gsched_ir_get (&history), indices, hidden));
  gsched_ir_assign (&states, *packed);
  gsched_ir_end_block (ir);

  *packed = gsched_ir_get (&states);
  return gsched_ir_get (&history);
}

/* Changes the @states, and returns the hidden state after each step, as [directions, steps, batch, hidden]. */
static Value
run_steps (Layer *layer, const Cell *cell, States *states)
{
  Value zero = gsched_ir_literal (layer->call->ir, GSCHED_I32, ZERO);
  const GschedDim *dims = layer->shape.dims;
  gint64 n_steps = layer->n_steps.addend;
  Value packed, history;

  if (gsched_dim_is (layer->n_steps, 1))
    {
      layer->step_shape = layer->shape;
      *states = run_step (layer, cell, take_one (layer->inputs, 1, 0), zero, *states);
      return insert_axis (states->hidden, 1);
    }

  layer->step_shape = *SHAPE (gsched_dim (states->cell != NULL ? 2 : 1), dims[0], dims[1], dims[2]);
  layer->has_sums = suits_sums (layer);
  packed = pack_states (layer, *states);

  /* The slots of several steps have no places until their size is a number. */
  if (!is_number (layer->n_steps) || !is_number (gsched_ir_count_elements (packed)) || n_steps == 0)
    history = repeat_steps (layer, cell, 1, &packed);
  else if (n_steps > MAX_STEPS_WITHOUT_LOOP)
    history = repeat_steps (layer, cell, MAX_STEPS_IN_A_ROUND, &packed);
  else
    history = write_out_steps (layer, cell, layer->inputs, zero, &packed);
  *states = unpack_states (packed);
  return history;
}

static void
give_last_state (const Layer *layer, Value y)
{
  /* As in ONNX Runtime, an empty sequence gives zeros and not its initial state. */
  if (layer->lengths != NULL)
    y = where (greater (layer->lengths, 0), y, like (y, 0));
  give (layer->call, cast (gsched_ir_move_axis (y, 0, layer->is_batch_first), arg (layer->call, ARG_X)->dtype));
}

static void
define_recurrent (GschedOpCall *call)
{
  const Cell *cell = &gsched_cells[call->type->variant];
  Value x = arg (call, ARG_X);
  Layer layer = {
    .call = call,
    .direction = gsched_op_get_int (call, "direction"),
    .is_batch_first = gsched_op_get_int (call, "layout") != 0,
  };
  GschedDim size = dim (arg (call, ARG_R), -1);
  States states = { NULL };
  Value y;

  if (gsched_op_has (call, "hidden_size"))
    size = gsched_op_get_dim (call, "hidden_size", 0);
  layer.n_steps = dim (x, layer.is_batch_first);
  layer.shape = *SHAPE (gsched_dim (layer.direction == BIDIRECTIONAL ? 2 : 1), dim (x, !layer.is_batch_first), size);
  check_arguments (&layer, cell);
  read_activations (&layer, cell);
  if (gsched_op_has_failed (call))
    return;

  if (arg (call, ARG_SEQUENCE_LENS) != NULL)
    layer.lengths = gsched_ir_lay_along (
        clamp (arg (call, ARG_SEQUENCE_LENS), 0, gsched_ir_length (call->ir, GSCHED_I32, layer.n_steps)), 0, 2);
  layer.inputs = weigh_inputs (&layer, cell);
  layer.ends = layer.lengths;
  layer.weights = widen (arg (call, ARG_R));
  states.hidden = read_initial_state (&layer, ARG_INITIAL_H);
  if (call->type->variant == CELL_LSTM)
    states.cell = read_initial_state (&layer, ARG_INITIAL_C);

  y = reorder_steps (&layer, run_steps (&layer, cell, &states));
  y = gsched_ir_permute (y, layer.is_batch_first ? (guint[]){ 2, 1, 0, 3 } : (guint[]){ 1, 0, 2, 3 });
  give (call, cast (y, x->dtype));
  give_last_state (&layer, states.hidden);
  if (states.cell != NULL)
    give_last_state (&layer, states.cell);
}

#define ARGS "X W R B? sequence_lens? initial_h?"
#define ATTRIBUTES                                                                                                     \
  "hidden_size direction=forward|reverse|bidirectional layout=0|1 clip activation_alpha activation_beta "              \
  "activations=" GSCHED_OP_ACTIVATIONS "..."

const GschedOpType gsched_recurrent_ops[] = {
  { "GRU", ARGS, ATTRIBUTES " linear_before_reset=0", GSCHED_KINDS_FLOATS, define_recurrent, CELL_GRU },
  { "LSTM", ARGS " initial_c? P?", ATTRIBUTES " input_forget=0", GSCHED_KINDS_FLOATS, define_recurrent, CELL_LSTM },
  { "RNN", ARGS, ATTRIBUTES, GSCHED_KINDS_FLOATS, define_recurrent, CELL_RNN },
  { NULL },
};
