/* Makes and frees programs, and finds their ports.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "run/replay/gsched-program.h"

GschedProgram *
gsched_program_new (void)
{
  GschedProgram *program = gsched_refcounted_new (GschedProgram);

  program->strings = g_string_chunk_new (4096);
  return program;
}

GschedProgram *
gsched_program_ref (GschedProgram *program)
{
  return gsched_refcounted_ref (program);
}

static void
program_clear (gpointer data)
{
  GschedProgram *program = data;

  GSCHED_EACH (holding, &program->holdings)
    holding->release (holding->data);
  GSCHED_EACH (port, &program->ports)
    {
      gsched_array_type_clear (&port->type);
      g_clear_pointer (&port->constant, g_bytes_unref);
    }
  gsched_problem_clear (&program->problem);
  gsched_vector_clear (&program->actions);
  gsched_vector_clear (&program->parts);
  gsched_vector_clear (&program->root_names);
  gsched_vector_clear (&program->ports);
  gsched_vector_clear (&program->holdings);
  g_string_chunk_free (program->strings);
}

void
gsched_program_unref (GschedProgram *program)
{
  gsched_refcounted_unref (program, program_clear);
}

gpointer
gsched_program_hold (GschedProgram *program, gpointer data, GDestroyNotify release)
{
  gsched_vector_push (&program->holdings, (GschedHolding){ .data = data, .release = release });
  return data;
}

static int
compare_root (const void *root, const void *port)
{
  return GSCHED_COMPARE (*(const guint32 *) root, ((const GschedPort *) port)->root);
}

guint32
gsched_program_find_port (const GschedProgram *program, guint32 root)
{
  const GschedPort *port;

  if (program->ports.len == 0)
    return GSCHED_NONE;

  port = bsearch (&root, program->ports.data, program->ports.len, sizeof (GschedPort), compare_root);
  return port != NULL ? (guint32) (port - program->ports.data) : GSCHED_NONE;
}

GschedUse
gsched_program_get_predicate (const GschedProgram *program, guint32 parent, gboolean is_in_else)
{
  guint32 test = program->actions.data[parent].may_stop ? parent + 1 : parent;

  G_STATIC_ASSERT (offsetof (GschedLoopState, is_running) == 0 && offsetof (GschedConditionState, runs_then) == 0);
  gsched_assert (program->actions.data[test].kind == GSCHED_COMMAND_TEST);

  return (GschedUse){
    .root = program->problem.uses.data[program->problem.nodes.data[test].first_use + GSCHED_TEST_STATE].root,
    .offset = is_in_else ? offsetof (GschedConditionState, runs_else) : 0,
    .size = GSCHED_PREDICATE_BYTES,
    .access = GSCHED_ACCESS_READ,
  };
}
