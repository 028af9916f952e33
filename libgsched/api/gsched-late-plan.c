/* Keeps the rest of a cut graph, and compiles it for the lengths that runs find.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-late-plan-private.h"

#include "api/gsched-context-private.h"
#include "graph/gsched-graph-analysis.h"

/* A detector finds a handful of different counts in most of its frames. */
#define MAX_RECENT 16

typedef struct
{
  GHashTable *numbers;
  GschedPlan *plan;
} Recent;

static void
recent_free (gpointer data)
{
  g_autofree Recent *recent = data;

  g_hash_table_unref (recent->numbers);
  g_object_unref (recent->plan);
}

gboolean
gsched_late_plan_check_param (const GschedLatePlan *self, const char *name, GError **error)
{
  if (self == NULL || gsched_named_values_find (&self->cut.rest->params, name) != NULL)
    return TRUE;

  GSCHED_EACH (node, &self->cut.rest->nodes)
    if ((*node)->kind == GSCHED_NODE_KERNEL && gsched_node_def_find_field (*node, FALSE, name, NULL) != NULL)
      return gsched_fail (error, UNSUPPORTED,
                          "Node “%s”: It waits for a length that the data decides, so its parameter “%s” can change "
                          "only through a parameter of the graph",
                          (*node)->name, name);
  return TRUE;
}

GschedLatePlan *
gsched_late_plan_new (const GschedGraphDef *graph, GschedPlanOptions *options, GError **error)
{
  g_autoptr (GschedLatePlan) self = g_new0 (GschedLatePlan, 1);
  g_auto (GStrv) of_head = NULL;
  g_auto (GStrv) of_rest = NULL;

  self->effort = options->effort;
  self->precision = options->precision;
  self->dimensions = gsched_numbers_new ();
  if (options->tiles.dims.len > 0)
    return gsched_fail_null (error, UNSUPPORTED, "The data decides a length in the graph, so it cannot run in tiles");
  if (!gsched_cut_init (&self->cut, graph, error))
    return NULL;

  GSCHED_EACH (crossing, &self->cut.crossings)
    if (crossing->is_length && g_hash_table_contains (options->dimensions, crossing->input))
      return gsched_fail_null (error, INVALID, "The data decides “%s”, so it cannot be given", crossing->input);

  GSCHED_EACH (param, &options->params)
    if (!gsched_late_plan_check_param (self, param->name, error))
      return NULL;

  of_head = gsched_graph_def_list_dims (self->cut.head);
  of_rest = gsched_graph_def_list_dims (self->cut.rest);
  for (char **name = of_rest; *name != NULL; name++)
    {
      const GschedNumber *given = g_hash_table_lookup (options->dimensions, *name);

      if (given == NULL || g_strv_contains ((const char *const *) of_head, *name))
        continue;
      gsched_numbers_set (self->dimensions, *name, *given);
      g_hash_table_remove (options->dimensions, *name);
    }
  self->helper = g_thread_pool_new (gsched_late_run_go_on, NULL, 1, FALSE, NULL);
  return g_steal_pointer (&self);
}

static void
describe_output (const GschedLatePlan *self, const GschedTensorDef *output, GschedArrayType *type)
{
  GschedScope scope = { .numbers = self->dimensions };

  *type = (GschedArrayType){ .dtype = output->dtype, .rank = output->shape.len };
  type->shape = g_new (gint64, type->rank + 1);
  for (guint axis = 0; axis < type->rank; axis++)
    {
      GschedNumber length;

      type->shape[axis] = gsched_term_evaluate (&output->shape.data[axis], &scope, &length, NULL) ? length.i : -1;
    }
}

static void
hide_crossings (GschedLatePlan *self, GschedCompilation *head)
{
  self->crossing_ports = g_new (guint32, self->cut.crossings.len);
  for (guint32 i = 0; i < self->cut.crossings.len; i++)
    {
      const char *name = self->cut.crossings.data[i].output;
      guint32 port = GPOINTER_TO_UINT (g_hash_table_lookup (head->ports_by_name, name)) - 1;

      gsched_assert (port != GSCHED_NONE);
      self->crossing_ports[i] = port;

      /* An input is one that an earlier cut has handed over, and binds by its name. */
      if (gsched_program_get_port_role (head->program, port) == GSCHED_ROLE_OUTPUT)
        g_hash_table_remove (head->ports_by_name, name);
    }
}

void
gsched_late_plan_finish (GschedLatePlan *self, GschedCompilation *head)
{
  g_auto (GStrv) names = gsched_graph_def_list_dims (self->cut.rest);

  for (char **name = names; *name != NULL; name++)
    {
      const GschedNumber *number = g_hash_table_lookup (head->params->numbers, *name);

      if (number != NULL)
        gsched_numbers_set (self->dimensions, *name, *number);
    }

  self->output_types = g_new0 (GschedArrayType, self->cut.late_outputs.len + 1);
  for (guint32 i = 0; i < self->cut.late_outputs.len; i++)
    describe_output (self, self->cut.late_outputs.data[i], &self->output_types[i]);
  hide_crossings (self, head);
}

void
gsched_late_plan_free (GschedLatePlan *self)
{
  if (self->helper != NULL)
    g_thread_pool_free (self->helper, FALSE, FALSE);
  g_queue_clear_full (&self->recent, recent_free);
  for (guint32 i = 0; self->output_types != NULL && i < self->cut.late_outputs.len; i++)
    gsched_array_type_clear (&self->output_types[i]);
  g_free (self->output_types);
  g_free (self->crossing_ports);
  g_hash_table_unref (self->dimensions);
  gsched_cut_clear (&self->cut);
  g_free (self);
}

const GschedArrayType *
gsched_plan_find_late_output (GschedPlan *plan, const char *name)
{
  if (!GSCHED_IS_PLAN (plan) || plan->late == NULL)
    return NULL;

  for (guint32 i = 0; i < plan->late->cut.late_outputs.len; i++)
    if (g_strcmp0 (plan->late->cut.late_outputs.data[i]->name, name) == 0)
      return &plan->late->output_types[i];
  return NULL;
}

/* The two have the same names. */
static int
compare_numbers (gconstpointer recent, gconstpointer numbers)
{
  GHashTableIter iter;
  gpointer name, number;

  g_hash_table_iter_init (&iter, ((const Recent *) recent)->numbers);
  while (g_hash_table_iter_next (&iter, &name, &number))
    {
      const GschedNumber *a = number;
      const GschedNumber *b = g_hash_table_lookup ((GHashTable *) numbers, name);

      if (a->kind != b->kind || a->u != b->u)
        return 1;
    }
  return 0;
}

/* Gives a parameter the value that it has in @numbers. */
static void
pass_param (GschedPlanOptions *options, const char *name, GHashTable *numbers)
{
  GschedScope scope = { .numbers = numbers };
  GschedTerm term = { .expression = (char *) name };
  g_auto (GschedValue) value = { 0 };

  gsched_params_expand (&(GschedValue){ .data = &term, .len = 1 }, &scope, &value);
  GSCHED_EACH (component, &value)
    {
      gsched_term_evaluate (component, &scope, &component->number, NULL);
      g_clear_pointer (&component->expression, g_free);
    }
  gsched_named_values_set (&options->params, name, &value);
}

static GschedPlan *
compile_rest (GschedPlan *plan, GHashTable *numbers, GCancellable *cancellable, GError **error)
{
  const GschedLatePlan *self = plan->late;
  g_autoptr (GschedPlanOptions) options = gsched_plan_options_new ();
  g_auto (GStrv) names = gsched_graph_def_list_dims (self->cut.rest);

  options->effort = self->effort;
  options->precision = self->precision;
  gsched_numbers_merge (options->dimensions, self->dimensions);
  for (char **name = names; *name != NULL; name++)
    if (g_hash_table_contains (numbers, *name))
      gsched_numbers_set (options->dimensions, *name, *(const GschedNumber *) g_hash_table_lookup (numbers, *name));
  GSCHED_EACH (param, &self->cut.rest->params)
    pass_param (options, param->name, numbers);
  return gsched_context_compile_def (plan->context, self->cut.rest, options, cancellable, error);
}

GschedPlan *
gsched_late_plan_find_rest (GschedPlan *plan, GHashTable *numbers, GCancellable *cancellable, GError **error)
{
  GQueue *queue = &plan->late->recent;
  GList *link = g_queue_find_custom (queue, numbers, compare_numbers);
  GschedPlan *rest;
  Recent *recent;

  if (link != NULL)
    {
      g_queue_unlink (queue, link);
      g_queue_push_head_link (queue, link);
      return ((Recent *) link->data)->plan;
    }

  rest = compile_rest (plan, numbers, cancellable, error);
  if (rest == NULL)
    return NULL;

  /* A plan may hold the user's closures, which are for the context's thread. */
  if (queue->length == MAX_RECENT)
    gsched_main_queue_defer (plan->compilation->engine->system->main_queue, recent_free, g_queue_pop_tail (queue));
  recent = g_new (Recent, 1);
  *recent = (Recent){ .numbers = g_hash_table_ref (numbers), .plan = rest };
  g_queue_push_head (queue, recent);
  return rest;
}
