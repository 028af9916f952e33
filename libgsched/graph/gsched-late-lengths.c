/* Finds the nodes that must wait for a late length, and makes the two graphs of a cut from two copies of the whole.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "graph/gsched-late-lengths.h"

#include "base/gsched-value-names.h"
#include "graph/gsched-graph-builder.h"
#include "graph/gsched-nesting.h"

/* What is known of a root. */
typedef enum
{
  ROOT_USED_BY_HEAD = 1 << 0,
  ROOT_READ_BY_REST = 1 << 1,
  ROOT_WRITTEN_BY_REST = 1 << 2,
  ROOT_USED_BY_REST = ROOT_READ_BY_REST | ROOT_WRITTEN_BY_REST,
  ROOT_IS_BOUNDED = 1 << 3,       /* the head writes it at its largest */
  ROOT_IS_USED_IN_BLOCK = 1 << 4, /* of the head, so it may stay unwritten there */
} RootFlags;

typedef struct
{
  const GschedGraphDef *graph;
  GHashTable *lengths; /* the name of each late length → the text of its bound */
  guint8 *is_in_rest;  /* by node */
  guint8 *roots;       /* by tensor: RootFlags */
} Cutter;

gboolean
gsched_graph_def_has_late_lengths (const GschedGraphDef *graph)
{
  GSCHED_EACH (node, &graph->nodes)
    if (gsched_node_def_get_late_length (*node) != NULL)
      return TRUE;
  return FALSE;
}

/* Which nodes wait */

static const char *
find_bound (const char *name, gpointer lengths)
{
  return g_hash_table_lookup (lengths, name);
}

static gboolean
is_late_value (const Cutter *self, const GschedValue *value)
{
  return gsched_value_mentions_any (value, self->lengths);
}

static gboolean
is_late_tensor (const Cutter *self, const GschedTensorDef *tensor)
{
  for (; tensor != NULL; tensor = tensor->base)
    if (is_late_value (self, &tensor->shape) || is_late_value (self, &tensor->offset))
      return TRUE;
  return FALSE;
}

static gboolean
has_late_settings (const Cutter *self, const GschedNodeDef *node)
{
  gboolean is_late = node->kind != GSCHED_NODE_OPERATOR && is_late_value (self, &node->value);

  GSCHED_EACH (attribute, &node->attributes)
    is_late |= is_late_value (self, &attribute->value);
  GSCHED_EACH (setting, &node->params)
    is_late |= is_late_value (self, &setting->value);
  GSCHED_EACH (setting, &node->constants)
    is_late |= is_late_value (self, &setting->value);
  return is_late;
}

static gboolean
must_wait (const Cutter *self, const GschedNodeDef *node)
{
  gboolean finds_length = gsched_node_def_get_late_length (node) != NULL;

  GSCHED_EACH (earlier, &node->after)
    if (self->is_in_rest[*earlier])
      return TRUE;

  GSCHED_EACH_TENSOR_USE (use, node)
    {
      gboolean writes = (use.access & GSCHED_ACCESS_WRITE) != 0;

      if (self->roots[use.tensor->root->index] & (writes ? ROOT_USED_BY_REST : ROOT_WRITTEN_BY_REST))
        return TRUE;
      if (!(finds_length && writes) && is_late_tensor (self, use.tensor))
        return TRUE;
    }
  return has_late_settings (self, node);
}

static void
note_uses (const Cutter *self, const GschedNodeDef *node)
{
  GSCHED_EACH_TENSOR_USE (use, node)
    {
      guint8 *flags = &self->roots[use.tensor->root->index];

      if (self->is_in_rest[node->index])
        *flags |= (use.access & GSCHED_ACCESS_WRITE) ? ROOT_WRITTEN_BY_REST : ROOT_READ_BY_REST;
      else if (is_late_tensor (self, use.tensor))
        *flags |= ROOT_USED_BY_HEAD | ROOT_IS_BOUNDED;
      else if (node->parent != NULL)
        *flags |= ROOT_USED_BY_HEAD | ROOT_IS_USED_IN_BLOCK;
      else
        *flags |= ROOT_USED_BY_HEAD;
    }
}

/* A loop or a condition goes to one side as a whole. */
static void
divide_nodes (const Cutter *self)
{
  GschedNodeDef *const *nodes = self->graph->nodes.data;
  guint32 past = 0;

  for (guint32 first = 0; first < self->graph->nodes.len; first = past)
    {
      gboolean waits = FALSE;

      do
        waits |= must_wait (self, nodes[past++]);
      while (past < self->graph->nodes.len && nodes[past]->parent != NULL);

      for (guint32 index = first; index < past; index++)
        {
          self->is_in_rest[index] = waits;
          note_uses (self, nodes[index]);
        }
    }
}

/* Checks */

static gboolean
starts_at_first_element (const GschedTensorDef *view)
{
  if (view->offset.len == 0)
    return TRUE;
  return !gsched_value_has_names (&view->offset) && gsched_number_to_double (view->offset.data->number) == 0;
}

/* Whether a result is its root, or a view that its root can replace, as a nested graph's port is once it has been
 * saved. Compiling compares the root's other lengths with the operator's. */
static gboolean
stands_for_root (const GschedTensorDef *result, const char *length)
{
  const GschedTensorDef *root = result->root;

  for (const GschedTensorDef *view = result; view != root; view = view->base)
    if (!starts_at_first_element (view))
      return FALSE;
  if (result->shape.len != root->shape.len)
    return FALSE;

  for (guint axis = 0; axis < root->shape.len; axis++)
    if (g_strcmp0 (result->shape.data[axis].expression, length) == 0 &&
        g_strcmp0 (root->shape.data[axis].expression, length) != 0)
      return FALSE;
  return TRUE;
}

static gboolean
note_length (const Cutter *self, const GschedNodeDef *node, GError **error)
{
  const char *name = gsched_node_def_get_late_length (node);
  g_auto (GStrv) texts = gsched_value_to_texts (&node->value);

  if (node->parent != NULL)
    return gsched_fail (error, UNSUPPORTED, "The data decides a length of its result, so it cannot be inside “%s”",
                        node->parent->name);
  if (g_hash_table_contains (self->lengths, name) || gsched_named_values_find (&self->graph->params, name) != NULL)
    return gsched_fail (error, INVALID, "The data decides its length “%s”, and that name has another use", name);

  for (guint32 i = node->places.len; i < node->args.len; i++)
    if (!stands_for_root (node->args.data[i].tensor, name))
      return gsched_fail (error, INVALID, "The data decides a length of its results, so “%s” cannot be a view",
                          node->args.data[i].tensor->name);

  g_hash_table_insert (self->lengths, (char *) name, g_strdup (texts[1]));
  return TRUE;
}

static gboolean
check_inputs (const Cutter *self, GError **error)
{
  GSCHED_EACH (each, &self->graph->tensors)
    {
      const GschedTensorDef *tensor = *each;

      if (tensor->base != NULL || (tensor->role != GSCHED_ROLE_INPUT && tensor->role != GSCHED_ROLE_CONSTANT))
        continue;
      if (is_late_tensor (self, tensor))
        return gsched_fail (error, INVALID, "Tensor “%s”: It is given, so the data cannot decide a length of it",
                            tensor->name);
      if ((self->roots[tensor->index] & ROOT_WRITTEN_BY_REST) && !tensor->is_handed_over)
        return gsched_fail (error, UNSUPPORTED,
                            "Tensor “%s”: An input cannot be updated by work that waits for a length from the data",
                            tensor->name);
    }
  return TRUE;
}

/* The two graphs. Until they are filtered, their tensors and nodes have the indices of the whole's. */

static gboolean
crosses (const Cutter *self, const GschedTensorDef *root)
{
  RootFlags flags = self->roots[root->index];

  if (root->role == GSCHED_ROLE_CONSTANT)
    return FALSE;
  if ((flags & ROOT_IS_BOUNDED) && root->role == GSCHED_ROLE_OUTPUT)
    return TRUE;
  return (flags & ROOT_USED_BY_REST) && ((flags & ROOT_USED_BY_HEAD) || root->role == GSCHED_ROLE_INPUT);
}

static gboolean
is_late_output (const Cutter *self, const GschedTensorDef *root)
{
  RootFlags flags = self->roots[root->index];

  if (root->role != GSCHED_ROLE_OUTPUT)
    return FALSE;
  if (flags & ROOT_USED_BY_HEAD)
    return (flags & (ROOT_IS_BOUNDED | ROOT_WRITTEN_BY_REST)) != 0;
  return (flags & ROOT_USED_BY_REST) || is_late_tensor (self, root);
}

/* Makes an operator of the head write its results at their largest, and its length beside them. */
static void
add_length (const Cutter *self, GschedCut *cut, GschedNodeDef *node)
{
  const GschedDtype *i64 = gsched_dtype_find (GSCHED_NUMBER_SIGNED, 64);
  GschedTensorDef *length =
      gsched_graph_def_add_tensor (cut->head, NULL, i64, &(GschedValue){ 0 }, GSCHED_ROLE_OUTPUT, NULL);
  char *name = node->value.data[0].expression;

  for (guint32 i = node->places.len; i < node->args.len; i++)
    {
      GschedTensorDef *root = node->args.data[i].tensor->root;

      node->args.data[i].tensor = root;
      GSCHED_EACH (term, &root->shape)
        if (term->expression != NULL)
          {
            g_autofree char *late = term->expression;

            term->expression = gsched_expression_rewrite (late, find_bound, self->lengths);
          }
    }
  gsched_vector_push (&node->args, (GschedArgument){ .tensor = length, .access = GSCHED_ACCESS_WRITE });

  /* The head keeps the name, since the rest may lack it. */
  gsched_vector_push (&cut->crossings, (GschedCrossing){
                                           .output = length->name,
                                           .input = gsched_algebra_keep (cut->head->algebra, name),
                                           .is_length = TRUE,
                                       });
  g_free (name);
  node->value.data[0] = node->value.data[1];
  node->value.len = 1;
}

static void
add_crossing (const Cutter *self, GschedCut *cut, guint32 index)
{
  GschedTensorDef *output = cut->head->tensors.data[index];
  GschedTensorDef *input = cut->rest->tensors.data[index];
  RootFlags flags = self->roots[index];
  gboolean is_callers = output->role != GSCHED_ROLE_TEMPORARY && !output->is_handed_over &&
                        !is_late_output (self, self->graph->tensors.data[index]);

  /* The caller may write its own buffers again before the rest runs. */
  if (is_callers)
    {
      GschedTensorDef *source = output;

      output = gsched_graph_def_add_tensor (cut->head, NULL, source->dtype, &source->shape, GSCHED_ROLE_OUTPUT, NULL);
      gsched_graph_def_add_copy (cut->head, source, output, NULL, NULL);
    }
  if (!output->is_handed_over)
    output->role = GSCHED_ROLE_OUTPUT;

  /* An output must be written in every branch, and in the whole it is enough that the rest writes it. */
  if (!output->is_handed_over && (flags & ROOT_IS_USED_IN_BLOCK) && (flags & ROOT_WRITTEN_BY_REST))
    output->starts_as_zeros = TRUE;
  input->role = GSCHED_ROLE_INPUT;
  input->is_handed_over = TRUE;
  input->starts_as_zeros = FALSE;
  gsched_vector_push (&cut->crossings, (GschedCrossing){ .output = output->name, .input = input->name });
}

static gboolean
is_tensor_in_head (const Cutter *self, const GschedTensorDef *tensor)
{
  RootFlags flags = self->roots[tensor->root->index];

  if (is_late_tensor (self, tensor))
    return tensor->base == NULL && (flags & ROOT_IS_BOUNDED);

  /* Its array gives those names their numbers. */
  if (tensor->constant != NULL && gsched_value_has_names (&tensor->shape))
    return TRUE;
  return (flags & ROOT_USED_BY_HEAD) || !(flags & ROOT_USED_BY_REST) || tensor->root->role == GSCHED_ROLE_INPUT;
}

static gboolean
is_tensor_in_rest (const Cutter *self, const GschedTensorDef *tensor)
{
  return (self->roots[tensor->root->index] & ROOT_USED_BY_REST) || is_late_output (self, tensor->root);
}

static void
keep_side (const Cutter *self, GschedGraphDef *graph, gboolean is_rest)
{
  g_autofree guint8 *drops_tensor = g_malloc0 (graph->tensors.len + 1);
  g_autofree guint8 *drops_node = g_malloc0 (graph->nodes.len + 1);

  GSCHED_EACH (tensor, &self->graph->tensors)
    {
      gboolean stays = is_rest ? is_tensor_in_rest (self, *tensor) : is_tensor_in_head (self, *tensor);

      drops_tensor[(*tensor)->index] = !stays;
    }
  GSCHED_EACH (node, &self->graph->nodes)
    drops_node[(*node)->index] = self->is_in_rest[(*node)->index] != is_rest;
  gsched_graph_def_filter (graph, drops_tensor, drops_node);
}

static gboolean
make_graphs (const Cutter *self, GschedCut *cut, GError **error)
{
  cut->head = gsched_graph_def_copy (self->graph);
  cut->rest = gsched_graph_def_copy (self->graph);
  cut->head->algebra = gsched_algebra_new ();
  gsched_named_values_clear (&cut->rest->fixed);

  GSCHED_EACH (node, &self->graph->nodes)
    if (gsched_node_def_get_late_length (*node) != NULL && !self->is_in_rest[(*node)->index])
      add_length (self, cut, cut->head->nodes.data[(*node)->index]);
  if (cut->crossings.len == 0)
    return gsched_fail (error, INVALID, "A length that the data decides is used before the node that finds it");

  GSCHED_EACH (tensor, &self->graph->tensors)
    {
      if ((*tensor)->base == NULL && crosses (self, *tensor))
        add_crossing (self, cut, (*tensor)->index);
      if ((*tensor)->base == NULL && is_late_output (self, *tensor))
        gsched_vector_push (&cut->late_outputs, cut->rest->tensors.data[(*tensor)->index]);
    }

  keep_side (self, cut->head, FALSE);
  keep_side (self, cut->rest, TRUE);
  return TRUE;
}

gboolean
gsched_cut_init (GschedCut *cut, const GschedGraphDef *graph, GError **error)
{
  g_autoptr (GHashTable) lengths = g_hash_table_new_full (g_str_hash, g_str_equal, NULL, g_free);
  g_autofree guint8 *is_in_rest = g_malloc0 (graph->nodes.len + 1);
  g_autofree guint8 *roots = g_malloc0 (graph->tensors.len + 1);
  Cutter self = { .graph = graph, .lengths = lengths, .is_in_rest = is_in_rest, .roots = roots };

  GSCHED_EACH (node, &graph->nodes)
    if (gsched_node_def_get_late_length (*node) != NULL && !note_length (&self, *node, error))
      return gsched_blame_node (error, (*node)->name);

  divide_nodes (&self);
  if (!check_inputs (&self, error))
    return FALSE;
  return make_graphs (&self, cut, error);
}

void
gsched_cut_clear (GschedCut *cut)
{
  g_clear_pointer (&cut->head, gsched_graph_def_free);
  g_clear_pointer (&cut->rest, gsched_graph_def_free);
  gsched_vector_clear (&cut->crossings);
  gsched_vector_clear (&cut->late_outputs);
}
