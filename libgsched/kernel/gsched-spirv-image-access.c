/* Finds what the code does with each image and sampler, and which samplers it uses on which textures.
 *
 * An image flows from its variable through pointers, loads, selects and function parameters to the instructions that
 * use it. Those steps are the edges of a graph of ids, and a variable's usage is that of all the ids that it reaches.
 * A use that is not known counts as reading, writing and sampling.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "kernel/gsched-spirv-images.h"

#include "kernel/gsched-spirv-ids.h"

#define USAGE(name) GSCHED_IMAGE_USAGE_##name

/* With any of these operands, Vulkan allows no sampler whose coordinates are pixels. */
#define OFFSET_OPERANDS                                                                                                \
  (SpvImageOperandsBiasMask | SpvImageOperandsConstOffsetMask | SpvImageOperandsOffsetMask |                           \
   SpvImageOperandsConstOffsetsMask)

typedef struct
{
  guint32 to;
  guint32 next; /* the link to the next edge from the same id */
} Edge;

/* What is known about one id. A link is an index + 1, or 0 for none. */
typedef struct
{
  guint32 first_edge;      /* a link */
  guint32 first_parameter; /* of a function: an index into the tracer's parameters */
  guint32 last_search;     /* the number of the last search that reached it */
  GschedImageUsage usage;  /* by the instructions that have it as an operand */
  gboolean is_constant;
  gboolean is_indexed_only; /* so far, of an array's variable */
  gboolean is_sampled_image;
  GschedIndices variables; /* that reach the result of an OpSampledImage */
} Node;

typedef struct
{
  Node *nodes;
  GSCHED_VECTOR (Edge) edges;
  GschedIndices parameters;
  GschedIndices pending;
  guint32 n_searches;
} Tracer;

static gboolean
is_access_chain (SpvOp opcode)
{
  return opcode == SpvOpAccessChain || opcode == SpvOpInBoundsAccessChain;
}

/* Whether the result stands for the same image as the operand @index. */
static gboolean
passes_on (SpvOp opcode, guint32 index)
{
  switch ((guint) opcode)
    {
    case SpvOpAccessChain:
    case SpvOpInBoundsAccessChain:
    case SpvOpLoad:
    case SpvOpCopyObject:
    case SpvOpCompositeExtract:
    case SpvOpImage:
    case SpvOpImageTexelPointer:
      return index == 2;
    case SpvOpSampledImage:
    case SpvOpSelect:
    case SpvOpPhi:
      return index >= 2;
    default:
      return FALSE;
    }
}

/* @index is that of the instruction's optional mask of image operands. */
static GschedImageUsage
check_offsets (const GschedSpirvInstruction *instruction, guint32 index)
{
  gboolean has_offset = index < instruction->n_operands && (instruction->operands[index] & OFFSET_OPERANDS) != 0;

  return has_offset ? USAGE (NORMALIZED) : 0;
}

/* What an instruction does to an image among its operands that it does not pass on. */
static GschedImageUsage
get_usage (const GschedSpirvInstruction *instruction)
{
  const GschedImageUsage update = USAGE (READ) | USAGE (WRITE) | USAGE (ATOMIC);

  switch ((guint) instruction->opcode)
    {
    case SpvOpImageQuerySize:
    case SpvOpImageQuerySizeLod:
    case SpvOpImageQueryLevels:
    case SpvOpImageQuerySamples:
      return 0;
    case SpvOpImageQueryLod:
      return USAGE (GATHER) | USAGE (NORMALIZED);
    case SpvOpImageRead:
    case SpvOpImageFetch:
      return USAGE (READ);
    case SpvOpImageWrite:
      return USAGE (WRITE);
    case SpvOpImageSampleExplicitLod: /* type, result, image, coordinate, mask */
      return USAGE (READ) | USAGE (SAMPLE) | check_offsets (instruction, 4);
    case SpvOpImageGather: /* type, result, image, coordinate, component, mask */
      return USAGE (READ) | USAGE (GATHER) | check_offsets (instruction, 5);
    case SpvOpImageSampleImplicitLod:
    case SpvOpImageSampleProjImplicitLod:
    case SpvOpImageSampleProjExplicitLod:
      return USAGE (READ) | USAGE (SAMPLE) | USAGE (NORMALIZED);
    case SpvOpImageSampleDrefImplicitLod:
    case SpvOpImageSampleDrefExplicitLod:
    case SpvOpImageSampleProjDrefImplicitLod:
    case SpvOpImageSampleProjDrefExplicitLod:
    case SpvOpImageDrefGather:
      return USAGE (READ) | USAGE (COMPARE);
    case SpvOpAtomicLoad:
      return USAGE (READ) | USAGE (ATOMIC);
    case SpvOpAtomicStore:
      return USAGE (WRITE) | USAGE (ATOMIC);
    case SpvOpAtomicFAddEXT:
      return update | USAGE (FLOAT_ADD);
    case SpvOpAtomicFMinEXT:
    case SpvOpAtomicFMaxEXT:
      return update | USAGE (FLOAT_MIN_MAX);
    default:
      if (instruction->opcode >= SpvOpAtomicExchange && instruction->opcode <= SpvOpAtomicXor)
        return update;
      return USAGE (READ) | USAGE (WRITE) | USAGE (SAMPLE) | USAGE (NORMALIZED);
    }
}

static void
add_edge (Tracer *tracer, guint32 from, guint32 to)
{
  gsched_vector_push (&tracer->edges, (Edge){ .to = to, .next = tracer->nodes[from].first_edge });
  tracer->nodes[from].first_edge = tracer->edges.len;
}

/* A call may come before the function that it calls, so the parameters are listed first. */
static void
read_declarations (Tracer *tracer, GBytes *code)
{
  GSCHED_EACH_INSTRUCTION (instruction, code)
    {
      const guint32 *operands = instruction.operands;

      if (instruction.opcode == SpvOpFunction)
        tracer->nodes[operands[1]].first_parameter = tracer->parameters.len;
      else if (instruction.opcode == SpvOpFunctionParameter)
        gsched_vector_push (&tracer->parameters, operands[1]);
      else if (instruction.opcode == SpvOpSampledImage)
        tracer->nodes[operands[1]].is_sampled_image = TRUE;
      else if (gsched_spirv_is_constant (instruction.opcode))
        tracer->nodes[operands[1]].is_constant = TRUE;
    }
}

static guint32
get_parameter (const Tracer *tracer, guint32 function, guint32 index)
{
  guint32 position = tracer->nodes[function].first_parameter + index;

  /* The validator has seen that a call has as many arguments as its function has parameters. */
  gsched_assert (tracer->parameters.data != NULL && position < tracer->parameters.len);
  return tracer->parameters.data[position];
}

static void
read_operand (Tracer *tracer, const GschedSpirvInstruction *instruction, guint32 index)
{
  const guint32 *operands = instruction->operands;
  Node *node = &tracer->nodes[operands[index]];
  gboolean is_indexed = is_access_chain (instruction->opcode) && index == 2 && instruction->n_operands > 3;

  node->usage |= USAGE (NAMED);
  node->is_indexed_only &= is_indexed;
  if (is_indexed && !tracer->nodes[operands[3]].is_constant)
    node->usage |= USAGE (DYNAMIC);

  if (passes_on (instruction->opcode, index))
    add_edge (tracer, operands[index], operands[1]);
  else if (instruction->opcode == SpvOpFunctionCall && index >= 3) /* type, result, function, arguments */
    add_edge (tracer, operands[index], get_parameter (tracer, operands[2], index - 3));
  else
    node->usage |= get_usage (instruction);
}

static void
read_functions (Tracer *tracer, GBytes *code)
{
  g_auto (GschedSpirvIds) ids = gsched_spirv_find_ids (code);
  gboolean is_in_functions = FALSE;

  GSCHED_EACH_INSTRUCTION (instruction, code)
    {
      is_in_functions |= instruction.opcode == SpvOpFunction;
      for (guint32 i = 0; is_in_functions && i < instruction.n_operands; i++)
        if (gsched_spirv_get_kind (&ids, &instruction.operands[i]) == GSCHED_SPIRV_USED_ID)
          read_operand (tracer, &instruction, i);
    }
}

/* The usage of all that @start reaches. Unless @variable is GSCHED_NONE, the sampled images on the way note it. */
static GschedImageUsage
search (Tracer *tracer, guint32 start, guint32 variable)
{
  GschedImageUsage usage = 0;

  tracer->n_searches++;
  gsched_vector_push (&tracer->pending, start);
  while (tracer->pending.len > 0)
    {
      Node *node = &tracer->nodes[tracer->pending.data[--tracer->pending.len]];

      if (node->last_search == tracer->n_searches)
        continue;
      node->last_search = tracer->n_searches;
      usage |= node->usage;
      if (node->is_sampled_image && variable != GSCHED_NONE)
        gsched_vector_push (&node->variables, variable);
      for (guint32 link = node->first_edge; link != 0; link = tracer->edges.data[link - 1].next)
        {
          gsched_assert (tracer->edges.data != NULL && link <= tracer->edges.len);
          gsched_vector_push (&tracer->pending, tracer->edges.data[link - 1].to);
        }
    }
  return usage;
}

static void
add_sampling (GschedSpirvImages *images, GschedSampledTexture sampling)
{
  GSCHED_EACH (known, &images->samplings)
    if (known->texture == sampling.texture && known->sampler == sampling.sampler)
      {
        known->usage |= sampling.usage;
        return;
      }
  gsched_vector_push (&images->samplings, sampling);
}

/* Pairs each texture with each sampler among the @variables that reach one sampled image. */
static void
add_samplings (GschedSpirvImages *images, const GschedIndices *variables, GschedImageUsage usage)
{
  if ((usage & USAGE (SAMPLER)) == 0)
    return;

  GSCHED_EACH (sampler, variables)
    GSCHED_EACH (texture, variables)
      if (images->variables.data[*sampler].kind == GSCHED_BINDING_SAMPLER &&
          images->variables.data[*texture].kind != GSCHED_BINDING_SAMPLER)
        add_sampling (images, (GschedSampledTexture){ .texture = *texture, .sampler = *sampler, .usage = usage });
}

void
gsched_spirv_images_trace (GschedSpirvImages *images, GBytes *code)
{
  guint32 bound = gsched_spirv_get_id_bound (code);
  g_autofree Node *nodes = g_new0 (Node, bound);
  Tracer tracer = { .nodes = nodes };

  GSCHED_EACH (variable, &images->variables)
    nodes[variable->id].is_indexed_only = TRUE;
  read_declarations (&tracer, code);
  read_functions (&tracer, code);

  for (guint32 i = 0; i < images->variables.len; i++)
    {
      GschedImageVariable *variable = &images->variables.data[i];

      if ((nodes[variable->id].usage & USAGE (NAMED)) == 0)
        continue;
      variable->usage = search (&tracer, variable->id, i);
      if (variable->is_array && !nodes[variable->id].is_indexed_only)
        variable->usage |= USAGE (WHOLE);
      if (variable->kind != GSCHED_BINDING_STORAGE_IMAGE)
        variable->usage &= ~USAGE (WRITE);
    }

  for (guint32 id = 1; id < bound; id++)
    if (nodes[id].variables.len > 0)
      {
        add_samplings (images, &nodes[id].variables, search (&tracer, id, GSCHED_NONE));
        gsched_vector_clear (&nodes[id].variables);
      }

  gsched_vector_clear (&tracer.edges);
  gsched_vector_clear (&tracer.parameters);
  gsched_vector_clear (&tracer.pending);
}
