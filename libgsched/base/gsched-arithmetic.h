/* Arithmetic on sizes, byte ranges and costs; hashing and comparing.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <glib.h>

#define GSCHED_KIB ((guint64) 1 << 10)
#define GSCHED_MIB ((guint64) 1 << 20)
/* A size or a count that has no bound. */
#define GSCHED_UNLIMITED G_MAXUINT64

/* The longest time and the lowest speed that a user may give: about twelve days, and a byte a second. The planner adds
 * costs up as floats, and within these bounds the sums are finite. */
#define GSCHED_MAX_COST_US 1e12
#define GSCHED_MIN_BYTES_PER_US 1e-6

static inline guint64
gsched_divide_up (guint64 value, guint64 divisor)
{
  return value / divisor + (value % divisor != 0);
}

/* The first multiple of @alignment from @value on. @alignment need not be a power of two. */
static inline guint64
gsched_align_up (guint64 value, guint64 alignment)
{
  return gsched_divide_up (value, alignment) * alignment;
}

/* The sum, or G_MAXUINT64 if it overflows. */
static inline guint64
gsched_add_saturating (guint64 a, guint64 b)
{
  return a > G_MAXUINT64 - b ? G_MAXUINT64 : a + b;
}

/* Whether two ranges share a byte. An empty range overlaps nothing. */
static inline gboolean
gsched_ranges_overlap (guint64 start_a, guint64 size_a, guint64 start_b, guint64 size_b)
{
  return MAX (start_a, start_b) < MIN (start_a + size_a, start_b + size_b);
}

/* Adds @value to a running hash, for tables in memory. The factor is 2⁶⁴ divided by the golden ratio. */
static inline guint64
gsched_hash_mix (guint64 hash, guint64 value)
{
  hash = (hash ^ value) * G_GUINT64_CONSTANT (0x9e3779b97f4a7c15);
  return hash ^ hash >> 29;
}

/* -1, 0 or 1, as a sort function gives. It evaluates its arguments twice. */
#define GSCHED_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* For qsort() of an array of strings. */
static inline int
gsched_compare_texts (const void *a, const void *b)
{
  return g_strcmp0 (*(char *const *) a, *(char *const *) b);
}
