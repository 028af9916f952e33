/* Appends instructions to a kernel's formula, and does the arithmetic of indices for it.
 *
 * An index stays affine in the kernel's axes for as long as it can, and becomes instructions only where it is used. So
 * a chain of views and reshapes usually ends as one address with a stride for each axis.
 *
 * It lives on the stack of the function that builds a kernel.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "codegen/gsched-kernel-ir.h"

/* An affine part, plus an instruction for what depends on data or on a division. */
typedef struct
{
  GschedAffine affine;
  guint32 rest;    /* GSCHED_NONE if there is none */
  double rest_low; /* the least and the most that it is, wherever no mask is false */
  double rest_high;
} GschedIndex;

#define GSCHED_INDEX_ZERO ((const GschedIndex){ .rest = GSCHED_NONE })

typedef struct
{
  GschedKernelIr *kernel; /* whose axes are known */
  GschedFormula *formula;
  GHashTable *known; /* the formula's instructions, so that none is there twice */

  /* A division would have stayed affine if this axis were two, of which the faster has that length. The kernel's
   * builder then starts again. */
  guint32 split_axis; /* GSCHED_NONE if there is no such axis */
  gint64 split_length;
} GschedFormulaBuilder;

/* Goes on with an empty @formula of its kernel. */
void gsched_formula_builder_begin (GschedFormulaBuilder *builder, GschedFormula *formula);
void gsched_formula_builder_clear (GschedFormulaBuilder *builder);

/* These return the instruction. An operand that the kind does not take is GSCHED_NONE. */
guint32 gsched_formula_add (GschedFormulaBuilder *builder, GschedInstruction instruction, guint32 a, guint32 b);
guint32 gsched_formula_compute (GschedFormulaBuilder *builder, GschedOpcode opcode, guint32 a, guint32 b, guint32 c);
guint32 gsched_formula_literal (GschedFormulaBuilder *builder, GschedScalar type, GschedNumber number, gboolean varies);
guint32 gsched_formula_cast (GschedFormulaBuilder *builder, guint32 value, GschedScalar type);
/* Does nothing for a dtype that is not narrow. */
guint32 gsched_formula_narrow (GschedFormulaBuilder *builder, guint32 value, const GschedDtype *dtype);
/* GSCHED_OPCODE_CAST of the tensor IR. */
guint32
gsched_formula_convert (GschedFormulaBuilder *builder, guint32 value, const GschedDtype *from, const GschedDtype *to);
/* Both masks, of which each may be GSCHED_NONE for "always". */
guint32 gsched_formula_join_masks (GschedFormulaBuilder *builder, guint32 a, guint32 b);

/* gsched-index.c */

/* @sum += @factor × @index */
void gsched_index_add (GschedFormulaBuilder *builder, GschedIndex *sum, const GschedIndex *index, gint64 factor);
/* Makes @index its quotient, and sets @remainder. Wherever no mask is false it is not negative. */
void gsched_index_divide (GschedFormulaBuilder *builder, GschedIndex *index, gint64 divisor, GschedIndex *remainder);
/* The instruction that gives it. */
guint32 gsched_index_emit (GschedFormulaBuilder *builder, const GschedIndex *index);
/* The mask for its being from 0 up to @length, or GSCHED_NONE if it always is. */
guint32 gsched_index_emit_inside (GschedFormulaBuilder *builder, const GschedIndex *index, gint64 length);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GschedFormulaBuilder, gsched_formula_builder_clear)
