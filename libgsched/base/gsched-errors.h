/* Reporting a failure through a GError, in one statement.
 *
 * The gsched_fail macros are expressions whose value is what a failing function returns. @code is a GschedError
 * without its prefix:
 *
 *   if (rank > GSCHED_MAX_RANK)
 *     return gsched_fail (error, INVALID, "The shape has %u dimensions, and the limit is %d", rank, GSCHED_MAX_RANK);
 *
 * A message says what was given and what was needed. Callers add where it arose, with gsched_fail_in().
 * The macros translate their formats: see gsched-i18n.h.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "base/gsched-enums.h"
#include "base/gsched-gio-types.h"
#include "base/gsched-i18n.h"
#include "base/gsched-suggest.h"

/* Sets a GSCHED_ERROR and gives FALSE. */
#define gsched_fail(error, code, format, ...)                                                                          \
  (g_set_error (error, GSCHED_ERROR, GSCHED_ERROR_##code, _ (format), ##__VA_ARGS__), FALSE)
/* Sets a GSCHED_ERROR and gives NULL. */
#define gsched_fail_null(error, code, format, ...)                                                                     \
  (g_set_error (error, GSCHED_ERROR, GSCHED_ERROR_##code, _ (format), ##__VA_ARGS__), NULL)
/* Sets GSCHED_ERROR_NOT_FOUND, suggests the key of @table that is nearest to @name, and gives FALSE. */
#define gsched_fail_near_key(error, name, table, format, ...)                                                          \
  (g_set_error (error, GSCHED_ERROR, GSCHED_ERROR_NOT_FOUND, _ (format), ##__VA_ARGS__),                               \
   gsched_suggest_key (error, name, table), FALSE)

/* Says where the error that is already set arose, and gives FALSE. */
#define gsched_fail_in(error, format, ...) (g_prefix_error (error, _ (format), ##__VA_ARGS__), FALSE)

/* Gives TRUE if @cause is NULL; else sets a copy of it, and gives FALSE. */
static inline gboolean
gsched_propagate_copy (GError **error, const GError *cause)
{
  if (cause != NULL && error != NULL)
    g_propagate_error (error, g_error_copy (cause));
  return cause == NULL;
}

/* Sets a G_IO_ERROR from errno, and gives FALSE. It translates @what. */
gboolean gsched_fail_errno (GError **error, const char *what);

/* A new G_IO_ERROR_CANCELLED. */
GError *gsched_cancelled_error_new (void);

/* Checks that @name is UTF-8 text and not empty. @what is the kind of thing it names. */
gboolean gsched_check_name (const char *name, const char *what, GError **error);

/* Whether the message starts as gsched_blame_node() makes it, in whatever language. */
gboolean gsched_error_names_node (const GError *error);
