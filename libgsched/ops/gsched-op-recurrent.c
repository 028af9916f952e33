/* Recurrent layers: RNN, GRU and LSTM.
 *
 * The inputs of all steps are multiplied by their weights at once, so that a round of the loop has only the product
 * with the hidden state. Both directions run in the same rounds, as a batch: the reverse one gets its steps in reverse
 * order.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ops/gsched-activations.h"
#include "ops/gsched-notation.h"

#define MAX_ACTIVATIONS 3 /* of one direction */

enum
{
  ARG_X,
  ARG_W,
  ARG_R,
  ARG_B,
  ARG_SEQUENCE_LENS,
  ARG_INITIAL_H,
  ARG_INITIAL_C,
  ARG_P
};
typedef enum
{
  CELL_RNN,
  CELL_GRU,
  CELL_LSTM
} CellKind;
typedef enum
{
  FORWARD,
  REVERSE,
  BIDIRECTIONAL
} Direction;

typedef struct
{
  GschedActivation function;
  Value parameters[2]; /* alpha and beta; NULL for a default */
} Activation;

/* What passes from step to step. */
typedef struct
{
  Value initial;             /* [directions, batch, hidden]. With no loop, the step replaces it */
  GschedIrVariable variable; /* only with a loop */
} State;

typedef struct
{
  GschedOpCall *call;
  Direction direction;
  gboolean is_batch_first;
  GschedDim n_steps;
  GschedShape shape; /* of a state */
  Activation activations[2][MAX_ACTIVATIONS];

  Value inputs;  /* X × W + B, as [directions, steps, batch, gates × hidden] */
  Value weights; /* R, as [directions, hidden, gates × hidden] */
  Value lengths; /* i32 [batch, 1], or NULL */
  Value round;
  State hidden;
  State cell;
} Layer;

/* States */

static Value
get_state (const State *state)
{
  if (state->variable.buffer == NULL)
    return state->initial;
  return gsched_ir_get (&state->variable);
}

/* A sequence that has ended keeps its state. */
static void
set_state (const Layer *layer, State *state, Value value)
{
  if (layer->lengths != NULL)
    {
      Value round = cast (gsched_ir_broadcast (layer->round, &layer->shape), GSCHED_I32);

      value = where (less (round, layer->lengths), value, get_state (state));
    }

  if (state->variable.buffer == NULL)
    state->initial = value;
  else
    gsched_ir_assign (&state->variable, value);
}

/* The parts of a step */

/* The share of @count gates in the last axis of @x. */
static Value
take_gates (const Layer *layer, Value x, guint first, guint count)
{
  GschedAlgebra *algebra = x->ir->algebra;
  GschedDim size = layer->shape.dims[2];

  return gsched_ir_slice (x, -1, gsched_dim_affine (algebra, size, first, 0, 1),
                          gsched_dim_affine (algebra, size, count, 0, 1), 1);
}

/* What this step's input adds to those gates. */
static Value
from_input (const Layer *layer, guint first, guint count)
{
  GschedIr *ir = layer->call->ir;
  Value all = take_gates (layer, layer->inputs, first, count);

  if (gsched_dim_is (layer->n_steps, 1))
    return gsched_ir_merge_axes (all, 1, 3);
  return gsched_ir_gather (all,
                           (Value[]){ indices_along (ir, dim (all, 0), 0, 3), layer->round,
                                      indices_along (ir, dim (all, 2), 1, 3), indices_along (ir, dim (all, 3), 2, 3) });
}

/* What a hidden state adds to them. */
static Value
from_state (const Layer *layer, Value hidden, guint first, guint count)
{
  return gsched_ir_product (hidden, take_gates (layer, layer->weights, first, count), 1, 1);
}

/* One gate's share of B or P, ready to be broadcast over the batch. */
static Value
take_gate_vector (const Layer *layer, guint place, guint gate)
{
  return gsched_ir_merge_axes (take_gates (layer, widen (arg (layer->call, place)), gate, 1), 1, 1);
}

static Value
activate (const Layer *layer, guint index, Value x)
{
  const Activation *first = &layer->activations[0][index];
  const Activation *second = &layer->activations[1][index];
  Value y = gsched_activate (first->function, x, first->parameters[0], first->parameters[1]);
  gboolean are_alike = first->function == second->function && gsched_activation_count_parameters (first->function) == 0;
  Value direction;

  if (layer->direction != BIDIRECTIONAL || are_alike)
    return y;

  direction = gsched_ir_broadcast (indices_along (x->ir, gsched_dim (2), 0, 3), &layer->shape);
  return where (equal (direction, 0), y,
                gsched_activate (second->function, x, second->parameters[0], second->parameters[1]));
}

static Value
activate_gate (const Layer *layer, guint index, Value x)
{
  if (gsched_op_count (layer->call, "clip") >= 0)
    {
      Value bound = gsched_op_get_scalar (layer->call, "clip", x->dtype);

      x = clamp (x, neg (bound), bound);
    }
  return activate (layer, index, x);
}

/* Cells */

static void
step_rnn (Layer *layer)
{
  Value sum = add (from_state (layer, get_state (&layer->hidden), 0, 1), from_input (layer, 0, 1));

  set_state (layer, &layer->hidden, activate_gate (layer, 0, sum));
}

enum
{
  GRU_UPDATE,
  GRU_RESET,
  GRU_CANDIDATE,
  GRU_N_GATES
};

static void
step_gru (Layer *layer)
{
  gboolean is_linear_before_reset = gsched_op_get_int (layer->call, "linear_before_reset") != 0;
  Value hidden = get_state (&layer->hidden);
  Value gates = from_state (layer, hidden, 0, is_linear_before_reset ? GRU_N_GATES : GRU_CANDIDATE);
  Value update =
      activate_gate (layer, 0, add (take_gates (layer, gates, GRU_UPDATE, 1), from_input (layer, GRU_UPDATE, 1)));
  Value reset =
      activate_gate (layer, 0, add (take_gates (layer, gates, GRU_RESET, 1), from_input (layer, GRU_RESET, 1)));
  Value candidate;

  if (is_linear_before_reset)
    candidate = take_gates (layer, gates, GRU_CANDIDATE, 1);
  else
    candidate = from_state (layer, mul (reset, hidden), GRU_CANDIDATE, 1);
  if (arg (layer->call, ARG_B) != NULL)
    candidate = add (candidate, take_gate_vector (layer, ARG_B, GRU_N_GATES + GRU_CANDIDATE));
  if (is_linear_before_reset)
    candidate = mul (reset, candidate);

  candidate = activate_gate (layer, 1, add (candidate, from_input (layer, GRU_CANDIDATE, 1)));
  set_state (layer, &layer->hidden, add (mul (sub_from (1, update), candidate), mul (update, hidden)));
}

enum
{
  LSTM_INPUT,
  LSTM_OUTPUT,
  LSTM_FORGET,
  LSTM_CANDIDATE,
  LSTM_N_GATES
};

static Value
open_lstm_gate (const Layer *layer, Value gates, guint gate)
{
  Value x = take_gates (layer, gates, gate, 1);

  if (arg (layer->call, ARG_P) != NULL)
    x = add (x, mul (take_gate_vector (layer, ARG_P, gate), get_state (&layer->cell)));
  return activate_gate (layer, 0, x);
}

static void
step_lstm (Layer *layer)
{
  Value gates =
      add (from_state (layer, get_state (&layer->hidden), 0, LSTM_N_GATES), from_input (layer, 0, LSTM_N_GATES));
  Value candidate = activate_gate (layer, 1, take_gates (layer, gates, LSTM_CANDIDATE, 1));
  Value input = open_lstm_gate (layer, gates, LSTM_INPUT);
  Value forget;

  if (gsched_op_get_int (layer->call, "input_forget") != 0)
    forget = sub_from (1, input);
  else
    forget = open_lstm_gate (layer, gates, LSTM_FORGET);

  set_state (layer, &layer->cell, add (mul (forget, get_state (&layer->cell)), mul (input, candidate)));
  set_state (layer, &layer->hidden,
             mul (open_lstm_gate (layer, gates, LSTM_OUTPUT), activate (layer, 2, get_state (&layer->cell))));
}

typedef struct
{
  void (*step) (Layer *layer);
  guint n_gates;
  guint n_activations;
  GschedActivation activations[MAX_ACTIVATIONS]; /* the defaults */
} Cell;

static const Cell cells[] = {
  [CELL_RNN] = { step_rnn, 1, 1, { GSCHED_ACTIVATION_TANH } },
  [CELL_GRU] = { step_gru, GRU_N_GATES, 2, { GSCHED_ACTIVATION_SIGMOID, GSCHED_ACTIVATION_TANH } },
  [CELL_LSTM] = { step_lstm,
                  LSTM_N_GATES,
                  3,
                  { GSCHED_ACTIVATION_SIGMOID, GSCHED_ACTIVATION_TANH, GSCHED_ACTIVATION_TANH } },
};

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
  if (cell == &cells[CELL_GRU])
    state_bias = gsched_ir_pad (take_gates (layer, state_bias, 0, GRU_CANDIDATE), 1, gsched_dim (0),
                                layer->shape.dims[2], gsched_number_from_int (0));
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

/* Returns the hidden state after each, as [directions, steps, batch, hidden]. */
static Value
run_steps (Layer *layer, const Cell *cell)
{
  GschedIr *ir = layer->call->ir;
  const GschedDim *dims = layer->shape.dims;
  GschedIrVariable history;

  if (gsched_dim_is (layer->n_steps, 1))
    {
      layer->round = gsched_ir_literal (ir, GSCHED_U32, gsched_number_from_int (0));
      cell->step (layer);
      return gsched_ir_merge_axes (get_state (&layer->hidden), 1, 1);
    }

  history = gsched_ir_add_variable (
      gsched_ir_broadcast (like (layer->inputs, 0), SHAPE (dims[0], layer->n_steps, dims[1], dims[2])));
  layer->hidden.variable = gsched_ir_add_variable (layer->hidden.initial);
  if (cell == &cells[CELL_LSTM])
    layer->cell.variable = gsched_ir_add_variable (layer->cell.initial);

  layer->round = gsched_ir_begin_loop (ir, layer->n_steps, NULL);
  cell->step (layer);
  gsched_ir_assign (
      &history, gsched_ir_scatter (GSCHED_OPCODE_REPLACE, gsched_ir_get (&history),
                                   (Value[]){ indices_along (ir, dims[0], 0, 3), layer->round,
                                              indices_along (ir, dims[1], 1, 3), indices_along (ir, dims[2], 2, 3) },
                                   get_state (&layer->hidden)));
  gsched_ir_end_block (ir);
  return gsched_ir_get (&history);
}

static void
give_last_state (const Layer *layer, const State *state)
{
  Value y = get_state (state);

  /* As in ONNX Runtime, an empty sequence gives zeros and not its initial state. */
  if (layer->lengths != NULL)
    y = where (greater (layer->lengths, 0), y, like (y, 0));
  give (layer->call, cast (gsched_ir_move_axis (y, 0, layer->is_batch_first), arg (layer->call, ARG_X)->dtype));
}

static void
define_recurrent (GschedOpCall *call)
{
  const Cell *cell = &cells[call->type->variant];
  Value x = arg (call, ARG_X);
  Layer layer = {
    .call = call,
    .direction = gsched_op_get_int (call, "direction"),
    .is_batch_first = gsched_op_get_int (call, "layout") != 0,
  };
  GschedDim size = dim (arg (call, ARG_R), -1);
  Value y;

  if (gsched_op_count (call, "hidden_size") >= 0)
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
  layer.weights = widen (gsched_ir_move_axis (arg (call, ARG_R), 1, 2));
  layer.hidden.initial = read_initial_state (&layer, ARG_INITIAL_H);
  layer.cell.initial = read_initial_state (&layer, ARG_INITIAL_C);

  y = reorder_steps (&layer, run_steps (&layer, cell));
  y = gsched_ir_permute (y, layer.is_batch_first ? (guint[]){ 2, 1, 0, 3 } : (guint[]){ 1, 0, 2, 3 });
  give (call, cast (y, x->dtype));
  give_last_state (&layer, &layer.hidden);
  if (cell == &cells[CELL_LSTM])
    give_last_state (&layer, &layer.cell);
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
