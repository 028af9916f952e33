/* Turns a value of the tensor IR into the instructions that give one of its elements. It goes down through the operands
 * with the element's indices, until it comes to values that are in memory, and loads those.
 *
 * It lives on the stack of the function that builds a kernel.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "codegen/gsched-formula-builder.h"
#include "codegen/gsched-location.h"
#include "ir/gsched-ir-queries.h"

/* One element of a value, for each index of the kernel. */
typedef struct
{
  guint32 mask;          /* where this is false the element is not wanted, and need not exist. May be GSCHED_NONE */
  GschedIndex indices[]; /* by axis of the value */
} GschedElement;

/* The memory behind one of a kernel's arguments. */
typedef struct
{
  GschedIrBuffer *buffer;
  gint64 first; /* the element at which it is bound, which suits any device's alignment */
  gint64 skip;  /* the elements from there on that the kernel leaves alone */
} GschedArgumentMemory;

typedef GSCHED_VECTOR (GschedArgumentMemory) GschedArgumentMemories;
typedef GSCHED_VECTOR (const GschedIrValue *) GschedIrValues;

typedef struct
{
  GschedFormulaBuilder builder;
  const GschedLocation *homes;
  const GschedIrValue *result; /* is computed although it may have a home */

  GschedArgumentMemories memories; /* by argument */
  GschedIrValues computed;         /* the values that it has passed through, operands first */

  /* The product, reduction, scan or sort that it has met, whose operands are still to be evaluated. */
  GschedIrValue *combined;
  const GschedElement *combined_element;
  /* The same for the scores in an attention's logits. */
  GschedIrValue *scores;
  const GschedElement *scores_element;
  /* For ROWS that are reduced: the indices along them, by axis of their operand. NULL takes the first. */
  const GschedElement *row_element;

  GHashTable *latest; /* a value → the element of it that the formula has, and the instruction */
  GPtrArray *elements;
} GschedEvaluation;

void gsched_evaluation_init (GschedEvaluation *evaluation,
                             GschedKernelIr *kernel,
                             const GschedLocation *homes,
                             const GschedIrValue *result);
void gsched_evaluation_clear (GschedEvaluation *evaluation);
/* Goes on with another formula of the kernel. */
void gsched_evaluation_begin (GschedEvaluation *evaluation, GschedFormula *formula);
/* With all indices 0, and no mask. It lasts as long as the evaluation. */
GschedElement *gsched_evaluation_new_element (GschedEvaluation *evaluation, guint rank);

guint32 gsched_evaluate (GschedEvaluation *evaluation, GschedIrValue *value, const GschedElement *element);
/* The element of @array that @indices name at @element, masked where that lies outside. */
GschedElement *gsched_evaluate_indices (GschedEvaluation *evaluation,
                                        const GschedIrValue *array,
                                        GschedIrValue *const *indices,
                                        const GschedElement *element);
/* Adds an argument for @count elements of a buffer. */
guint32 gsched_evaluation_add_argument (GschedEvaluation *evaluation, GschedLocation location, gint64 count);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GschedEvaluation, gsched_evaluation_clear)
