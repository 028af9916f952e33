/* Parses a JSON file of gsched's, and reads typed values from its tree with errors that a user can act on.
 *
 * The gsched_json_as functions read a node. The gsched_json_get functions read the member under a key, put that key
 * in their error, and leave the result as it is where the key is missing. So an optional key is read as:
 *
 *   guint64 count = 1;
 *
 *   if (!gsched_json_get_count (object, "count", &count, error))
 *     return FALSE;
 *
 * Strings, lists and objects that they give belong to the tree, and last as long as its top object.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <json-glib/json-glib.h>

#include "base/gsched-value.h"

/* Returns a reference to the top object, whose @version_key must hold a version from 1 to @version. An integer that
 * does not fit 64 signed bits becomes a string. */
JsonObject *gsched_json_parse (GBytes *text, const char *version_key, gint64 version, GError **error);

/* Fails at the first key that is not in @known, so that a misspelt one is not ignored. */
gboolean gsched_json_check_keys (JsonObject *object, const char *const *known, GError **error);

JsonObject *gsched_json_as_object (JsonNode *node, GError **error);
const char *gsched_json_as_string (JsonNode *node, GError **error);
/* An amount is a number that is finite and not negative, such as a time or a speed. */
gboolean gsched_json_as_amount (JsonNode *node, double *amount, GError **error);
/* Appends a number, a boolean, an expression, or nested lists of those. */
gboolean gsched_json_as_value (JsonNode *node, GschedValue *value, GError **error);

gboolean gsched_json_get_object (JsonObject *object, const char *key, JsonObject **result, GError **error);
gboolean gsched_json_get_array (JsonObject *object, const char *key, JsonArray **result, GError **error);
gboolean gsched_json_get_string (JsonObject *object, const char *key, const char **result, GError **error);
gboolean gsched_json_get_boolean (JsonObject *object, const char *key, gboolean *result, GError **error);
gboolean gsched_json_get_amount (JsonObject *object, const char *key, double *result, GError **error);
/* A count is a whole number from 0 to G_MAXINT64. */
gboolean gsched_json_get_count (JsonObject *object, const char *key, guint64 *result, GError **error);
gboolean gsched_json_get_value (JsonObject *object, const char *key, GschedValue *result, GError **error);
/* The caller frees the array, even after a failure, but not its strings. It is empty where the key is missing. */
gboolean gsched_json_get_strings (JsonObject *object, const char *key, const char ***result, GError **error);
/* A string that is one of @choices, as its index. */
gboolean
gsched_json_get_choice (JsonObject *object, const char *key, const char *const *choices, guint *result, GError **error);

/* Fails if @key is missing. */
gboolean gsched_json_require (JsonObject *object, const char *key, GError **error);

typedef gboolean (*GschedJsonMemberFunc) (gpointer data, const char *name, JsonNode *node, GError **error);
/* Visits the members of the object under @key, if it is there, in the file's order. */
gboolean
gsched_json_each_member (JsonObject *object, const char *key, GschedJsonMemberFunc func, gpointer data, GError **error);

/* A list of strings that ends with NULL, for @known and @choices. */
#define GSCHED_STRINGS(...) ((const char *const[]){ __VA_ARGS__, NULL })
