/* One step of a recurrent layer, for gsched-op-recurrent.c. A layer lives on the stack of its operator's function.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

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

/* In the order of the attribute's words. */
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

/* What passes from step to step, each as [directions, batch, hidden]. Only an LSTM has a cell. */
typedef struct
{
  Value hidden;
  Value cell;
} States;

typedef struct
{
  GschedOpCall *call;
  Direction direction;
  gboolean is_batch_first;
  GschedDim n_steps;
  GschedShape shape; /* of a state */
  Activation activations[2][MAX_ACTIVATIONS];

  /* What a step computes in. With a first axis for the states, one kernel can write both. */
  GschedShape step_shape;
  /* Each gate is a sum and not a part of a product, so that all are in the kernel of the states. */
  gboolean has_sums;

  Value inputs;  /* X × W + B, as [directions, steps, batch, gates × hidden] */
  Value weights; /* R, as [directions, gates × hidden, hidden] */
  Value lengths; /* i32 [batch, 1], or NULL */
  Value ends;    /* the steps from these on change no state; may be NULL */
} Layer;

typedef struct
{
  /* @input is the step's share of the inputs. The new states have the shape of a step. */
  States (*step) (const Layer *layer, Value input, States before);
  guint n_gates;
  guint n_activations;
  GschedActivation activations[MAX_ACTIVATIONS]; /* the defaults */
} Cell;

/* By CellKind. */
extern const Cell gsched_cells[];

/* The share of @count gates in the last axis of @x. */
static inline Value
take_gates (const Layer *layer, Value x, guint first, guint count)
{
  GschedAlgebra *algebra = x->ir->algebra;
  GschedDim size = layer->shape.dims[2];

  return gsched_ir_slice (x, -1, gsched_dim_affine (algebra, size, first, 0, 1),
                          gsched_dim_affine (algebra, size, count, 0, 1), 1);
}
