/* Gives an operator's plan the memory for one call, and queues its work.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "eager/gsched-operator-call.h"

#include "eager/gsched-checked-work.h"
#include "eager/gsched-dispatch.h"
#include "eager/gsched-eager-transfer.h"
#include "run/replay/gsched-execution-start.h"

typedef struct
{
  const GschedOperatorCall *call;
  GschedTracker *tracker;
  const GschedOperatorPlan *plan;
  const GschedProgram *program;
  GschedExtent *roots; /* each holds a reference. One that has no memory yet has no storage */
} Queuer;

static GschedExtent
make_extent (const Queuer *self, guint32 root)
{
  guint64 bytes = self->program->problem.roots.data[root].bytes;

  return gsched_storage_get_extent (
      gsched_storage_new (self->tracker->engine->memory, bytes, GSCHED_CONTENTS_UNSPECIFIED));
}

static void
bind_ports (const Queuer *self)
{
  const GschedOperatorCall *call = self->call;
  const GschedTypedExtent *arg = call->request.args;

  for (guint32 index = 0; index < self->program->ports.len; index++)
    {
      const GschedPort *port = &self->program->ports.data[index];
      GschedRole role = gsched_program_get_port_role (self->program, index);
      GschedExtent *extent = &self->roots[port->root];

      if (role == GSCHED_ROLE_INPUT)
        {
          while (arg->type == NULL)
            arg++;
          *extent = arg->extent;
          gsched_storage_ref (extent->storage);
          arg++;
        }
      else if (role == GSCHED_ROLE_OUTPUT)
        {
          *extent = make_extent (self, port->root);
          call->caller->add_result (call->data, &(GschedTypedExtent){ .type = &port->type, .extent = *extent });
        }
      else if (self->plan->constants[index] != NULL)
        {
          *extent = gsched_storage_get_extent (gsched_storage_ref (self->plan->constants[index]));
        }
    }
}

/* Node by node */

/* A new reference to the bytes of a use. */
static GschedExtent
ref_use (const Queuer *self, const GschedUse *use)
{
  GschedExtent *root = &self->roots[use->root];

  if (root->storage == NULL)
    *root = make_extent (self, use->root);
  return (GschedExtent){
    .storage = gsched_storage_ref (root->storage),
    .offset = root->offset + use->offset,
    .size = use->size,
  };
}

static guint64
queue_kernel (const Queuer *self, guint32 index, const GschedWorkSettings *settings, GError **error)
{
  const GschedNode *node = &self->program->problem.nodes.data[index];
  const GschedUse *uses = &self->program->problem.uses.data[node->first_use];
  const guint8 *data = g_bytes_get_data (self->plan->compilation->params->data, NULL);
  GschedCall call;
  guint64 ticket;

  data += self->program->actions.data[index].first_data;
  gsched_call_init (&call, node->n_uses);
  call.kernel = self->plan->kernels[index];
  call.params = data + GSCHED_SIZE_BYTES;
  memcpy (call.size, data, sizeof call.size);
  for (guint32 i = 0; i < node->n_uses; i++)
    gsched_call_add_arg (&call, ref_use (self, &uses[i]), uses[i].access);

  ticket = gsched_dispatch (self->tracker, &call, settings, error);
  gsched_call_clear (&call);
  if (ticket == 0)
    g_prefix_error (error, _ ("Launch of “%s”: "), self->call->request.op);
  return ticket;
}

/* A node that is no kernel is a copy, or fills an empty result, which a copy onto itself does as well. */
static guint64
queue_copy (const Queuer *self, guint32 index, const GschedWorkSettings *settings, GError **error)
{
  const GschedNode *node = &self->program->problem.nodes.data[index];
  const GschedUse *uses = &self->program->problem.uses.data[node->first_use];
  g_auto (GschedEagerTransfer) transfer = { 0 };

  if (!gsched_eager_transfer_begin (&transfer, self->tracker, settings, error))
    return 0;
  transfer.source = ref_use (self, &uses[0]);
  transfer.target = ref_use (self, &uses[node->n_uses - 1]);
  gsched_assert (transfer.source.size == transfer.target.size && (node->n_uses == 2 || transfer.source.size == 0));

  if (!gsched_eager_transfer_choose_device (&transfer, error))
    return 0;
  return gsched_eager_transfer_copy (&transfer, error);
}

static guint64
queue_nodes (const Queuer *self, GError **error)
{
  const GschedOperatorCall *call = self->call;
  guint32 count = self->program->actions.len;
  g_autofree guint64 *tickets = gsched_new0 (guint64, count + 1);
  g_autoptr (GschedJob) join = NULL;

  for (guint32 node = 0; node < count; node++)
    {
      GschedWorkSettings settings;

      if (!call->caller->begin_node (call->data, &settings, error))
        return 0;
      if (self->plan->kernels[node] != NULL)
        tickets[node] = queue_kernel (self, node, &settings, error);
      else
        tickets[node] = queue_copy (self, node, &settings, error);
      if (tickets[node] == 0)
        return 0;
    }
  if (count == 1)
    return tickets[0];

  join = gsched_tracker_join (self->tracker, tickets, count, call->priority, error);
  if (join == NULL)
    return 0;
  return gsched_tracker_add_job (self->tracker, join, FALSE, 0, gsched_now_us ());
}

/* As one run */

static GschedExecution *
start_run (const Queuer *self, GschedJob *gate, GError **error)
{
  const GschedCompilation *compilation = self->plan->compilation;
  g_autofree GschedPortBinding *ports = g_new0 (GschedPortBinding, self->program->ports.len);
  GschedRunRequest request = {
    .ports = ports,
    .data = compilation->params->data,
    .data_serial = compilation->params->serial,
    .after = &gate,
    .n_after = 1,
    .priority = self->call->priority,
    .notice = gsched_notice_new (compilation->engine->system->main_queue, NULL, NULL),
  };
  GschedExecution *execution;

  for (guint32 port = 0; port < self->program->ports.len; port++)
    {
      ports[port].extent = self->roots[self->program->ports.data[port].root];
      ports[port].is_own = gsched_program_get_port_role (self->program, port) == GSCHED_ROLE_OUTPUT;
      if (ports[port].extent.storage != NULL)
        gsched_storage_ref (ports[port].extent.storage);
    }
  execution = gsched_execution_start (compilation->replayer, &request, error);

  /* Nobody listens for its progress. */
  gsched_notice_close (request.notice);
  for (guint32 port = 0; port < self->program->ports.len; port++)
    gsched_extent_clear (&ports[port].extent);
  return execution;
}

static guint64
queue_run (const Queuer *self, GError **error)
{
  g_autoptr (GschedExecution) execution = NULL;
  g_autoptr (GschedJob) gate = NULL;
  GschedWorkSettings settings;

  if (self->call->caller->begin_node (self->call->data, &settings, error))
    gate = gsched_tracker_new_gate (self->tracker, &settings, error);
  if (gate != NULL)
    execution = start_run (self, gate, error);
  if (execution == NULL)
    return 0;
  return gsched_tracker_add_job (self->tracker, execution->result, FALSE, 0, settings.start_us);
}

/* Returns a ticket that stands for @ticket and for the NaN checks of the results. */
static guint64
check_results (const Queuer *self, guint64 ticket, GError **error)
{
  guint n_results = 0;

  for (guint32 index = 0; index < self->program->ports.len; index++)
    {
      const GschedPort *port = &self->program->ports.data[index];
      g_autofree char *description = NULL;

      if (gsched_program_get_port_role (self->program, index) != GSCHED_ROLE_OUTPUT)
        continue;
      description = g_strdup_printf ("result %u", ++n_results);
      ticket = gsched_check_result (self->tracker, ticket, self->call->request.op, description, &port->type,
                                    self->roots[port->root], error);
    }
  return ticket;
}

guint64
gsched_operator_call_queue (const GschedOperatorCall *call,
                            GschedTracker *tracker,
                            GschedOperatorCache *cache,
                            GError **error)
{
  g_autofree char *key = NULL;
  GschedOperatorPlan *plan = gsched_operator_cache_take (cache, &call->request, tracker->engine, &key, error);
  Queuer self = { .call = call, .tracker = tracker, .plan = plan };
  guint64 ticket;

  if (plan == NULL)
    return 0;

  self.program = plan->compilation->program;
  self.roots = gsched_new0 (GschedExtent, self.program->problem.roots.len);
  bind_ports (&self);
  if (plan->compilation->replayer != NULL)
    ticket = queue_run (&self, error);
  else
    ticket = queue_nodes (&self, error);
  if (gsched_tracker_checks_nans (tracker))
    ticket = check_results (&self, ticket, error);

  /* Queued work holds what it uses, and the caller holds the results. */
  for (guint32 root = 0; root < self.program->problem.roots.len; root++)
    gsched_extent_clear (&self.roots[root]);
  g_free (self.roots);
  gsched_operator_cache_put (cache, g_steal_pointer (&key), plan);
  return ticket;
}
