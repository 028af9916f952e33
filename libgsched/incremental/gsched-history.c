/* Decides what a run can take from earlier ones and what it keeps for later ones, and holds all that within the budget.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "incremental/gsched-history.h"

void
gsched_history_init (GschedHistory *history, const GschedDataflow *flow, gint64 budget)
{
  *history = (GschedHistory){
    .flow = flow,
    .values = g_new0 (GschedRecords, flow->values.len + 1),
    .outputs = g_new0 (GschedRecords, flow->program->ports.len + 1),
  };
  gsched_keep_policy_init (&history->policy, flow, budget);
}

void
gsched_history_clear (GschedHistory *history)
{
  for (guint32 value = 0; value < history->flow->values.len; value++)
    gsched_records_clear (&history->values[value]);
  for (guint32 port = 0; port < history->flow->program->ports.len; port++)
    gsched_records_clear (&history->outputs[port]);
  g_free (history->values);
  g_free (history->outputs);
  g_clear_pointer (&history->last_provenance, gsched_provenance_unref);
  gsched_keep_policy_clear (&history->policy);
}

static GschedLock *
get_order_lock (const GschedDecision *decision)
{
  return &decision->flow->compilation->engine->system->order_lock;
}

static GschedReach
compare_with (GschedDecision *decision, GschedProvenance *earlier)
{
  GschedDifference difference;

  GSCHED_EACH (known, &decision->differences)
    if (known->provenance == earlier)
      return known->reach;

  difference.provenance = gsched_refcounted_ref (earlier);
  gsched_provenances_compare (earlier, decision->provenance, decision->flow, &difference.reach);
  gsched_vector_push (&decision->differences, difference);
  return difference.reach;
}

/* @index is a port for an output, and else a value. */
static void
check_record (GschedDecision *decision, GschedRecord *record, gboolean is_output, guint32 index)
{
  GschedReach reach;

  if (record->provenance == NULL)
    return;
  reach = compare_with (decision, record->provenance);
  record->is_current = is_output ? !reach.ports[index] : !reach.values[index];

  /* This run would make the same bytes. With its provenance in all such records, the next has few to compare. */
  if (record->is_current)
    {
      gsched_provenance_unref (record->provenance);
      record->provenance = gsched_refcounted_ref (decision->provenance);
    }
}

static void
check_records (GschedDecision *decision, GschedRecords *all, guint32 count, gboolean are_outputs)
{
  for (guint32 index = 0; index < count; index++)
    {
      gsched_records_settle (&all[index]);
      check_record (decision, &all[index].ready, are_outputs, index);
      check_record (decision, &all[index].pending, are_outputs, index);
    }
}

static gboolean
holds_current (const GschedRecord *record)
{
  return record->is_current && record->extent.storage != NULL;
}

static gboolean
is_in_place (const GschedDecision *decision, guint32 port)
{
  const GschedRecord *record = &decision->history->outputs[port].ready;
  GSCHED_LOCKED (get_order_lock (decision));

  return record->is_current && gsched_stamps_match (&record->stamp, &decision->provenance->stamps[port]) &&
         gsched_storage_is_sound_locked (decision->request->ports[port].extent.storage);
}

/* The earlier output may be bound to this run under another name, and be written by it. */
static gboolean
can_copy_output (const GschedDecision *decision, guint32 port)
{
  const GschedRecord *record = &decision->history->outputs[port].ready;
  const GschedProgram *program = decision->flow->program;

  if (!holds_current (record))
    return FALSE;
  for (guint32 other = 0; other < program->ports.len; other++)
    if (program->ports.data[other].is_written &&
        decision->request->ports[other].extent.storage == record->extent.storage)
      return FALSE;
  return TRUE;
}

/* A result that fills its output is found there again, and keeping it too would cost a copy in each run. But shared
 * memory is not held. So for that a result is kept once it is seen to be made again for nothing. */
static gboolean
may_keep (const GschedDecision *decision, guint32 index, const GschedReach *changes)
{
  const GschedFlowValue *value = &decision->flow->values.data[index];

  if (!value->is_result || !value->is_whole)
    return TRUE;
  if (decision->request->ports[value->port].extent.storage->shared_replica == NULL)
    return FALSE;
  return changes->values != NULL && !changes->values[index];
}

static void
choose_values (GschedDecision *decision)
{
  GschedHistory *history = decision->history;
  GschedReach always = compare_with (decision, decision->provenance);
  GschedReach changes = { 0 };

  if (history->last_provenance != NULL)
    {
      changes = compare_with (decision, history->last_provenance);
      gsched_keep_policy_learn (&history->policy, &changes);
    }

  decision->is_wanted = g_malloc (decision->flow->values.len + 1);
  for (guint32 value = 0; value < decision->flow->values.len; value++)
    decision->is_wanted[value] = !always.values[value] && may_keep (decision, value, &changes);
  decision->room = gsched_keep_policy_choose (&history->policy, decision->is_wanted);
}

static GschedValueFate
find_possible_fate (const GschedDecision *decision, guint32 index)
{
  const GschedFlowValue *value = &decision->flow->values.data[index];
  const GschedRecords *records = &decision->history->values[index];

  if (holds_current (&records->ready))
    return GSCHED_VALUE_FROM_KEPT;
  if (value->is_result && (decision->selection.is_in_place[value->port] || can_copy_output (decision, value->port)))
    return GSCHED_VALUE_FROM_OUTPUT;

  /* A value on its way is left to arrive. If each run replaced it, none might ever be ready. */
  if (decision->is_wanted[index] && !holds_current (&records->pending))
    return GSCHED_VALUE_STORED;
  return GSCHED_VALUE_PLAIN;
}

static void
select_units (GschedDecision *decision)
{
  const GschedDataflow *flow = decision->flow;
  GschedSelection *selection = &decision->selection;

  gsched_selection_init (selection, flow);
  for (guint32 port = 0; port < flow->program->ports.len; port++)
    selection->is_in_place[port] = is_in_place (decision, port);
  for (guint32 value = 0; value < flow->values.len; value++)
    selection->fates[value] = find_possible_fate (decision, value);
  gsched_selection_finish (selection, flow);
}

void
gsched_decision_init (GschedDecision *decision, GschedHistory *history, const GschedRunRequest *request)
{
  const GschedDataflow *flow = history->flow;

  *decision = (GschedDecision){ .history = history, .flow = flow, .request = request };
  gsched_lock (get_order_lock (decision));
  decision->provenance = gsched_provenance_new_locked (flow, request);
  gsched_unlock (get_order_lock (decision));

  check_records (decision, history->values, flow->values.len, FALSE);
  check_records (decision, history->outputs, flow->program->ports.len, TRUE);
  choose_values (decision);
  select_units (decision);

  g_clear_pointer (&history->last_provenance, gsched_provenance_unref);
  history->last_provenance = gsched_refcounted_ref (decision->provenance);
}

void
gsched_decision_release_unwanted (const GschedDecision *decision)
{
  for (guint32 value = 0; value < decision->flow->values.len; value++)
    if (!decision->is_wanted[value])
      gsched_records_clear (&decision->history->values[value]);
}

static void
release_unless_it_fits (GschedDecision *decision, GschedRecord *record, guint device)
{
  if (record->extent.storage != NULL && !gsched_keep_room_take (&decision->room, device, record->extent.storage->size))
    gsched_record_release (record);
}

/* What is left of the budget goes to the outputs, and then to the values that pending ones are to replace. */
static void
share_spare_room (GschedDecision *decision)
{
  const GschedDataflow *flow = decision->flow;
  guint32 last_port = GSCHED_NONE;

  GSCHED_EACH (result, &flow->results)
    {
      const GschedFlowValue *value = &flow->values.data[*result];

      if (value->port == last_port)
        continue;
      last_port = value->port;
      release_unless_it_fits (decision, &decision->history->outputs[value->port].pending, value->device);
      release_unless_it_fits (decision, &decision->history->outputs[value->port].ready, value->device);
    }

  for (guint32 index = 0; index < flow->values.len; index++)
    {
      GschedRecords *records = &decision->history->values[index];

      if (records->pending.extent.storage != NULL)
        release_unless_it_fits (decision, &records->ready, flow->values.data[index].device);
    }
}

/* Whether the part writes any of that storage, and so adds one to its version. */
static gboolean
is_written (const GschedDecision *decision, const GschedPart *part, const GschedStorage *storage)
{
  GSCHED_EACH (port, &part->ports)
    {
      const GschedExtent *extent;

      if (port->kind != GSCHED_PART_PORT_GIVEN || !decision->flow->program->ports.data[port->index].is_written)
        continue;
      extent = &decision->request->ports[port->index].extent;
      if (extent->storage == storage && extent->size > 0)
        return TRUE;
    }
  return FALSE;
}

/* The stamp is predicted from the run's own write. One that was taken now might include another thread's write. */
static void
record_output (const GschedDecision *decision, const GschedPart *part, GschedExecution *execution, guint32 port)
{
  GschedRecords *records = &decision->history->outputs[port];
  GschedExtent extent = decision->request->ports[port].extent;
  GschedStamp stamp = decision->provenance->stamps[port];
  gboolean is_touched = is_written (decision, part, extent.storage);
  gboolean is_on_its_way = holds_current (&records->pending) && records->pending.extent.storage != extent.storage;

  if (extent.size == 0 || !is_touched || (is_on_its_way && decision->request->ports[port].is_own))
    return;

  stamp.version++;
  /* Its owner expects shared memory back when the buffer is dropped. */
  if (extent.storage->shared_replica != NULL)
    extent.storage = NULL;
  gsched_records_add (records, execution, decision->provenance, stamp, extent);
}

void
gsched_decision_record (GschedDecision *decision,
                        const GschedPart *part,
                        const GschedPortBinding *ports,
                        GschedExecution *execution)
{
  const GschedProgram *program = decision->flow->program;
  const GschedStamp written_once = { .version = 1 };

  for (guint32 port = 0; port < part->ports.len; port++)
    if (part->ports.data[port].kind == GSCHED_PART_PORT_STORED)
      gsched_records_add (&decision->history->values[part->ports.data[port].index], execution, decision->provenance,
                          written_once, ports[port].extent);
  for (guint32 port = 0; port < program->ports.len; port++)
    if (gsched_program_get_port_role (program, port) == GSCHED_ROLE_OUTPUT)
      record_output (decision, part, execution, port);
  share_spare_room (decision);
}

void
gsched_decision_clear (GschedDecision *decision)
{
  GSCHED_EACH (difference, &decision->differences)
    {
      gsched_provenance_unref (difference->provenance);
      gsched_reach_clear (&difference->reach);
    }
  gsched_vector_clear (&decision->differences);
  gsched_selection_clear (&decision->selection);
  g_clear_pointer (&decision->provenance, gsched_provenance_unref);
  g_free (decision->is_wanted);
}
