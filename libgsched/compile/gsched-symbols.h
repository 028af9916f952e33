/* The opcodes on single elements that may be expressions of named dimensions.
 *
 * A function that returns FALSE has no exact answer. One that leaves a fault in the algebra has none either. Lengths
 * are taken to be so small that they fit 32 bits, and that f32 holds them and their halves and quarters exactly.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "graph/gsched-dim.h"
#include "ir/gsched-opcode.h"

/* An integer or a bool is @dim. A float with names is @dim / @divisor, and one without is @real. */
typedef struct
{
  GschedDim dim;
  GschedDim divisor;
  double real;
} GschedSymbol;

static inline GschedSymbol
gsched_symbol_from_dim (GschedDim dim)
{
  return (GschedSymbol){ .dim = dim, .divisor = gsched_dim (1) };
}

static inline GschedSymbol
gsched_symbol_from_real (double real)
{
  return (GschedSymbol){ .dim = gsched_dim (0), .divisor = gsched_dim (1), .real = real };
}

static inline gboolean
gsched_symbol_has_names (const GschedSymbol *symbol)
{
  return symbol->dim.atoms != NULL || symbol->divisor.atoms != NULL;
}

/* gsched-symbol-terms.c */

gboolean gsched_symbol_from_term (GschedAlgebra *algebra,
                                  const GschedTerm *term,
                                  const GschedDtype *dtype,
                                  GschedSymbol *symbol);
void gsched_symbol_append_to (GschedAlgebra *algebra,
                              const GschedSymbol *symbol,
                              const GschedDtype *dtype,
                              GschedValue *value);

/* gsched-symbols.c */

/* @from is the dtype of the last operand, and @to that of the result. */
gboolean gsched_symbols_map (GschedAlgebra *algebra,
                             GschedOpcode opcode,
                             const GschedDtype *from,
                             const GschedDtype *to,
                             const GschedSymbol *operands,
                             GschedSymbol *result);
