/* Parses with JSON-GLib, and reads typed values from its tree.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "io/gsched-json-reader.h"

#include <math.h>

#include "base/gsched-files.h"
#include "base/gsched-text.h"
#include "io/gsched-json-guard.h"

/* Finds a key that an object has twice. JSON-GLib silently keeps the last, so this listens while it parses: a member
 * that does not make its object larger has replaced one. */
typedef struct
{
  guint n_members[GSCHED_JSON_MAX_DEPTH + 1]; /* so far, in each object that is open; by depth, from 1 */
  guint depth;
  char *key;  /* the first that is repeated, or NULL */
  guint line; /* where that is */
} RepeatFinder;

static void
on_object_start (JsonParser *parser, RepeatFinder *finder)
{
  gsched_assert (finder->depth < GSCHED_JSON_MAX_DEPTH);
  finder->depth++;
  finder->n_members[finder->depth] = 0;
}

static void
on_object_end (JsonParser *parser, JsonObject *object, RepeatFinder *finder)
{
  finder->depth--;
}

static void
on_object_member (JsonParser *parser, JsonObject *object, const char *key, RepeatFinder *finder)
{
  finder->n_members[finder->depth]++;
  if (finder->key == NULL && finder->n_members[finder->depth] != json_object_get_size (object))
    {
      finder->key = g_strdup (key);
      finder->line = json_parser_get_current_line (parser);
    }
}

/* @text comes from gsched_json_guard(). */
static JsonObject *
parse_guarded (const GString *text, GError **error)
{
  g_autoptr (JsonParser) parser = json_parser_new ();
  g_autoptr (GError) cause = NULL;
  g_autofree char *repeated_key = NULL;
  RepeatFinder finder = { 0 };
  JsonObject *top;

  g_signal_connect (parser, "object-start", G_CALLBACK (on_object_start), &finder);
  g_signal_connect (parser, "object-end", G_CALLBACK (on_object_end), &finder);
  g_signal_connect (parser, "object-member", G_CALLBACK (on_object_member), &finder);
  json_parser_load_from_data (parser, text->str, (gssize) text->len, &cause);
  repeated_key = g_steal_pointer (&finder.key);

  if (cause != NULL)
    {
      /* JSON-GLib's messages start as "<data>:3:14: ". */
      const char *message = cause->message;

      if (g_str_has_prefix (message, "<data>:"))
        message += strlen ("<data>:");
      return gsched_fail_null (error, INVALID, "Line %s", message);
    }
  if (repeated_key != NULL)
    return gsched_fail_null (error, INVALID, "Line %u: the key “%s” is given twice", finder.line, repeated_key);

  top = gsched_json_as_object (json_parser_get_root (parser), error);
  if (top == NULL)
    return NULL;
  return json_object_ref (top);
}

/* Returns valid UTF-8 that ends with a NUL. */
static char *
decode (GBytes *bytes, GError **error)
{
  g_autoptr (GBytes) decoded = gsched_text_decode (bytes);
  const char *data, *end;
  gsize size;

  if (decoded == NULL)
    return gsched_fail_null (error, INVALID, "It starts as UTF-16 text, and is damaged");
  data = g_bytes_get_data (decoded, &size);
  if (size > GSCHED_MAX_JSON_BYTES)
    return gsched_fail_null (error, UNSUPPORTED, "It is larger than 1 GiB");
  if (size > 0 && !g_utf8_validate_len (data, size, &end))
    return gsched_fail_null (error, INVALID, "Line %u is not UTF-8 text", gsched_line_at (data, end));
  return g_strndup (size > 0 ? data : "", size);
}

static gboolean
check_version (JsonObject *top, const char *key, gint64 newest, GError **error)
{
  guint64 given = 0;

  if (!gsched_json_require (top, key, error))
    return FALSE;
  if (!gsched_json_get_count (top, key, &given, error))
    return FALSE;
  if (given < 1 || given > (guint64) newest)
    return gsched_fail (error, UNSUPPORTED,
                        "It has version %" PRIu64 " of the format, and this gsched reads up to version %" PRId64, given,
                        newest);
  return TRUE;
}

JsonObject *
gsched_json_parse (GBytes *text, const char *version_key, gint64 version, GError **error)
{
  g_autofree char *decoded = decode (text, error);
  g_autoptr (GString) guarded = NULL;
  g_autoptr (JsonObject) top = NULL;

  if (decoded == NULL)
    return NULL;
  guarded = gsched_json_guard (decoded, error);
  if (guarded == NULL)
    return NULL;
  top = parse_guarded (guarded, error);
  if (top == NULL)
    return NULL;
  if (!check_version (top, version_key, version, error))
    return NULL;
  return g_steal_pointer (&top);
}

gboolean
gsched_json_check_keys (JsonObject *object, const char *const *known, GError **error)
{
  JsonObjectIter iter;
  const char *key;
  JsonNode *node;

  json_object_iter_init_ordered (&iter, object);
  while (json_object_iter_next_ordered (&iter, &key, &node))
    if (!g_strv_contains (known, key))
      {
        g_autofree char *list = g_strjoinv (", ", (char **) known);

        g_set_error (error, GSCHED_ERROR, GSCHED_ERROR_INVALID,
                     _ ("The key “%s” is unknown here; the known ones are %s"), key, list);
        return gsched_suggest (error, key, known);
      }
  return TRUE;
}

static gboolean
holds (JsonNode *node, GType type)
{
  return JSON_NODE_HOLDS_VALUE (node) && json_node_get_value_type (node) == type;
}

static const char *
describe_type (JsonNode *node)
{
  if (JSON_NODE_HOLDS_OBJECT (node))
    return "an object";
  if (JSON_NODE_HOLDS_ARRAY (node))
    return "a list";
  if (JSON_NODE_HOLDS_NULL (node))
    return "null";
  if (holds (node, G_TYPE_STRING))
    return "a string";
  if (holds (node, G_TYPE_BOOLEAN))
    return "a boolean";
  return "a number";
}

static gboolean
check_type (gboolean is_right, JsonNode *node, const char *needed, GError **error)
{
  if (!is_right)
    return gsched_fail (error, INVALID, "%s is needed, and %s was given", needed, describe_type (node));
  return TRUE;
}

JsonObject *
gsched_json_as_object (JsonNode *node, GError **error)
{
  if (!check_type (JSON_NODE_HOLDS_OBJECT (node), node, "An object", error))
    return NULL;
  return json_node_get_object (node);
}

const char *
gsched_json_as_string (JsonNode *node, GError **error)
{
  if (!check_type (holds (node, G_TYPE_STRING), node, "A string", error))
    return NULL;
  return json_node_get_string (node);
}

gboolean
gsched_json_as_amount (JsonNode *node, double *amount, GError **error)
{
  if (!check_type (holds (node, G_TYPE_INT64) || holds (node, G_TYPE_DOUBLE), node, "A number", error))
    return FALSE;

  *amount = json_node_get_double (node);
  if (!isfinite (*amount) || *amount < 0)
    return gsched_fail (error, INVALID, "A finite number that is not negative is needed");
  return TRUE;
}

gboolean
gsched_json_as_value (JsonNode *node, GschedValue *value, GError **error)
{
  if (JSON_NODE_HOLDS_ARRAY (node))
    {
      JsonArray *array = json_node_get_array (node);

      for (guint i = 0; i < json_array_get_length (array); i++)
        if (!gsched_json_as_value (json_array_get_element (array, i), value, error))
          return FALSE;
      return TRUE;
    }
  if (holds (node, G_TYPE_STRING))
    return gsched_value_add_text (value, json_node_get_string (node), error);
  if (!check_type (JSON_NODE_HOLDS_VALUE (node), node, "A number or an expression", error))
    return FALSE;

  if (holds (node, G_TYPE_DOUBLE))
    gsched_value_add_number (value, gsched_number_from_double (json_node_get_double (node)));
  else
    gsched_value_add_number (value, gsched_number_from_int (json_node_get_int (node)));
  return TRUE;
}

static gboolean
fail_in_key (const char *key, GError **error)
{
  return gsched_fail_in (error, "“%s”: ", key);
}

gboolean
gsched_json_get_object (JsonObject *object, const char *key, JsonObject **result, GError **error)
{
  JsonNode *node = json_object_get_member (object, key);

  if (node == NULL)
    return TRUE;
  *result = gsched_json_as_object (node, error);
  if (*result == NULL)
    return fail_in_key (key, error);
  return TRUE;
}

gboolean
gsched_json_get_array (JsonObject *object, const char *key, JsonArray **result, GError **error)
{
  JsonNode *node = json_object_get_member (object, key);

  if (node == NULL)
    return TRUE;
  if (!check_type (JSON_NODE_HOLDS_ARRAY (node), node, "A list", error))
    return fail_in_key (key, error);
  *result = json_node_get_array (node);
  return TRUE;
}

gboolean
gsched_json_get_string (JsonObject *object, const char *key, const char **result, GError **error)
{
  JsonNode *node = json_object_get_member (object, key);

  if (node == NULL)
    return TRUE;
  *result = gsched_json_as_string (node, error);
  if (*result == NULL)
    return fail_in_key (key, error);
  return TRUE;
}

gboolean
gsched_json_get_boolean (JsonObject *object, const char *key, gboolean *result, GError **error)
{
  JsonNode *node = json_object_get_member (object, key);

  if (node == NULL)
    return TRUE;
  if (!check_type (holds (node, G_TYPE_BOOLEAN), node, "A boolean", error))
    return fail_in_key (key, error);
  *result = json_node_get_boolean (node);
  return TRUE;
}

gboolean
gsched_json_get_amount (JsonObject *object, const char *key, double *result, GError **error)
{
  JsonNode *node = json_object_get_member (object, key);

  if (node == NULL)
    return TRUE;
  if (!gsched_json_as_amount (node, result, error))
    return fail_in_key (key, error);
  return TRUE;
}

gboolean
gsched_json_get_value (JsonObject *object, const char *key, GschedValue *result, GError **error)
{
  JsonNode *node = json_object_get_member (object, key);

  if (node == NULL)
    return TRUE;
  if (!gsched_json_as_value (node, result, error))
    return fail_in_key (key, error);
  return TRUE;
}

gboolean
gsched_json_get_count (JsonObject *object, const char *key, guint64 *result, GError **error)
{
  g_auto (GschedValue) value = { 0 };

  if (!json_object_has_member (object, key))
    return TRUE;
  if (!gsched_json_get_value (object, key, &value, error))
    return FALSE;
  if (value.len != 1 || gsched_value_has_names (&value))
    return gsched_fail (error, INVALID, "“%s” takes one whole number", key);
  if (!gsched_number_to_count (value.data->number, result, error))
    return fail_in_key (key, error);
  return TRUE;
}

gboolean
gsched_json_get_strings (JsonObject *object, const char *key, const char ***result, GError **error)
{
  JsonArray *array = NULL;
  guint count;

  if (!gsched_json_get_array (object, key, &array, error))
    return FALSE;

  count = array != NULL ? json_array_get_length (array) : 0;
  *result = g_new0 (const char *, count + 1);
  for (guint i = 0; i < count; i++)
    {
      const char *string = gsched_json_as_string (json_array_get_element (array, i), error);

      if (string == NULL)
        return fail_in_key (key, error);
      (*result)[i] = string;
    }
  return TRUE;
}

gboolean
gsched_json_get_choice (JsonObject *object, const char *key, const char *const *choices, guint *result, GError **error)
{
  g_autofree char *list = NULL;
  const char *given = NULL;

  if (!gsched_json_get_string (object, key, &given, error))
    return FALSE;
  if (given == NULL)
    return TRUE;

  for (guint i = 0; choices[i] != NULL; i++)
    if (g_str_equal (choices[i], given))
      {
        *result = i;
        return TRUE;
      }
  list = g_strjoinv (", ", (char **) choices);
  return gsched_fail (error, INVALID, "“%s” is “%s”, and must be one of %s", key, given, list);
}

gboolean
gsched_json_require (JsonObject *object, const char *key, GError **error)
{
  if (!json_object_has_member (object, key))
    return gsched_fail (error, INVALID, "The key “%s” is missing", key);
  return TRUE;
}

gboolean
gsched_json_each_member (JsonObject *object, const char *key, GschedJsonMemberFunc func, gpointer data, GError **error)
{
  JsonObject *members = NULL;
  JsonObjectIter iter;
  const char *name;
  JsonNode *node;

  if (!gsched_json_get_object (object, key, &members, error))
    return FALSE;
  if (members == NULL)
    return TRUE;

  json_object_iter_init_ordered (&iter, members);
  while (json_object_iter_next_ordered (&iter, &name, &node))
    if (!func (data, name, node, error))
      return FALSE;
  return TRUE;
}
