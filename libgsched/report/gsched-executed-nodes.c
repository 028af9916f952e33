/* Lists the nodes that the planner kept. A node that was made from operators gives their names in place of its own.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "report/gsched-executed-nodes.h"

static void
add_name (GPtrArray *names, GHashTable *seen, const char *name)
{
  if (g_hash_table_add (seen, (char *) name))
    g_ptr_array_add (names, g_strdup (name));
}

char **
gsched_executed_nodes_list (const GschedExecutable *executable)
{
  const GschedProgram *program = executable->program;
  g_autoptr (GHashTable) seen = g_hash_table_new (g_str_hash, g_str_equal);
  GPtrArray *names = g_ptr_array_new ();

  for (guint32 node = 0; node < program->actions.len; node++)
    {
      const GschedAction *action = &program->actions.data[node];

      if (action->is_inserted || executable->schedule->reasons[node] == GSCHED_REASON_DROPPED)
        continue;
      if (action->n_parts == 0)
        add_name (names, seen, action->name);
      for (guint32 i = 0; i < action->n_parts; i++)
        add_name (names, seen, program->parts.data[action->first_part + i]);
    }
  g_ptr_array_add (names, NULL);
  return (char **) g_ptr_array_free (names, FALSE);
}
