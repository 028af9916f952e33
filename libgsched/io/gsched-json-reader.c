/* Parses with JSON-GLib, and takes typed values from its tree.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "io/gsched-json-reader.h"

#include <math.h>

#include "base/gsched-files.h"
#include "base/gsched-text.h"
#include "io/gsched-json-guard.h"

/* JSON-GLib keeps the last of two members with one name. */
typedef struct
{
  guint counts[GSCHED_JSON_MAX_DEPTH + 1];
  guint depth;
  char *repeated;
  guint line;
} Members;

static void
on_object_start (JsonParser *parser, Members *members)
{
  members->counts[++members->depth] = 0;
}

static void
on_object_end (JsonParser *parser, JsonObject *object, Members *members)
{
  members->depth--;
}

static void
on_object_member (JsonParser *parser, JsonObject *object, const char *name, Members *members)
{
  if (++members->counts[members->depth] == json_object_get_size (object) || members->repeated != NULL)
    return;
  members->repeated = g_strdup (name);
  members->line = json_parser_get_current_line (parser);
}

static JsonObject *
parse_guarded (const GString *text, GError **error)
{
  g_autoptr (JsonParser) parser = json_parser_new ();
  g_autoptr (GError) cause = NULL;
  g_autofree char *repeated = NULL;
  Members members = { 0 };
  JsonObject *top;

  g_signal_connect (parser, "object-start", G_CALLBACK (on_object_start), &members);
  g_signal_connect (parser, "object-end", G_CALLBACK (on_object_end), &members);
  g_signal_connect (parser, "object-member", G_CALLBACK (on_object_member), &members);
  json_parser_load_from_data (parser, text->str, (gssize) text->len, &cause);
  repeated = members.repeated;

  if (cause != NULL)
    return gsched_fail_null (error, INVALID, "Line %s",
                             g_str_has_prefix (cause->message, "<data>:") ? cause->message + strlen ("<data>:")
                                                                          : cause->message);
  if (repeated != NULL)
    return gsched_fail_null (error, INVALID, "Line %u: the key “%s” is given twice", members.line, repeated);

  top = gsched_json_as_object (json_parser_get_root (parser), error);
  return top != NULL ? json_object_ref (top) : NULL;
}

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

JsonObject *
gsched_json_parse (GBytes *text, const char *version_key, gint64 version, GError **error)
{
  g_autofree char *decoded = decode (text, error);
  g_autoptr (GString) guarded = decoded != NULL ? gsched_json_guard (decoded, error) : NULL;
  g_autoptr (JsonObject) top = guarded != NULL ? parse_guarded (guarded, error) : NULL;
  guint64 given = 0;

  if (top == NULL || !gsched_json_require (top, version_key, error) ||
      !gsched_json_get_count (top, version_key, &given, error))
    return NULL;
  if (given < 1 || given > (guint64) version)
    return gsched_fail_null (error, UNSUPPORTED,
                             "It has version %" G_GUINT64_FORMAT
                             " of the format, and this gsched reads up to version %" G_GINT64_FORMAT,
                             given, version);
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

        return gsched_fail (error, INVALID, "The key “%s” is unknown here; the known ones are %s", key, list) ||
               gsched_suggest (error, key, known);
      }
  return TRUE;
}

static gboolean
holds (JsonNode *node, GType type)
{
  return JSON_NODE_HOLDS_VALUE (node) && json_node_get_value_type (node) == type;
}

static gboolean
expect (gboolean is_right, JsonNode *node, const char *needed, GError **error)
{
  const char *given = "a number";

  if (is_right)
    return TRUE;
  if (JSON_NODE_HOLDS_OBJECT (node))
    given = "an object";
  else if (JSON_NODE_HOLDS_ARRAY (node))
    given = "a list";
  else if (JSON_NODE_HOLDS_NULL (node))
    given = "null";
  else if (holds (node, G_TYPE_STRING))
    given = "a string";
  else if (holds (node, G_TYPE_BOOLEAN))
    given = "a boolean";
  return gsched_fail (error, INVALID, "%s is needed, and %s was given", needed, given);
}

JsonObject *
gsched_json_as_object (JsonNode *node, GError **error)
{
  return expect (JSON_NODE_HOLDS_OBJECT (node), node, "An object", error) ? json_node_get_object (node) : NULL;
}

JsonArray *
gsched_json_as_array (JsonNode *node, GError **error)
{
  return expect (JSON_NODE_HOLDS_ARRAY (node), node, "A list", error) ? json_node_get_array (node) : NULL;
}

const char *
gsched_json_as_string (JsonNode *node, GError **error)
{
  return expect (holds (node, G_TYPE_STRING), node, "A string", error) ? json_node_get_string (node) : NULL;
}

gboolean
gsched_json_as_amount (JsonNode *node, double *amount, GError **error)
{
  if (!expect (holds (node, G_TYPE_INT64) || holds (node, G_TYPE_DOUBLE), node, "A number", error))
    return FALSE;

  *amount = json_node_get_double (node);
  return (isfinite (*amount) && *amount >= 0) ||
         gsched_fail (error, INVALID, "A finite number that is not negative is needed");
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
  if (!expect (JSON_NODE_HOLDS_VALUE (node), node, "A number or an expression", error))
    return FALSE;

  gsched_value_add_number (value, holds (node, G_TYPE_DOUBLE) ? gsched_number_from_double (json_node_get_double (node))
                                                              : gsched_number_from_int (json_node_get_int (node)));
  return TRUE;
}

static gboolean
blame_key (const char *key, GError **error)
{
  return gsched_fail_in (error, "“%s”: ", key);
}

gboolean
gsched_json_get_object (JsonObject *object, const char *key, JsonObject **result, GError **error)
{
  JsonNode *node = json_object_get_member (object, key);

  return node == NULL || (*result = gsched_json_as_object (node, error)) != NULL || blame_key (key, error);
}

gboolean
gsched_json_get_array (JsonObject *object, const char *key, JsonArray **result, GError **error)
{
  JsonNode *node = json_object_get_member (object, key);

  return node == NULL || (*result = gsched_json_as_array (node, error)) != NULL || blame_key (key, error);
}

gboolean
gsched_json_get_string (JsonObject *object, const char *key, const char **result, GError **error)
{
  JsonNode *node = json_object_get_member (object, key);

  return node == NULL || (*result = gsched_json_as_string (node, error)) != NULL || blame_key (key, error);
}

gboolean
gsched_json_get_boolean (JsonObject *object, const char *key, gboolean *result, GError **error)
{
  JsonNode *node = json_object_get_member (object, key);

  if (node != NULL && !expect (holds (node, G_TYPE_BOOLEAN), node, "A boolean", error))
    return blame_key (key, error);
  if (node != NULL)
    *result = json_node_get_boolean (node);
  return TRUE;
}

gboolean
gsched_json_get_amount (JsonObject *object, const char *key, double *result, GError **error)
{
  JsonNode *node = json_object_get_member (object, key);

  return node == NULL || gsched_json_as_amount (node, result, error) || blame_key (key, error);
}

gboolean
gsched_json_get_value (JsonObject *object, const char *key, GschedValue *result, GError **error)
{
  JsonNode *node = json_object_get_member (object, key);

  return node == NULL || gsched_json_as_value (node, result, error) || blame_key (key, error);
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
  return gsched_number_to_count (value.data->number, result, error) || blame_key (key, error);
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
    if (((*result)[i] = gsched_json_as_string (json_array_get_element (array, i), error)) == NULL)
      return blame_key (key, error);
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

  for (*result = 0; choices[*result] != NULL; (*result)++)
    if (g_str_equal (choices[*result], given))
      return TRUE;
  list = g_strjoinv (", ", (char **) choices);
  return gsched_fail (error, INVALID, "“%s” is “%s”, and must be one of %s", key, given, list);
}

gboolean
gsched_json_require (JsonObject *object, const char *key, GError **error)
{
  return json_object_has_member (object, key) || gsched_fail (error, INVALID, "The key “%s” is missing", key);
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
