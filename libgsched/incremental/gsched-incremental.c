/* Binds the part that a decision selects, and starts it in its turn.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "incremental/gsched-incremental.h"

#include "incremental/gsched-history.h"
#include "incremental/gsched-part-cache.h"
#include "run/replay/gsched-execution-start.h"

struct _GschedIncremental
{
  GschedDataflow flow;

  GschedLock lock; /* guards the rest */
  GschedHistory history;
  GschedPartCache parts;
  GschedReplayer *last_replayer; /* of the latest run, which the next follows; or NULL */
};

/* A storage whose version the decision rests on. */
typedef struct
{
  GschedStorage *storage;
  guint64 version;
} Premise;

/* Both hold references to their storages. */
typedef struct
{
  GSCHED_VECTOR (GschedPortBinding) ports; /* of the part */
  GSCHED_VECTOR (Premise) premises;
} Bindings;

static void
bindings_clear (Bindings *bindings)
{
  GSCHED_EACH (port, &bindings->ports)
    gsched_extent_clear (&port->extent);
  GSCHED_EACH (premise, &bindings->premises)
    gsched_storage_unref (premise->storage);
  gsched_vector_clear (&bindings->ports);
  gsched_vector_clear (&bindings->premises);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Bindings, bindings_clear)

static void
add_premise (Bindings *bindings, GschedStorage *storage, guint64 version)
{
  gsched_vector_push (&bindings->premises, (Premise){ .storage = gsched_storage_ref (storage), .version = version });
}

static GschedPortBinding
bind_record (Bindings *bindings, const GschedRecord *record)
{
  add_premise (bindings, record->extent.storage, record->stamp.version);
  return (GschedPortBinding){ .extent = record->extent };
}

static GschedPortBinding
bind_new_storage (const GschedDataflow *flow, guint32 value)
{
  GschedStorage *storage = gsched_storage_new (flow->compilation->engine->memory, flow->values.data[value].size,
                                               GSCHED_CONTENTS_UNSPECIFIED);

  return (GschedPortBinding){ .extent = gsched_storage_get_extent (storage), .is_own = TRUE };
}

static GschedPortBinding
bind_port (Bindings *bindings, const GschedDecision *decision, GschedPartPort port)
{
  GschedPortBinding binding;

  if (port.kind == GSCHED_PART_PORT_STORED)
    return bind_new_storage (decision->flow, port.index);

  if (port.kind == GSCHED_PART_PORT_KEPT)
    binding = bind_record (bindings, &decision->history->values[port.index].ready);
  else if (port.kind == GSCHED_PART_PORT_OUTPUT && !decision->selection.is_in_place[port.index])
    binding = bind_record (bindings, &decision->history->outputs[port.index].ready);
  else
    binding = decision->request->ports[port.index];
  if (binding.extent.storage != NULL)
    gsched_storage_ref (binding.extent.storage);
  return binding;
}

static void
bind_ports (Bindings *bindings, const GschedDecision *decision, const GschedPart *part)
{
  for (guint32 port = 0; port < decision->flow->program->ports.len; port++)
    if (decision->request->ports[port].extent.storage != NULL)
      add_premise (bindings, decision->request->ports[port].extent.storage, decision->provenance->stamps[port].version);

  GSCHED_EACH (port, &part->ports)
    gsched_vector_push (&bindings->ports, bind_port (bindings, decision, *port));
}

/* Another thread may have written a buffer since the decision, and the run would mix old values with new. */
static gboolean
check_premises_locked (gpointer data, GError **error)
{
  const Bindings *bindings = data;

  GSCHED_EACH (premise, &bindings->premises)
    {
      gsched_assert_locked (&premise->storage->memory->system->order_lock);

      if (premise->storage->version != premise->version)
        return gsched_fail (error, FAILED, "A buffer changed while the run was being submitted");
    }
  return TRUE;
}

/* The runs of one plan keep their order, whichever parts they use. */
static GschedExecution *
start_in_turn (GschedIncremental *self, GschedReplayer *replayer, const GschedRunRequest *request, GError **error)
{
  if (self->last_replayer != replayer)
    {
      if (self->last_replayer != NULL)
        gsched_replayer_follow (replayer, self->last_replayer);
      g_clear_pointer (&self->last_replayer, gsched_replayer_unref);
      self->last_replayer = gsched_replayer_ref (replayer);
    }
  return gsched_execution_start (replayer, request, error);
}

static GschedExecution *
start_part_locked (GschedIncremental *self, const GschedRunRequest *request, GError **error)
{
  g_auto (GschedDecision) decision = { 0 };
  g_auto (Bindings) bindings = { 0 };
  GschedRunRequest part_request = *request;
  const GschedPart *part;
  GschedExecution *execution;

  gsched_assert_locked (&self->lock);

  gsched_decision_init (&decision, &self->history, request);
  part = gsched_part_cache_get (&self->parts, &self->flow, &decision.selection, request->data, error);
  if (part == NULL)
    return NULL;

  bind_ports (&bindings, &decision, part);
  gsched_decision_release_unwanted (&decision);
  part_request.ports = bindings.ports.data;
  part_request.guard = (GschedRunGuard){ .check = check_premises_locked, .data = &bindings };
  execution = start_in_turn (self, part->replayer, &part_request, error);
  if (execution != NULL)
    gsched_decision_record (&decision, part, bindings.ports.data, execution);
  return execution;
}

GschedExecution *
gsched_incremental_start (GschedIncremental *self, const GschedRunRequest *request, GError **error)
{
  g_autoptr (GError) refusal = NULL;
  GSCHED_LOCKED (&self->lock);
  GschedExecution *execution = start_part_locked (self, request, &refusal);

  if (execution != NULL)
    return execution;

  /* The whole program needs no kept value, so they all give way to it. If it is refused too, it has the true reason. */
  g_debug ("An incremental plan runs whole: %s", refusal->message);
  return start_in_turn (self, self->flow.compilation->replayer, request, error);
}

GschedIncremental *
gsched_incremental_new (const GschedCompilation *compilation, gint64 budget)
{
  GschedIncremental *self = g_new0 (GschedIncremental, 1);

  gsched_assert (compilation->replayer != NULL);

  gsched_dataflow_init (&self->flow, compilation);
  gsched_history_init (&self->history, &self->flow, budget);
  return self;
}

void
gsched_incremental_free (GschedIncremental *self)
{
  /* What a child of fork() inherits may be locked for ever. */
  if (!gsched_engine_check_process (self->flow.compilation->engine, NULL))
    return;

  gsched_history_clear (&self->history);
  g_clear_pointer (&self->last_replayer, gsched_replayer_unref);
  gsched_part_cache_clear (&self->parts);
  gsched_dataflow_clear (&self->flow);
  g_free (self);
}
