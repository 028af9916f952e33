/* Goes backwards from the outputs until it meets values that need not be made again.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "incremental/gsched-selection.h"

void
gsched_selection_init (GschedSelection *selection, const GschedDataflow *flow)
{
  selection->size = (gsize) flow->units.len + flow->values.len + flow->program->ports.len;
  selection->runs = g_malloc0 (selection->size + 1);
  selection->fates = selection->runs + flow->units.len;
  selection->is_in_place = selection->fates + flow->values.len;
}

void
gsched_selection_clear (GschedSelection *selection)
{
  g_clear_pointer (&selection->runs, g_free);
}

void
gsched_selection_finish (GschedSelection *selection, const GschedDataflow *flow)
{
  g_autofree guint8 *is_needed = g_malloc0 (flow->values.len + 1);
  guint8 *fates = selection->fates;

  GSCHED_EACH (result, &flow->results)
    is_needed[*result] = !selection->is_in_place[flow->values.data[*result].port];

  for (guint32 index = flow->units.len; index-- > 0;)
    {
      const GschedUnit *unit = &flow->units.data[index];
      gboolean runs = unit->always_runs;

      GSCHED_EACH_MADE (value, unit)
        runs |= is_needed[value] && !gsched_value_fate_is_load (fates[value]);
      selection->runs[index] = runs;

      GSCHED_EACH_MADE (value, unit)
        {
          gboolean is_stored = runs && fates[value] == GSCHED_VALUE_STORED;
          gboolean is_loaded = !runs && is_needed[value];

          if (!is_stored && !is_loaded)
            fates[value] = GSCHED_VALUE_PLAIN;
        }
      if (runs)
        GSCHED_EACH_READ (value, flow, unit)
          is_needed[value] = TRUE;
    }
}
