/* A list of numbers and expressions as a user gave it: a shape, a size, or the value of a parameter.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-expression.h"

typedef struct {
  char *expression; /* NULL where the term is @number */
  GschedNumber number;
} GschedTerm;

typedef GSCHED_VECTOR (GschedTerm) GschedValue;

/* A named part of a block of parameters or constants. Vectors, matrices and arrays have several components. */
typedef struct {
  char *name;
  const GschedDtype *dtype;
  GschedIndices offsets; /* of each component, in bytes; a matrix goes column by column */
  guint32 id; /* the member's index, or a specialization constant's id */
} GschedField;

typedef struct {
  GSCHED_VECTOR (GschedField) fields;
  guint32 bytes;
} GschedLayout;

void gsched_value_add_number (GschedValue *value, GschedNumber number);
gboolean gsched_value_add_text (GschedValue *value, const char *text, GError **error);
/* @texts may be NULL. */
gboolean gsched_value_add_texts (GschedValue *value, const char *const *texts, GError **error);
/* Takes any numeric type, a boolean, text (a list, if it has commas), a string array or a GVariant of those. */
gboolean gsched_value_add_gvalue (GschedValue *value, const GValue *given, GError **error);
void gsched_value_copy (GschedValue *to, const GschedValue *from);
void gsched_value_clear (GschedValue *value);
gboolean gsched_value_has_names (const GschedValue *value);
char **gsched_value_to_texts (const GschedValue *value);
/* Evaluates every term to a whole number that is not negative. */
gboolean gsched_value_to_counts (const GschedValue *value, const GschedScope *scope, guint64 *counts, GError **error);

/* Repeats a value of one term over the 8 bytes of a fill's pattern. */
gboolean gsched_value_to_pattern (const GschedValue *value, const GschedDtype *dtype, const GschedScope *scope, guint8 *pattern, GError **error);

gboolean gsched_term_evaluate (const GschedTerm *term, const GschedScope *scope, GschedNumber *number, GError **error);

/* Finds a field by its name or its id. @what is "parameter" or "constant". */
const GschedField *gsched_layout_find (const GschedLayout *layout, const char *name, const char *what, GError **error);
void gsched_layout_clear (GschedLayout *layout);

/* Writes @value into @block. With a NULL @block it only checks, and passes over expressions. */
gboolean gsched_field_store (const GschedField *field, const GschedValue *value, const GschedScope *scope, guint8 *block, GError **error);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GschedValue, gsched_value_clear)
