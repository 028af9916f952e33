/* Reads the validation layer's report of a stray access, and finds the binding that it is about.
 *
 * A current layer names the set and the binding. An older one gives only the number of the instruction, whose pointer
 * is then followed back to its variable.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "device/vulkan/gsched-vk-layer.h"
#include "kernel/gsched-spirv.h"

/* Where a descriptor is. A member that is not known is GSCHED_NONE. */
typedef struct
{
  guint32 set;
  guint32 binding;
  guint32 element;
} Descriptor;

/* The number that the one group of @pattern matches in @message, or GSCHED_NONE. */
static guint32
find_number (const char *message, const char *pattern)
{
  g_autoptr (GRegex) regex = g_regex_new (pattern, G_REGEX_CASELESS, 0, NULL);
  g_autoptr (GMatchInfo) match = NULL;
  g_autofree char *digits = NULL;

  if (!g_regex_match (regex, message, 0, &match))
    return GSCHED_NONE;
  digits = g_match_info_fetch (match, 1);
  return (guint32) g_ascii_strtoull (digits, NULL, 10);
}

/* The id of the pointer through which an instruction reaches memory, or 0. */
static guint32
get_pointer (const GschedSpirvInstruction *instruction)
{
  if (instruction->opcode == SpvOpStore || instruction->opcode == SpvOpAtomicStore)
    return instruction->operands[0];
  /* A load and the other atomics have a type and a result before it. */
  return instruction->n_operands > 2 ? instruction->operands[2] : 0;
}

/* The variable that instruction number @index reaches into, or some other id. */
static guint32
find_variable (GBytes *code, guint32 index)
{
  guint32 n_ids = gsched_spirv_get_id_bound (code);
  g_autofree guint32 *variables = g_new0 (guint32, n_ids);
  guint32 at = 0;

  /* A pointer is defined before its uses, so one pass knows the variable of each. */
  GSCHED_EACH_INSTRUCTION (instruction, code)
    {
      SpvOp opcode = instruction.opcode;

      if (at++ == index)
        return get_pointer (&instruction) < n_ids ? variables[get_pointer (&instruction)] : 0;
      if (opcode == SpvOpVariable)
        variables[instruction.operands[1]] = instruction.operands[1];
      else if (opcode == SpvOpAccessChain || opcode == SpvOpInBoundsAccessChain || opcode == SpvOpCopyObject)
        variables[instruction.operands[1]] = variables[instruction.operands[2]];
    }
  return 0;
}

static void
locate_variable (GBytes *code, guint32 variable, Descriptor *descriptor)
{
  GSCHED_EACH_INSTRUCTION (instruction, code)
    {
      if (instruction.opcode != SpvOpDecorate || instruction.operands[0] != variable)
        continue;
      if (instruction.operands[1] == SpvDecorationDescriptorSet)
        descriptor->set = instruction.operands[2];
      else if (instruction.operands[1] == SpvDecorationBinding)
        descriptor->binding = instruction.operands[2];
    }
}

/* NULL if the message does not show which it is. */
static const GschedBinding *
find_binding (const GschedPipeline *pipeline, const char *message)
{
  const GschedBinding *found = NULL;
  Descriptor descriptor = {
    .set = find_number (message, "\\(set = (\\d+)"),
    .binding = find_number (message, ", binding = (\\d+)"),
    .element = find_number (message, "(?:Descriptor index|, index) (\\d+)"),
  };

  if (descriptor.binding == GSCHED_NONE)
    {
      guint32 instruction = find_number (message, "Shader Instruction Index = (\\d+)");

      locate_variable (pipeline->code, find_variable (pipeline->code, instruction), &descriptor);
    }

  /* An index past the end of an array of blocks is told by the array's first element. */
  GSCHED_EACH (binding, &pipeline->shader->bindings)
    {
      gboolean is_there = binding->set == descriptor.set && binding->binding == descriptor.binding;

      if (binding->kind != GSCHED_BINDING_ADDRESS && is_there &&
          (found == NULL || binding->element == descriptor.element))
        found = binding;
    }
  return found;
}

char *
gsched_vk_describe_stray_access (const GschedPipeline *pipeline, const char *message)
{
  guint32 byte = find_number (message, "highest (?:byte accessed was|out of bounds access was at) \\[?(\\d+)");
  guint32 size = find_number (message, "(?:Descriptor size is |, (?=\\d+ bytes were bound))(\\d+)");
  guint32 x = find_number (message, "Global invocation ID \\(x, y, z\\) = \\((\\d+)");
  guint32 y = find_number (message, "Global invocation ID \\(x, y, z\\) = \\(\\d+, (\\d+)");
  guint32 z = find_number (message, "Global invocation ID \\(x, y, z\\) = \\(\\d+, \\d+, (\\d+)");
  const GschedBinding *binding = NULL;

  if (strstr (message, "out of bounds") != NULL)
    binding = find_binding (pipeline, message);
  if (binding == NULL)
    return NULL;

  /* Where the details are in other words, the layer's own follow. Those of a folded dispatch have other invocations. */
  if (byte == GSCHED_NONE || size == GSCHED_NONE || z == GSCHED_NONE)
    return g_strdup_printf ("It went outside the binding “%s”: %s", binding->name, message);
  if (pipeline->is_folded)
    return g_strdup_printf ("It reached byte %u of the binding “%s”, which has %u bytes", byte, binding->name, size);
  return g_strdup_printf ("Invocation (%u, %u, %u) reached byte %u of the binding “%s”, which has %u bytes", x, y, z,
                          byte, binding->name, size);
}
