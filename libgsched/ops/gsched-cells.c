/* The gates of RNN, GRU and LSTM.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "ops/gsched-cells.h"

/* The parts of a step */

static Value
sum_gate (const Layer *layer, Value hidden, Value weights, guint gate)
{
  GschedShape shape = layer->step_shape;

  gsched_ir_shape_append (hidden->ir, &shape, dim (hidden, -1));
  weights = gsched_ir_move_axis (take_gates (layer, weights, gate, 1), 1, 2);
  weights = gsched_ir_broadcast (insert_axis (weights, 1), &shape);
  hidden = insert_axis (hidden, hidden->rank - 1);
  return gsched_ir_reduce (GSCHED_OPCODE_ADD, mul (weights, hidden), 1U << (shape.rank - 1), FALSE);
}

/* Sets @count of the @gates to what a hidden state adds to them, in the shape of a step. */
static void
weigh_state (const Layer *layer, Value hidden, guint first, guint count, Value *gates)
{
  Value weights = gsched_ir_move_axis (layer->weights, 1, 2);
  Value all;

  hidden = gsched_ir_reshape (hidden, &layer->shape);
  if (layer->has_sums)
    {
      for (guint gate = first; gate < first + count; gate++)
        gates[gate] = sum_gate (layer, hidden, weights, gate);
      return;
    }

  all = gsched_ir_product (hidden, take_gates (layer, weights, first, count), 1, 1);
  for (guint i = 0; i < count; i++)
    gates[first + i] = gsched_ir_broadcast (take_gates (layer, all, i, 1), &layer->step_shape);
}

static Value
add_input (const Layer *layer, Value x, Value input, guint gate)
{
  return add (x, take_gates (layer, input, gate, 1));
}

/* One gate's share of B or P, ready to be broadcast over the batch. */
static Value
take_gate_vector (const Layer *layer, guint place, guint gate)
{
  return insert_axis (take_gates (layer, widen (arg (layer->call, place)), gate, 1), 1);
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

  direction = gsched_ir_broadcast (indices_along (x->ir, gsched_dim (2), 0, 3), &layer->step_shape);
  return where (equal (direction, 0), y,
                gsched_activate (second->function, x, second->parameters[0], second->parameters[1]));
}

static Value
activate_gate (const Layer *layer, guint index, Value x)
{
  if (gsched_op_has (layer->call, "clip"))
    {
      Value bound = gsched_op_get_scalar (layer->call, "clip", x->dtype);

      x = clamp (x, neg (bound), bound);
    }
  return activate (layer, index, x);
}

/* Cells */

static States
step_rnn (const Layer *layer, Value input, States before)
{
  Value gate;

  weigh_state (layer, before.hidden, 0, 1, &gate);
  return (States){ .hidden = activate_gate (layer, 0, add_input (layer, gate, input, 0)) };
}

enum
{
  GRU_UPDATE,
  GRU_RESET,
  GRU_CANDIDATE,
  GRU_N_GATES
};

static States
step_gru (const Layer *layer, Value input, States before)
{
  gboolean is_linear_before_reset = gsched_op_get_int (layer->call, "linear_before_reset") != 0;
  Value gates[GRU_N_GATES];
  Value update, reset, candidate;

  weigh_state (layer, before.hidden, 0, is_linear_before_reset ? GRU_N_GATES : GRU_CANDIDATE, gates);
  update = activate_gate (layer, 0, add_input (layer, gates[GRU_UPDATE], input, GRU_UPDATE));
  reset = activate_gate (layer, 0, add_input (layer, gates[GRU_RESET], input, GRU_RESET));
  if (!is_linear_before_reset)
    weigh_state (layer, mul (reset, before.hidden), GRU_CANDIDATE, 1, gates);

  candidate = gates[GRU_CANDIDATE];
  if (arg (layer->call, ARG_B) != NULL)
    candidate = add (candidate, take_gate_vector (layer, ARG_B, GRU_N_GATES + GRU_CANDIDATE));
  if (is_linear_before_reset)
    candidate = mul (reset, candidate);

  candidate = activate_gate (layer, 1, add_input (layer, candidate, input, GRU_CANDIDATE));
  return (States){ .hidden = add (mul (sub_from (1, update), candidate), mul (update, before.hidden)) };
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
open_lstm_gate (const Layer *layer, Value *gates, guint gate, Value cell)
{
  Value x = gates[gate];

  if (arg (layer->call, ARG_P) != NULL)
    x = add (x, mul (gsched_ir_broadcast (cell, &layer->step_shape), take_gate_vector (layer, ARG_P, gate)));
  return activate_gate (layer, 0, x);
}

static States
step_lstm (const Layer *layer, Value input, States before)
{
  Value gates[LSTM_N_GATES];
  Value candidate, admit, forget, cell;

  weigh_state (layer, before.hidden, 0, LSTM_N_GATES, gates);
  for (guint gate = 0; gate < LSTM_N_GATES; gate++)
    gates[gate] = add_input (layer, gates[gate], input, gate);

  candidate = activate_gate (layer, 1, gates[LSTM_CANDIDATE]);
  admit = open_lstm_gate (layer, gates, LSTM_INPUT, before.cell);
  if (gsched_op_get_int (layer->call, "input_forget") != 0)
    forget = sub_from (1, admit);
  else
    forget = open_lstm_gate (layer, gates, LSTM_FORGET, before.cell);

  cell = add (mul (forget, before.cell), mul (admit, candidate));
  return (States){ .hidden = mul (open_lstm_gate (layer, gates, LSTM_OUTPUT, cell), activate (layer, 2, cell)),
                   .cell = cell };
}

const Cell gsched_cells[] = {
  [CELL_RNN] = { .step = step_rnn, .n_gates = 1, .n_activations = 1, .activations = { GSCHED_ACTIVATION_TANH }, },
  [CELL_GRU] = { .step = step_gru, .n_gates = GRU_N_GATES, .n_activations = 2, .activations = { GSCHED_ACTIVATION_SIGMOID, GSCHED_ACTIVATION_TANH }, },
  [CELL_LSTM] = { .step = step_lstm, .n_gates = LSTM_N_GATES, .n_activations = 3, .activations = { GSCHED_ACTIVATION_SIGMOID, GSCHED_ACTIVATION_TANH, GSCHED_ACTIVATION_TANH }, },
};
