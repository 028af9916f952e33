/* Finds the parameter that a name stands for, and changes it. A change never touches a set that a run has, and one that
 * fails is undone.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "compile/gsched-params.h"

#include "graph/gsched-node-args.h"

/* What some bytes were before a change wrote them. */
typedef struct
{
  gpointer place;
  gpointer bytes;
  gsize size;
} Backup;

typedef GSCHED_VECTOR (Backup) Backups;

/* A set of values while one parameter is being changed. */
typedef struct
{
  GschedCompilation *compilation;
  guint8 *data;
  GschedScope scope;
  guint8 *is_overridden;
  Backups *backups; /* NULL for a fresh copy, which a failure simply drops */
} Change;

static void
back_up (const Change *change, gpointer place, gsize size)
{
  if (change->backups != NULL)
    gsched_vector_push (change->backups, (Backup){ .place = place, .bytes = g_memdup2 (place, size), .size = size });
}

static gboolean
store_node_param (const Change *change, const GschedNodeParam *param, GError **error)
{
  const GschedAction *action = &change->compilation->program->actions.data[param->node];

  back_up (change, change->data + action->first_data, action->n_data);
  if (!gsched_node_param_store (change->compilation, param, &change->scope, change->data, error))
    return gsched_blame_node (error, action->name);
  return TRUE;
}

static gboolean
change_graph_param (const Change *change, const char *name, const GschedValue *value, GError **error)
{
  GschedCompilation *compilation = change->compilation;
  const GschedIndices *users = g_hash_table_lookup (compilation->param_users, name);

  if (change->backups != NULL)
    for (guint i = 0; i < gsched_params_count_components (compilation, name); i++)
      back_up (change, gsched_params_get_component (compilation, change->scope.numbers, name, i),
               sizeof (GschedNumber));
  if (!gsched_params_define (compilation, name, value, &change->scope, error))
    return FALSE;
  if (!gsched_params_check_range (compilation, name, change->scope.numbers, error))
    return FALSE;

  if (users == NULL)
    return TRUE;
  GSCHED_EACH (user, users)
    if (!change->is_overridden[*user] && !store_node_param (change, &compilation->node_params.data[*user], error))
      return FALSE;
  return TRUE;
}

/* Finds a node's own parameter. It gives a NULL @field for a fill's "value". */
static gboolean
find_field (
    const GschedCompilation *compilation, guint32 node, const char *name, const GschedField **field, GError **error)
{
  const GschedAction *action = &compilation->program->actions.data[node];
  const GschedNodeConstraints *constraints = &compilation->constraints.data[node];
  gboolean is_fill = constraints->kind == GSCHED_NODE_FILL && !action->is_inserted;

  *field = NULL;
  if (is_fill && g_str_equal (name, "value"))
    return TRUE;
  if (action->params == NULL)
    return gsched_fail (error, NOT_FOUND, "It has no parameter “%s”", name);

  *field = gsched_layout_find (action->params, name, "parameter", error);
  if (*field == NULL)
    return FALSE;
  return gsched_check_takes_value (constraints->variant->kernel, constraints->arg_settings, *field, error);
}

/* The index of the first of the compilation's node parameters that is of @node or of a later one, by bisection. */
static guint32
find_first_node_param (const GschedCompilation *compilation, guint32 node)
{
  return GSCHED_BISECT (i, 0, compilation->node_params.len, compilation->node_params.data[i].node < node);
}

static gboolean
change_field (const Change *change, guint32 node, const GschedField *field, const GschedValue *value, GError **error)
{
  const GschedNodeParam *params = change->compilation->node_params.data;
  guint32 count = change->compilation->node_params.len;
  GschedNodeParam given = { .node = node, .field = field, .value = *value };

  /* From here on, the field does not follow the graph's parameters. */
  for (guint32 i = find_first_node_param (change->compilation, node); i < count && params[i].node == node; i++)
    if (params[i].field == field)
      {
        back_up (change, &change->is_overridden[i], sizeof *change->is_overridden);
        change->is_overridden[i] = TRUE;
      }
  return store_node_param (change, &given, error);
}

/* The error suggests a known name that is written in the same way as @name: with its node, or without. */
static gboolean
fail_unknown (const GschedCompilation *compilation, const char *name, GError **error)
{
  g_autoptr (GHashTable) known = g_hash_table_new_full (g_str_hash, g_str_equal, g_free, NULL);
  g_autofree const char **own = (const char **) g_hash_table_get_keys_as_array (compilation->param_lengths, NULL);
  gboolean names_node = strchr (name, '.') != NULL;

  for (gsize i = 0; own[i] != NULL; i++)
    g_hash_table_add (known, g_strdup (own[i]));
  GSCHED_EACH (action, &compilation->program->actions)
    for (guint32 i = 0; action->params != NULL && i < action->params->fields.len; i++)
      {
        const char *field = action->params->fields.data[i].name;

        if (names_node)
          g_hash_table_add (known, g_strjoin (".", action->name, field, NULL));
        else
          g_hash_table_add (known, g_strdup (field));
      }
  return gsched_fail_near_key (error, name, known,
                               "“%s” is no parameter of the graph or of a node; a node's own is written node.parameter",
                               name);
}

static gboolean
change_in_every_node (const Change *change, const char *name, const GschedValue *value, GError **error)
{
  g_autoptr (GError) refusal = NULL;
  gboolean is_known = FALSE;

  for (guint32 node = 0; node < change->compilation->constraints.len; node++)
    {
      const GschedField *field;

      if (!find_field (change->compilation, node, name, &field, NULL))
        {
          /* It has the parameter, and a tensor has taken its place. */
          if (field != NULL && refusal == NULL)
            {
              find_field (change->compilation, node, name, &field, &refusal);
              g_prefix_error (&refusal, _ ("Node “%s”: "), change->compilation->program->actions.data[node].name);
            }
          continue;
        }
      if (field == NULL)
        continue;
      if (!change_field (change, node, field, value, error))
        return FALSE;
      is_known = TRUE;
    }
  if (is_known)
    return TRUE;
  if (refusal != NULL)
    return gsched_propagate_copy (error, refusal);
  return fail_unknown (change->compilation, name, error);
}

/* The names of nodes and of parameters may both hold dots, so each dot is tried as the one between them. */
static gboolean
change_node_param (const Change *change, const char *name, const GschedValue *value, GError **error)
{
  g_autoptr (GError) nearest = NULL;

  for (const char *dot = strchr (name, '.'); dot != NULL; dot = strchr (dot + 1, '.'))
    {
      g_autofree char *node_name = g_strndup (name, dot - name);
      guint32 node = GPOINTER_TO_UINT (g_hash_table_lookup (change->compilation->nodes_by_name, node_name)) - 1;
      const GschedField *field;

      if (node == GSCHED_NONE)
        continue;
      g_clear_error (&nearest);
      if (find_field (change->compilation, node, dot + 1, &field, &nearest))
        return change_field (change, node, field, value, error);
      g_prefix_error (&nearest, _ ("Node “%s”: "), node_name);
    }

  /* If it names a node, that node's error is the answer. */
  if (!gsched_propagate_copy (error, nearest))
    return FALSE;
  return change_in_every_node (change, name, value, error);
}

static GschedParams *
copy_params (GschedCompilation *compilation, const GschedParams *from)
{
  GBytes *data = g_bytes_new (g_bytes_get_data (from->data, NULL), g_bytes_get_size (from->data));
  GschedParams *to = gsched_params_new (compilation, data, g_hash_table_ref (from->numbers));

  to->borrows_numbers = TRUE;
  memcpy (to->is_overridden, from->is_overridden, compilation->node_params.len);
  return to;
}

static gboolean
change_in_place (GschedCompilation *compilation,
                 GschedParams *params,
                 Backups *backups,
                 const char *name,
                 const GschedValue *value,
                 GError **error)
{
  gboolean is_graph_param = g_hash_table_contains (compilation->param_lengths, name);
  Change change;

  gsched_assert (!params->is_shared);

  /* Only a parameter of the graph changes the numbers, so they are copied no sooner. */
  if (is_graph_param && params->borrows_numbers)
    {
      g_autoptr (GHashTable) borrowed = params->numbers;

      params->numbers = gsched_numbers_new ();
      gsched_numbers_merge (params->numbers, borrowed);
      params->borrows_numbers = FALSE;
    }

  change = (Change){
    .compilation = compilation,
    .data = (guint8 *) g_bytes_get_data (params->data, NULL),
    .scope = { .numbers = params->numbers },
    .is_overridden = params->is_overridden,
    .backups = backups,
  };
  if (is_graph_param)
    return change_graph_param (&change, name, value, error);
  return change_node_param (&change, name, value, error);
}

gboolean
gsched_params_change (
    GschedCompilation *compilation, GschedParams **params, const char *name, const GschedValue *value, GError **error)
{
  Backups backups = { 0 };
  gboolean is_changed;

  if ((*params)->is_shared)
    {
      g_autoptr (GschedParams) copy = copy_params (compilation, *params);

      if (!change_in_place (compilation, copy, NULL, name, value, error))
        return FALSE;
      gsched_params_unref (*params);
      *params = g_steal_pointer (&copy);
      return TRUE;
    }

  /* A failure is undone from the last write to the first, since several may have the same place. */
  is_changed = change_in_place (compilation, *params, &backups, name, value, error);
  for (guint32 i = backups.len; i-- > 0;)
    {
      if (!is_changed)
        memcpy (backups.data[i].place, backups.data[i].bytes, backups.data[i].size);
      g_free (backups.data[i].bytes);
    }
  gsched_vector_clear (&backups);
  return is_changed;
}
