/* Makes kernels directly in their IR, for the tests of the CPU's templates.
 *
 * A sample is a seeded kernel with its arguments, and with a description that plain loops can follow.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "codegen/cpu/gsched-cpu-block.h"
#include "codegen/cpu/gsched-cpu-kernel.h"
#include "support/harness.h"

#define MAX_BOUNDS 2
#define MAX_LINKS 4

/* How a formula reads an argument. */
typedef struct
{
  GschedAffine address;
  guint n_bounds;
  GschedAffine bounds[MAX_BOUNDS];
  gint64 lengths[MAX_BOUNDS];
  gint64 fill;
  gboolean is_squared;
  guint computed_axes; /* as bits: their share of the address is hidden in instructions, as a gather's is */
  gint8 *values;
} Read;

typedef struct
{
  GRand *random;
  GschedKernelIr *ir;
  const GschedDtype *dtype; /* of what it reads */
  gboolean has_window;
  gboolean is_layer; /* of a network with channels last: its reads are mostly plain, and its epilogue is a chain */
  Read operands[GSCHED_MAX_TEMPLATE_OPERANDS];
  Read bias; /* without values if there is none */
  guint n_links;
  GschedLinkKind links[MAX_LINKS]; /* ADD and SUB take the bias, and the others a literal */
  GschedAffine target;
  gpointer arguments[4];
} Sample;

/* The literal that each kind of link takes. A call is a negation, and a kept value is multiplied by itself, clamped to
 * between 0 and 2. */
extern const gint64 link_literals[];

/* @roles has a bit for each role that its axes may have, beside the outer ones. It is 0 for a layer. */
void sample_invent (Sample *sample, guint32 seed, GschedTemplate template, guint n_operands, guint roles);
void sample_clear (Sample *sample);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Sample, sample_clear)

/* The sample's next random number. */
gint64 below (const Sample *sample, gint64 limit);
/* Of the kind that @dtype holds. */
GschedNumber make_number (const GschedDtype *dtype, gint64 value);

/* Result i is the sum of @count copies of the f32 at i, or for a product that of their squares. */
GschedKernelIr *make_sum_of_copies (GschedTemplate template, gint64 n_results, gint64 count);
