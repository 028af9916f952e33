/* A program is a graph with every name and shape resolved: the problem that the planner solves, and what each of its
 * nodes does when it runs.
 *
 * compile/ builds it on one thread. After that it never changes, and the compilation and its executable share it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "device/gsched-backend.h"
#include "plan/gsched-schedule.h"

/* A kernel's data starts with its size, and its parameters follow. A fill's is its pattern, and a copy's may be a box.
 */
#define GSCHED_SIZE_BYTES (3 * sizeof (guint64))

/* What one node does. Its data, which is its size and parameters, lies apart, since each run may have its own. */
typedef struct
{
  const char *name;
  GschedShader *shader; /* these two are NULL in a node that can only be planned */
  const GschedRoutine *routine;
  const guint8 *constants;
  const GschedLayout *params; /* of a kernel */
  guint64 cost_key;           /* for the engine's history; 0 if it has none */
  guint32 first_data;         /* in the block of all nodes' data, which a run may replace */
  guint32 n_data;
  guint32 first_part; /* in the program's @parts */
  guint32 n_parts;
  GschedCommandKind kind;
  gboolean is_inserted; /* it is no node of the graph */

  /* Its last uses may be no arguments, but the count that its size comes from, and then its predicate. */
  gboolean has_size_from;
  gboolean is_size_signed;
  gboolean has_predicate;

  /* A condition is its test, and a loop is a node with a body, whose data is its count in 64 bits. The nodes of a block
   * follow that node. */
  guint32 parent;      /* the loop or the condition around it, or GSCHED_NONE */
  gboolean is_in_else; /* of that condition */
  gboolean may_stop;   /* it is a loop whose body starts with a test that may fail */
} GschedAction;

/* An input, an output or a constant: a root whose memory comes from outside the plan. */
typedef struct
{
  guint32 root;
  const char *name;
  GschedArrayType type;
  gboolean is_written;
  GBytes *constant; /* NULL for an input or an output */
  gboolean is_file; /* the constant counts in the file pool */
} GschedPort;

/* A reference, and how to drop it. */
typedef struct
{
  gpointer data;
  GDestroyNotify release;
} GschedHolding;

typedef struct
{
  GschedProblem problem;
  GSCHED_VECTOR (GschedAction) actions; /* by node */
  GSCHED_VECTOR (const char *) parts;   /* the names of what the user wrote, where a node was made from that */
  GSCHED_VECTOR (const char *) root_names;
  GSCHED_VECTOR (GschedPort) ports; /* ascending by root */
  GStringChunk *strings;
  GSCHED_VECTOR (GschedHolding) holdings; /* keep the actions' pointers good */
  gboolean holds_closures;                /* releasing the holdings may call the user's code */
} GschedProgram;

GschedProgram *gsched_program_new (void);
GschedProgram *gsched_program_ref (GschedProgram *program);
void gsched_program_unref (GschedProgram *program);
/* Takes over a reference to @data until the program is freed. Returns @data. */
gpointer gsched_program_hold (GschedProgram *program, gpointer data, GDestroyNotify release);
/* The index of the root's port, or GSCHED_NONE for a temporary. */
guint32 gsched_program_find_port (const GschedProgram *program, guint32 root);

/* The use that reads the predicate of a block that may be skipped. @parent and @is_in_else are as in its actions. */
GschedUse gsched_program_get_predicate (const GschedProgram *program, guint32 parent, gboolean is_in_else);

/* How many of a node's uses are its arguments. */
static inline guint32
gsched_program_count_args (const GschedProgram *program, guint32 node)
{
  const GschedAction *action = &program->actions.data[node];

  return program->problem.nodes.data[node].n_uses - action->has_size_from - action->has_predicate;
}

static inline GschedRole
gsched_program_get_port_role (const GschedProgram *program, guint32 port)
{
  gsched_assert (port < program->ports.len);

  return program->problem.roots.data[program->ports.data[port].root].role;
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GschedProgram, gsched_program_unref)
