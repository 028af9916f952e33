/* Values as users give them, and the layout of the blocks of bytes that kernels receive them in.
 *
 * A value is a list of terms, each a number or an expression: the shape [n, 3], the size "w / 2, h", or what a
 * parameter is set to. Once its names have numbers, a value becomes counts, an array type, or the bytes of a field.
 *
 * Each struct here owns its strings and arrays, is empty when all zeros, and has no lock. The gsched_value_add
 * functions append terms; one that fails may have appended some.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-expression.h"
#include "base/gsched-name-index.h"

typedef struct
{
  char *expression; /* NULL where the term is @number */
  GschedNumber number;
} GschedTerm;

typedef GSCHED_VECTOR (GschedTerm) GschedValue;

/* A value of one number, which lasts to the end of the block and is not to be cleared. */
#define GSCHED_VALUE_OF(number) ((const GschedValue){ .data = &(GschedTerm){ NULL, number }, .len = 1, .capacity = 1 })

typedef struct
{
  char *name;
  GschedValue value;
  guint32 previous; /* these two link the values in the order of their last setting: a position + 1, or 0 for none */
  guint32 next;
} GschedNamedValue;

/* A vector in the order in which the names were first set. No name is there twice. Only the functions below change it.
 */
typedef struct
{
  GschedNamedValue *data;
  guint32 len;
  guint32 capacity;
  guint32 oldest; /* the ends of the links, counted as those are */
  guint32 newest;
  GschedNameIndex index;
} GschedNamedValues;

static inline GschedNamedValue *
gsched_named_values_follow (const GschedNamedValues *values, guint32 link)
{
  return link > 0 ? &values->data[link - 1] : NULL;
}

/* Loops over named values in the order of their last setting, for where a later one overrides an earlier one. */
#define GSCHED_EACH_AS_SET(item, values)                                                                               \
  for (const GschedNamedValue *(item) = gsched_named_values_follow (values, (values)->oldest); (item) != NULL;         \
       (item) = gsched_named_values_follow (values, (item)->next))

/* A named part of a block of parameters or constants. Vectors, matrices and arrays have several components. */
typedef struct
{
  char *name;
  const GschedDtype *dtype;
  GschedIndices offsets; /* of each component, in bytes; a matrix goes column by column */
  guint32 id;            /* the member's index, or a specialization constant's id */
} GschedField;

/* Where each field lies in a block of @bytes bytes. */
typedef struct
{
  GSCHED_VECTOR (GschedField) fields;
  guint32 bytes;
} GschedLayout;

void gsched_value_add_number (GschedValue *value, GschedNumber number);
/* One term. Text without a name, such as "2 * 3", is evaluated at once. */
gboolean gsched_value_add_text (GschedValue *value, const char *text, GError **error);
/* A term for each part between commas, as in "[w, min(h, 4)]". Square brackets are ignored. */
gboolean gsched_value_add_list (GschedValue *value, const char *text, GError **error);
/* From an array whose elements have whole bytes. */
void gsched_value_add_elements (GschedValue *value, const GschedDtype *dtype, gconstpointer elements, gsize count);
void gsched_value_add_shape (GschedValue *value, const GschedArrayType *type);
/* @texts may be NULL. */
gboolean gsched_value_add_texts (GschedValue *value, const char *const *texts, GError **error);
/* Takes any numeric type, a boolean, text (a list, if it has commas), a string array or a GVariant of those. */
gboolean gsched_value_add_gvalue (GschedValue *value, const GValue *given, GError **error);
/* Overwrites @to without clearing it. */
void gsched_value_copy (GschedValue *to, const GschedValue *from);
void gsched_value_clear (GschedValue *value);
gboolean gsched_value_has_names (const GschedValue *value);
/* A new string array with the text of each term. */
char **gsched_value_to_texts (const GschedValue *value);
/* Evaluates every term to a whole number that is not negative. */
gboolean gsched_value_to_counts (const GschedValue *value, const GschedScope *scope, guint64 *counts, GError **error);

/* Checks that each term that is a number is a count. Expressions are left for gsched_value_to_counts(). */
gboolean gsched_value_check_counts (const GschedValue *value, GError **error);
/* Evaluates @shape, and initialises @type with it. */
gboolean gsched_value_to_type (const GschedValue *shape,
                               const GschedDtype *dtype,
                               const GschedScope *scope,
                               GschedArrayType *type,
                               GError **error);
/* Repeats a value of one term over the 8 bytes of a fill's pattern. */
gboolean gsched_value_to_pattern (
    const GschedValue *value, const GschedDtype *dtype, const GschedScope *scope, guint8 *pattern, GError **error);

gboolean gsched_term_evaluate (const GschedTerm *term, const GschedScope *scope, GschedNumber *number, GError **error);

const GschedValue *gsched_named_values_find (const GschedNamedValues *values, const char *name);
/* Copies both. The value takes the place of an earlier one of that name. */
void gsched_named_values_set (GschedNamedValues *values, const char *name, const GschedValue *value);
gboolean
gsched_named_values_set_gvalue (GschedNamedValues *values, const char *name, const GValue *given, GError **error);
/* Sets all of @from in @to. */
void gsched_named_values_copy (GschedNamedValues *to, const GschedNamedValues *from);
/* Keeps the first @count. */
void gsched_named_values_truncate (GschedNamedValues *values, guint32 count);
void gsched_named_values_clear (GschedNamedValues *values);

/* Finds a field by its name or its id. @what is "parameter" or "constant". */
const GschedField *gsched_layout_find (const GschedLayout *layout, const char *name, const char *what, GError **error);
void gsched_layout_clear (GschedLayout *layout);

/* Writes @value into @block. With a NULL @block it only checks, and passes over expressions. */
gboolean gsched_field_store (
    const GschedField *field, const GschedValue *value, const GschedScope *scope, guint8 *block, GError **error);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GschedValue, gsched_value_clear)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GschedNamedValues, gsched_named_values_clear)
