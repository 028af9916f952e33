/* Notes what a run starts from, and finds what differs between two runs.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "incremental/gsched-provenance.h"

static GschedStamp
take_stamp_locked (GschedExtent extent)
{
  GschedStamp stamp = {
    .version = extent.storage->version,
    .offset = extent.offset,
    .row_bytes = extent.row_bytes,
    .row_stride = extent.row_stride,
  };

  if (!gsched_storage_is_volatile (extent.storage))
    stamp.storage_id = gsched_storage_get_id_locked (extent.storage);
  return stamp;
}

gboolean
gsched_stamps_match (const GschedStamp *a, const GschedStamp *b)
{
  return a->storage_id != 0 && memcmp (a, b, sizeof *a) == 0;
}

GschedProvenance *
gsched_provenance_new_locked (const GschedDataflow *flow, const GschedRunRequest *request)
{
  guint32 n_ports = flow->program->ports.len;
  GschedProvenance *provenance = gsched_refcounted_alloc (sizeof (GschedProvenance) + n_ports * sizeof (GschedStamp));

  provenance->data = g_bytes_ref (request->data);
  for (guint32 port = 0; port < n_ports; port++)
    if (request->ports[port].extent.storage != NULL)
      provenance->stamps[port] = take_stamp_locked (request->ports[port].extent);
  return provenance;
}

static void
provenance_clear (gpointer data)
{
  g_bytes_unref (((GschedProvenance *) data)->data);
}

void
gsched_provenance_unref (GschedProvenance *provenance)
{
  gsched_refcounted_unref (provenance, provenance_clear);
}

static gboolean
differs_in_data (const GschedDataflow *flow, const GschedUnit *unit, const guint8 *a, const guint8 *b)
{
  GSCHED_EACH_NODE_OF (node, unit)
    {
      const GschedAction *action = &flow->program->actions.data[node];

      if (action->n_data > 0 && memcmp (a + action->first_data, b + action->first_data, action->n_data) != 0)
        return TRUE;
    }
  return FALSE;
}

void
gsched_provenances_compare (const GschedProvenance *a,
                            const GschedProvenance *b,
                            const GschedDataflow *flow,
                            GschedReach *reach)
{
  const guint8 *data_a = g_bytes_get_data (a->data, NULL);
  const guint8 *data_b = g_bytes_get_data (b->data, NULL);

  gsched_reach_init (reach, flow);
  for (guint32 port = 0; port < flow->program->ports.len; port++)
    if (gsched_program_get_port_role (flow->program, port) == GSCHED_ROLE_INPUT)
      reach->ports[port] = !gsched_stamps_match (&a->stamps[port], &b->stamps[port]);
  for (guint32 unit = 0; data_a != data_b && unit < flow->units.len; unit++)
    reach->units[unit] = differs_in_data (flow, &flow->units.data[unit], data_a, data_b);
  gsched_reach_spread (reach, flow);
}
