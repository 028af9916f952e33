/* The opcodes on integers and bools that are expressions of named dimensions. A bool is 0 or 1.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "graph/gsched-dim.h"
#include "ir/gsched-opcode.h"

/* These return FALSE if no expression gives the exact result. An opcode with one operand takes @a. */
gboolean
gsched_dims_map_integers (GschedAlgebra *algebra, GschedOpcode opcode, GschedDim a, GschedDim b, GschedDim *result);
gboolean
gsched_dims_map_bools (GschedAlgebra *algebra, GschedOpcode opcode, GschedDim a, GschedDim b, GschedDim *result);

/* 1 if they differ, and else 0. */
GschedDim gsched_dims_test_unequal (GschedAlgebra *algebra, GschedDim a, GschedDim b);
/* @b is not negative. */
GschedDim gsched_dim_divide_towards_zero (GschedAlgebra *algebra, GschedDim a, GschedDim b);
