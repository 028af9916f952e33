/* Shows a plan's loops and conditions, from the "blocks" of its report.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "inspect.h"

/* The block that @key of @item refers to, or NULL. */
static JsonObject *
get_block (JsonObject *report, JsonObject *item, const char *key)
{
  if (!json_object_has_member (item, key))
    return NULL;
  return json_array_get_object_element (json_object_get_array_member (report, "blocks"),
                                        json_object_get_int_member (item, key));
}

static gboolean
has_kind (JsonObject *block, const char *kind)
{
  return g_str_equal (json_object_get_string_member (block, "kind"), kind);
}

/* Whether @inner, which may be NULL, is @block or lies within it. */
static gboolean
contains (JsonObject *report, JsonObject *block, JsonObject *inner)
{
  while (inner != NULL && inner != block)
    inner = get_block (report, inner, "parent");
  return inner != NULL;
}

void
print_outline (JsonObject *report)
{
  JsonArray *blocks;

  if (!json_object_has_member (report, "blocks"))
    return;
  blocks = json_object_get_array_member (report, "blocks");
  EACH_OBJECT (block, blocks)
    {
      int indent = 0;

      for (JsonObject *outer = block; (outer = get_block (report, outer, "parent")) != NULL;)
        indent += BLOCK_INDENT;
      print_line ("%-15s %*s%s", block_index == 0 ? "Control flow" : "", indent, "",
                  json_object_get_string_member (block, "heading"));
    }
}

/* Steps come in the order in which they run, so an "else" need not come after its "if". */
static gboolean
follows_its_if (JsonObject *report, JsonObject *block, JsonObject *previous)
{
  for (; previous != NULL; previous = get_block (report, previous, "parent"))
    if (json_object_get_int_member (previous, "step") == json_object_get_int_member (block, "step"))
      return TRUE;
  return FALSE;
}

/* A loop has its own step for a heading, and has indented its submissions, so this goes no further out than that. */
static int
enter_block (JsonObject *report, JsonObject *block, JsonObject *previous, int indent)
{
  if (block == NULL || has_kind (block, "repeat"))
    return indent;

  indent = enter_block (report, get_block (report, block, "parent"), previous, indent);
  if (contains (report, block, previous))
    return indent + BLOCK_INDENT;
  if (has_kind (block, "else") && !follows_its_if (report, block, previous))
    print_line ("%*sif not %s", indent, "", json_object_get_string_member (block, "flag"));
  else
    print_line ("%*s%s", indent, "", json_object_get_string_member (block, "heading"));
  return indent + BLOCK_INDENT;
}

int
enter_branches (JsonObject *report, JsonObject *step, JsonObject *previous, int indent)
{
  JsonObject *previous_block = previous != NULL ? get_block (report, previous, "block") : NULL;

  return enter_block (report, get_block (report, step, "block"), previous_block, indent);
}
