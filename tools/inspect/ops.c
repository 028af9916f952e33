/* The ops command, which lists the standard operators with their arguments and attributes.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "inspect.h"

static JsonObject *
describe (const char *name, GError **error)
{
  g_auto (GStrv) args = NULL;
  g_auto (GStrv) attributes = NULL;
  JsonObject *op;

  if (!gsched_describe_operator (name, &args, &attributes, error))
    return NULL;
  op = json_object_new ();
  json_object_set_string_member (op, "name", name);
  json_object_set_array_member (op, "args", list_strings (args));
  json_object_set_array_member (op, "attributes", list_strings (attributes));
  return op;
}

/* One operator alone gets a line for each attribute. */
static void
print_ops (JsonArray *ops)
{
  g_autoptr (GPtrArray) cells = g_ptr_array_new_with_free_func (g_free);
  gboolean is_alone = json_array_get_length (ops) == 1;

  add_cells (cells, "Operator", "Arguments", "Attributes", NULL);
  EACH_OBJECT (op, ops)
    {
      JsonArray *attributes = json_object_get_array_member (op, "attributes");
      g_autoptr (GString) line = g_string_new (NULL);

      add_cells (cells, json_object_get_string_member (op, "name"),
                 format_list (json_object_get_array_member (op, "args")), NULL);
      for (guint i = 0; i < json_array_get_length (attributes); i++)
        {
          const char *attribute = json_array_get_string_element (attributes, i);

          if (is_alone && i > 0)
            {
              add_cells (cells, line->str, "", "", NULL);
              g_string_truncate (line, 0);
            }
          g_string_append_printf (line, "%s%.*s", line->len > 0 ? ", " : "",
                                  (int) strcspn (attribute, is_alone ? "" : "="), attribute);
        }
      add_cells (cells, line->str, NULL);
    }
  print_table ("lll", cells);
  print_text ("\nB? is optional, and X... is any number. #pads must be known when the graph is built, or be given as "
              "an attribute.\n");
  print_text (is_alone ? "The first of an attribute's choices is its default.\n"
                       : "gsched-inspect ops NAME shows defaults and choices.\n");
}

gboolean
command_ops (const Arguments *arguments, GError **error)
{
  g_auto (GStrv) all = gsched_list_operators ();
  char *only[] = { (char *) arguments->operand, NULL };
  g_autoptr (JsonObject) report = json_object_new ();
  JsonArray *ops = json_array_new ();

  json_object_set_array_member (report, "operators", ops);
  for (char **name = arguments->operand != NULL ? only : all; *name != NULL; name++)
    {
      JsonObject *op = describe (*name, error);

      if (op == NULL)
        return FALSE;
      json_array_add_object_element (ops, op);
    }
  if (arguments->json)
    print_json (report);
  else
    print_ops (ops);
  return TRUE;
}
