/* Weighs values by the frontiers that they are on, and fills the budget greedily.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "incremental/gsched-keep-policy.h"

/* The steps between these are wide, so that cost and size mostly choose among values of one kind. */
#define NODE_PARAM_WEIGHT 1
#define GRAPH_WEIGHT 256
#define CHANGE_WEIGHT (1 << 28)
/* Each later change divides the weight by this, so a frontier outweighs the graph's for four more. */
#define FADING 32

/* Finding a frontier takes a pass over the program. Those past this many of a kind are learned when they change. */
#define MAX_FIRST_FRONTIERS 256

/* The default budget is a pool's, divided by this. */
#define DEFAULT_POOL_DIVISOR 4

/* Raises the weight of each value on the frontier to @weight. */
static void
weigh_frontier (const GschedDataflow *flow, const GschedReach *reach, double *weights, double weight)
{
  for (guint32 unit = 0; unit < flow->units.len; unit++)
    if (reach->units[unit])
      GSCHED_EACH_READ (value, flow, &flow->units.data[unit])
        if (!reach->values[value])
          weights[value] = MAX (weights[value], weight);

  /* An output is written whole, also where only one of its pieces is reached. */
  GSCHED_EACH (result, &flow->results)
    if (!reach->values[*result] && reach->ports[flow->values.data[*result].port])
      weights[*result] = MAX (weights[*result], weight);
}

static void
weigh_change (GschedKeepPolicy *policy, GschedReach *reach, double weight)
{
  gsched_reach_spread (reach, policy->flow);
  weigh_frontier (policy->flow, reach, policy->first_weights, weight);
}

static void
weigh_inputs (GschedKeepPolicy *policy)
{
  const GschedProgram *program = policy->flow->program;
  guint count = 0;

  for (guint32 port = 0; port < program->ports.len && count < MAX_FIRST_FRONTIERS; port++)
    {
      g_auto (GschedReach) reach = { 0 };

      if (gsched_program_get_port_role (program, port) != GSCHED_ROLE_INPUT)
        continue;
      gsched_reach_init (&reach, policy->flow);
      reach.ports[port] = TRUE;
      weigh_change (policy, &reach, GRAPH_WEIGHT);
      count++;
    }
}

static void
weigh_graph_params (GschedKeepPolicy *policy)
{
  const GschedDataflow *flow = policy->flow;
  const GschedCompilation *compilation = flow->compilation;
  g_autofree guint32 *units = gsched_indices_new (flow->program->actions.len, GSCHED_NONE);
  GHashTableIter iter;
  gpointer users;

  if (compilation->param_users == NULL)
    return;
  for (guint32 unit = 0; unit < flow->units.len; unit++)
    GSCHED_EACH_NODE_OF (node, &flow->units.data[unit])
      units[node] = unit;

  g_hash_table_iter_init (&iter, compilation->param_users);
  for (guint count = 0; count < MAX_FIRST_FRONTIERS && g_hash_table_iter_next (&iter, NULL, &users); count++)
    {
      g_auto (GschedReach) reach = { 0 };

      gsched_reach_init (&reach, flow);
      GSCHED_EACH (user, (const GschedIndices *) users)
        {
          guint32 unit = units[compilation->node_params.data[*user].node];

          if (unit != GSCHED_NONE)
            reach.units[unit] = TRUE;
        }
      weigh_change (policy, &reach, GRAPH_WEIGHT);
    }
}

/* The parameters of a kernel that was made from operators are not the user's. */
static gboolean
has_own_params (const GschedDataflow *flow, const GschedUnit *unit)
{
  GSCHED_EACH_NODE_OF (node, unit)
    {
      const GschedAction *action = &flow->program->actions.data[node];

      if (action->params != NULL && action->n_data > GSCHED_SIZE_BYTES && action->n_parts == 0 && !action->is_inserted)
        return TRUE;
    }
  return FALSE;
}

/* The last nodes come first, since there is most to be saved before them. */
static void
weigh_node_params (GschedKeepPolicy *policy)
{
  const GschedDataflow *flow = policy->flow;
  guint count = 0;

  for (guint32 unit = flow->units.len; unit-- > 0 && count < MAX_FIRST_FRONTIERS;)
    {
      g_auto (GschedReach) reach = { 0 };

      if (!has_own_params (flow, &flow->units.data[unit]))
        continue;
      gsched_reach_init (&reach, flow);
      reach.units[unit] = TRUE;
      weigh_change (policy, &reach, NODE_PARAM_WEIGHT);
      count++;
    }
}

/* Inserted nodes count for nothing, so zeros and copies of inputs are made again and never kept. */
static double
estimate_unit_us (const GschedDataflow *flow, const GschedUnit *unit)
{
  const GschedCompilation *compilation = flow->compilation;
  const GschedProblem *problem = &flow->program->problem;
  double total_us = 0;
  guint32 n_rounds = 1;

  GSCHED_EACH_NODE_OF (node, unit)
    {
      gsize at = (gsize) node * compilation->model->n_devices + compilation->node_devices[node];

      if (problem->nodes.data[node].n_inner > 0)
        n_rounds = MAX (n_rounds, problem->nodes.data[node].n_rounds);
      if (!flow->program->actions.data[node].is_inserted)
        total_us += MAX (problem->costs.data[at], 1);
    }
  return total_us * n_rounds;
}

static void
estimate_savings (GschedKeepPolicy *policy)
{
  GSCHED_EACH (unit, &policy->flow->units)
    {
      double before_us = 0;
      double own_us = estimate_unit_us (policy->flow, unit);

      GSCHED_EACH_READ (value, policy->flow, unit)
        before_us = MAX (before_us, policy->saved_us[value]);
      GSCHED_EACH_MADE (value, unit)
        policy->saved_us[value] = before_us + own_us;
    }
}

void
gsched_keep_policy_init (GschedKeepPolicy *policy, const GschedDataflow *flow, gint64 budget)
{
  g_auto (GschedReach) always = { 0 };

  *policy = (GschedKeepPolicy){
    .flow = flow,
    .budget = budget,
    .saved_us = g_new0 (double, flow->values.len + 1),
    .first_weights = g_new0 (double, flow->values.len + 1),
    .recent_weights = g_new0 (double, flow->values.len + 1),
  };
  estimate_savings (policy);

  gsched_reach_init (&always, flow);
  weigh_change (policy, &always, CHANGE_WEIGHT);
  weigh_inputs (policy);
  weigh_graph_params (policy);
  weigh_node_params (policy);

  /* Any run may need a result as it is. */
  GSCHED_EACH (result, &flow->results)
    policy->first_weights[*result] = MAX (policy->first_weights[*result], GRAPH_WEIGHT);
}

void
gsched_keep_policy_clear (GschedKeepPolicy *policy)
{
  g_free (policy->saved_us);
  g_free (policy->first_weights);
  g_free (policy->recent_weights);
}

void
gsched_keep_policy_learn (GschedKeepPolicy *policy, const GschedReach *changes)
{
  const GschedDataflow *flow = policy->flow;

  if (memchr (changes->units, TRUE, flow->units.len) == NULL)
    return;

  /* A frontier fades with each other change, but once seen it stays a candidate. */
  for (guint32 value = 0; value < flow->values.len; value++)
    if (policy->recent_weights[value] > NODE_PARAM_WEIGHT)
      policy->recent_weights[value] /= FADING;
  weigh_frontier (flow, changes, policy->recent_weights, CHANGE_WEIGHT);
}

static GschedKeepRoom
measure_room (const GschedKeepPolicy *policy)
{
  const GschedCompilation *compilation = policy->flow->compilation;
  GschedKeepRoom room = { .bytes = (guint64) policy->budget };
  guint64 smallest = G_MAXUINT64;

  for (guint device = 0; device < compilation->model->n_devices; device++)
    {
      guint64 budget = compilation->engine->memory->pools[gsched_own_pool (device)].budget;
      guint64 peak = compilation->schedule->peak_bytes[gsched_own_pool (device)];

      room.on_device[device] = budget - MIN (budget, peak);
      if (peak > 0)
        smallest = MIN (smallest, budget);
    }
  if (policy->budget < 0)
    room.bytes = smallest / DEFAULT_POOL_DIVISOR;
  return room;
}

gboolean
gsched_keep_room_take (GschedKeepRoom *room, guint device, guint64 bytes)
{
  if (bytes > room->bytes || bytes > room->on_device[device])
    return FALSE;
  room->bytes -= bytes;
  room->on_device[device] -= bytes;
  return TRUE;
}

GschedKeepRoom
gsched_keep_policy_choose (const GschedKeepPolicy *policy, guint8 *is_wanted)
{
  const GschedDataflow *flow = policy->flow;
  g_autofree double *keys = g_new (double, flow->values.len + 1);
  g_autofree guint32 *order = g_new (guint32, flow->values.len + 1);
  GschedKeepRoom room = measure_room (policy);
  guint32 count = 0;

  for (guint32 value = 0; value < flow->values.len; value++)
    {
      double worth = (policy->first_weights[value] + policy->recent_weights[value]) * policy->saved_us[value];

      keys[value] = -worth / (double) flow->values.data[value].size;
      if (is_wanted[value] && worth > 0)
        order[count++] = value;
      is_wanted[value] = FALSE;
    }

  gsched_sort_indices (order, count, keys);
  for (guint32 i = 0; i < count; i++)
    {
      const GschedFlowValue *value = &flow->values.data[order[i]];

      is_wanted[order[i]] = gsched_keep_room_take (&room, value->device, value->size);
    }
  return room;
}
