/* Reads and writes the arguments and the samplers of a kernel's node.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "io/gsched-graph-args.h"

/* In the order of their enumerations. */
static const char *const filters[] = { "linear", "nearest", NULL };
static const char *const address_modes[] = { "clamp", "repeat", "mirror", "border", NULL };
static const char *const coordinate_units[] = { "normalized", "pixels", NULL };

typedef struct
{
  GschedGraphDef *graph;
  const GschedKernelDef *kernel;
  GSCHED_VECTOR (GschedGivenArg) given;
  gboolean has_lists;
} ArgReader;

static void
arg_reader_clear (ArgReader *reader)
{
  gsched_vector_clear (&reader->given);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (ArgReader, arg_reader_clear)

/* A tensor's name, or null. */
static gboolean
read_tensor (ArgReader *reader, JsonNode *node, GschedArgId id, GError **error)
{
  GschedGivenArg given = { .id = id };

  if (!JSON_NODE_HOLDS_NULL (node))
    {
      const char *name = gsched_json_as_string (node, error);

      if (name == NULL)
        return gsched_fail_in (error, "“args”: ");
      given.tensor = gsched_graph_def_find_tensor (reader->graph, name, error);
      if (given.tensor == NULL)
        return FALSE;
    }
  gsched_vector_push (&reader->given, given);
  return TRUE;
}

static gboolean
read_list (ArgReader *reader, JsonArray *list, guint32 index, GError **error)
{
  const GschedBinding *binding = &reader->kernel->bindings->data[index];

  if (!gsched_binding_is_image (binding) && !binding->is_list)
    return gsched_fail (error, INVALID,
                        "“args”: Only an array of images, or of blocks with no fixed length, takes a list, and “%s” is "
                        "neither",
                        binding->name);

  reader->has_lists = TRUE;
  for (guint element = 0; element < json_array_get_length (list); element++)
    {
      g_autofree char *name = g_strdup_printf ("%u[%u]", index, element);
      GschedArgId id;

      if (!gsched_kernel_def_find_arg (reader->kernel, name, &id, error) ||
          !read_tensor (reader, json_array_get_element (list, element), id, error))
        return FALSE;
    }
  return TRUE;
}

GschedNodeDef *
gsched_read_kernel_args (
    GschedGraphDef *graph, GschedKernelDef *kernel, const char *name, JsonObject *object, GError **error)
{
  g_auto (ArgReader) reader = { .graph = graph, .kernel = kernel };
  g_autofree GschedTensorDef **tensors = NULL;
  JsonArray *items = NULL;
  guint n_items;

  if (!gsched_json_get_array (object, "args", &items, error))
    return NULL;
  n_items = items != NULL ? json_array_get_length (items) : 0;
  for (guint32 index = 0; index < n_items; index++)
    {
      JsonNode *item = json_array_get_element (items, index);
      gboolean is_read;

      if (!JSON_NODE_HOLDS_ARRAY (item))
        is_read = read_tensor (&reader, item, (GschedArgId){ .index = index }, error);
      else if (gsched_kernel_def_check_count (kernel, n_items, error))
        is_read = read_list (&reader, json_node_get_array (item), index, error);
      else
        is_read = FALSE;
      if (!is_read)
        return NULL;
    }
  if (reader.has_lists)
    return gsched_graph_def_add_kernel_by_ids (graph, kernel, reader.given.data, reader.given.len, name, error);

  tensors = g_new (GschedTensorDef *, n_items);
  for (guint i = 0; i < n_items; i++)
    tensors[i] = reader.given.data[i].tensor;
  return gsched_graph_def_add_kernel (graph, kernel, tensors, n_items, name, error);
}

static gboolean
read_sampler (gpointer node, const char *name, JsonNode *member, GError **error)
{
  JsonObject *object = gsched_json_as_object (member, error);
  guint filter = GSCHED_SAMPLER_FILTER_LINEAR;
  guint address = GSCHED_SAMPLER_ADDRESS_CLAMP;
  guint coordinates = GSCHED_SAMPLER_COORDINATES_NORMALIZED;
  gboolean is_srgb = FALSE;
  GschedSamplerState state;

  if (object == NULL ||
      !gsched_json_check_keys (object, GSCHED_STRINGS ("filter", "address", "coordinates", "srgb"), error) ||
      !gsched_json_get_choice (object, "filter", filters, &filter, error) ||
      !gsched_json_get_choice (object, "address", address_modes, &address, error) ||
      !gsched_json_get_choice (object, "coordinates", coordinate_units, &coordinates, error) ||
      !gsched_json_get_boolean (object, "srgb", &is_srgb, error))
    return gsched_fail_in (error, "Sampler “%s”: ", name);

  state = (GschedSamplerState){ .filter = filter, .address = address, .coordinates = coordinates, .is_srgb = is_srgb };
  return gsched_node_def_set_sampler (node, name, state, error);
}

gboolean
gsched_read_samplers (GschedNodeDef *node, JsonObject *object, GError **error)
{
  return gsched_json_each_member (object, "samplers", read_sampler, node, error);
}

/* Writes the node's arguments from @first to @past, which are all the elements of one of the kernel's. */
static void
write_item (GschedJsonWriter *json, const GschedNodeDef *node, guint32 first, guint32 past)
{
  guint32 element = 0;

  if (first == past)
    {
      gsched_json_put_string (json, NULL, NULL);
      return;
    }
  if (gsched_node_def_get_arg_id (node, past - 1).element == 0)
    {
      gsched_json_put_string (json, NULL, node->args.data[first].tensor->name);
      return;
    }

  gsched_json_open (json, NULL, '[');
  for (guint32 arg = first; arg < past; arg++, element++)
    {
      for (; element < gsched_node_def_get_arg_id (node, arg).element; element++)
        gsched_json_put_string (json, NULL, NULL);
      gsched_json_put_string (json, NULL, node->args.data[arg].tensor->name);
    }
  gsched_json_close (json, ']');
}

void
gsched_write_kernel_args (GschedJsonWriter *json, const GschedNodeDef *node)
{
  guint32 past = 0;

  gsched_json_open (json, "args", '[');
  for (guint32 index = 0; index < node->kernel->bindings->len; index++)
    {
      guint32 first = past;

      while (past < node->args.len && gsched_node_def_get_arg_id (node, past).index == index)
        past++;
      write_item (json, node, first, past);
    }
  gsched_json_close (json, ']');
}

void
gsched_write_samplers (GschedJsonWriter *json, const GschedNodeDef *node)
{
  if (node->arg_settings.samplers.len == 0)
    return;

  /* Defaults are left out. */
  gsched_json_open (json, "samplers", '{');
  GSCHED_EACH (sampler, &node->arg_settings.samplers)
    {
      gsched_json_open (json, sampler->name, '{');
      if (sampler->state.filter != GSCHED_SAMPLER_FILTER_LINEAR)
        gsched_json_put_string (json, "filter", filters[sampler->state.filter]);
      if (sampler->state.address != GSCHED_SAMPLER_ADDRESS_CLAMP)
        gsched_json_put_string (json, "address", address_modes[sampler->state.address]);
      if (sampler->state.coordinates != GSCHED_SAMPLER_COORDINATES_NORMALIZED)
        gsched_json_put_string (json, "coordinates", coordinate_units[sampler->state.coordinates]);
      if (sampler->state.is_srgb)
        gsched_json_put_boolean (json, "srgb", TRUE);
      gsched_json_close (json, '}');
    }
  gsched_json_close (json, '}');
}
