/* Changes one value of a JSON file. Most changed bytes end at the parser, and these reach what is behind it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "fuzz/targets.h"

#include <json-glib/json-glib.h>

#include "io/gsched-json-guard.h"

static const char telling_numbers[] = "[0, 1, 1, 2, 2, 3, 4, 5, 6, 8, 16, 17, 64, 128, 256, 65536, -1, -2, 2147483647,"
                                      " 2147483648, 4294967295, 4294967296, 1099511627776, 9223372036854775807,"
                                      " -9223372036854775807, 0.5, 1e-300, 1e300]";
static const char telling_values[] = "[null, true, false, \"\", [], {}, [0], [1, 1], [[]], [null], \"n\", \"h\", \"w\","
                                     " \"h - 3\", \"2 * w\", \"1 / 0\", \"1.0 / 0\", \"0.0 / 0\", \"cpu\", \"gpu\"]";

/* A value, and where it stands. */
typedef struct
{
  JsonNode *node;
  JsonNode *parent;
  const char *place; /* the nearest key above the parent, such as "nodes" */
  const char *key;   /* NULL in a list */
  guint index;
} Site;

static void
add_sites (GArray *sites, JsonNode *parent, const char *place)
{
  Site site = { .parent = parent, .place = place };
  JsonObjectIter iter;

  if (JSON_NODE_HOLDS_ARRAY (parent))
    for (; site.index < json_array_get_length (json_node_get_array (parent)); site.index++)
      {
        site.node = json_array_get_element (json_node_get_array (parent), site.index);
        g_array_append_val (sites, site);
        add_sites (sites, site.node, place);
      }
  if (!JSON_NODE_HOLDS_OBJECT (parent))
    return;

  json_object_iter_init_ordered (&iter, json_node_get_object (parent));
  while (json_object_iter_next_ordered (&iter, &site.key, &site.node))
    {
      g_array_append_val (sites, site);
      add_sites (sites, site.node, site.key);
    }
}

typedef gboolean (*Likeness) (const Site *a, const Site *b);

static gboolean
has_same_place (const Site *a, const Site *b)
{
  return g_str_equal (a->place, b->place) && (a->key == NULL) == (b->key == NULL);
}

static gboolean
has_same_key (const Site *a, const Site *b)
{
  return a->key != NULL ? g_strcmp0 (a->key, b->key) == 0 : has_same_place (a, b);
}

/* Chooses a value of @root that is like @model, or any if that is NULL. */
static gboolean
choose (JsonNode *root, const Site *model, Likeness is_like, GRand *random, Site *chosen)
{
  g_autoptr (GArray) sites = g_array_new (FALSE, FALSE, sizeof (Site));
  gint32 n_seen = 0;

  add_sites (sites, root, "");
  for (guint i = 0; i < sites->len; i++)
    {
      const Site *site = &g_array_index (sites, Site, i);

      if (model != NULL && !is_like (model, site))
        continue;
      if (g_rand_int_range (random, 0, ++n_seen) == 0)
        *chosen = *site;
    }
  return n_seen > 0;
}

static JsonNode *
parse (GBytes *bytes)
{
  g_autofree char *text = g_strndup (g_bytes_get_data (bytes, NULL), g_bytes_get_size (bytes));
  g_autoptr (GString) guarded = NULL;

  if (text != NULL && text[0] == '{' && g_utf8_validate (text, -1, NULL))
    guarded = gsched_json_guard (text, NULL);
  return guarded != NULL ? json_from_string (guarded->str, NULL) : NULL;
}

static void
replace (const Site *site, JsonNode *value)
{
  g_autoptr (JsonArray) list = NULL;
  JsonArray *old;

  if (site->key != NULL)
    {
      g_autofree char *key = g_strdup (site->key);

      json_object_set_member (json_node_get_object (site->parent), key, json_node_copy (value));
      return;
    }

  list = json_array_new ();
  old = json_node_get_array (site->parent);
  for (guint i = 0; i < json_array_get_length (old); i++)
    json_array_add_element (list, json_node_copy (i == site->index ? value : json_array_get_element (old, i)));
  json_node_set_array (site->parent, list);
}

static void
replace_with_any (const Site *site, const char *choices, GRand *random)
{
  g_autoptr (JsonNode) root = json_from_string (choices, NULL);
  JsonArray *list = json_node_get_array (root);

  replace (site, json_array_get_element (list, g_rand_int_range (random, 0, (gint32) json_array_get_length (list))));
}

static void
remove_value (const Site *site)
{
  if (site->key != NULL)
    json_object_remove_member (json_node_get_object (site->parent), site->key);
  else
    json_array_remove_element (json_node_get_array (site->parent), site->index);
}

static void
add_beside (const Site *site, const Site *given)
{
  if (site->key != NULL)
    json_object_set_member (json_node_get_object (site->parent), given->key, json_node_copy (given->node));
  else
    json_array_add_element (json_node_get_array (site->parent), json_node_copy (given->node));
}

GBytes *
fuzz_mutate_json (GBytes *input, GBytes *donor, GRand *random)
{
  g_autoptr (JsonNode) root = parse (input), parts = parse (donor);
  gint32 kind = g_rand_int_range (random, 0, 8);
  Site site = { 0 }, given = { 0 };
  char *text;

  if (root == NULL || parts == NULL || !choose (root, NULL, NULL, random, &site))
    return NULL;

  if (kind < 4 && json_node_get_value_type (site.node) == G_TYPE_INT64)
    replace_with_any (&site, telling_numbers, random);
  else if (kind == 0)
    remove_value (&site);
  else if (kind == 4 || !choose (parts, &site, kind < 4 ? has_same_key : has_same_place, random, &given))
    replace_with_any (&site, g_rand_boolean (random) ? telling_values : telling_numbers, random);
  else if (kind < 4)
    replace (&site, given.node);
  else
    add_beside (&site, &given);

  text = json_to_string (root, FALSE);
  return g_bytes_new_take (text, strlen (text));
}
