/* A plan as text: JSON, DOT, and the code of its operators.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "api/gsched-plan-private.h"
#include "report/gsched-plan-code.h"
#include "report/gsched-plan-dot.h"
#include "report/gsched-plan-report.h"

/**
 * gsched_plan_to_json:
 * @self: a plan
 *
 * Describes the schedule as `gsched-inspect plan --json` does.
 *
 * Returns: (transfer full): the text
 */
char *
gsched_plan_to_json (GschedPlan *self)
{
  if (gsched_plan_get_compilation (self, NULL) == NULL)
    return g_strdup ("{}\n");
  return gsched_plan_report_write (self->compilation);
}

/**
 * gsched_plan_to_dot:
 * @self: a plan
 *
 * Draws the plan for Graphviz: its steps and the data between them, clustered by device and chunk.
 *
 * Returns: (transfer full): the text of a DOT file
 */
char *
gsched_plan_to_dot (GschedPlan *self)
{
  if (gsched_plan_get_compilation (self, NULL) == NULL)
    return g_strdup ("digraph {}\n");
  return gsched_plan_dot_write (self->compilation);
}

static gboolean
check_keeps_ir (GschedPlan *self, GError **error)
{
  if (gsched_plan_get_compilation (self, error) == NULL)
    return FALSE;
  if (self->compilation->listing == NULL)
    return gsched_fail (error, INVALID, "The plan has not kept its IR; compile it with options that have set_keep_ir");
  return TRUE;
}

/**
 * gsched_plan_to_ir:
 * @self: a plan that was compiled with [method@Gsched.PlanOptions.set_keep_ir]
 * @error: return location for an error
 *
 * Lists the plan's operators in the tensor IR, and then each kernel that fusion has made of them, under the name of
 * its node. The text is for people, and may change between versions. It is empty for a graph without operators.
 *
 * ```c
 * gsched_plan_options_set_keep_ir (options, TRUE);
 * plan = gsched_context_compile (context, graph, options, NULL, &error);
 * g_print ("%s", gsched_plan_to_ir (plan, &error));
 * ```
 *
 * Returns: (transfer full): the text
 *
 * Since: 0.2
 */
char *
gsched_plan_to_ir (GschedPlan *self, GError **error)
{
  if (!check_keeps_ir (self, error))
    return NULL;
  return gsched_plan_code_write_ir (self->compilation);
}

/**
 * gsched_plan_to_glsl:
 * @self: a plan that was compiled with [method@Gsched.PlanOptions.set_keep_ir]
 * @node: a fused node such as `conv+relu`, or an operator, which stands for the last node that does work of it
 * @error: return location for an error
 *
 * Gives the shader that a GPU runs for a node, also if this plan has put the node on the CPU.
 *
 * Returns: (transfer full): the text
 *
 * Since: 0.2
 */
char *
gsched_plan_to_glsl (GschedPlan *self, const char *node, GError **error)
{
  guint32 index;

  if (!check_keeps_ir (self, error))
    return NULL;
  index = gsched_plan_find_node (self, node, error);
  if (index == GSCHED_NONE)
    return NULL;
  return gsched_plan_code_write_shader (self->compilation, index, error);
}
