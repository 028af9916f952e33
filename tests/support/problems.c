/* Makes problems and models for the planner, and solves them.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "support/problems.h"

#include "support/harness.h"

/* A root has up to MAX_BLOCKS blocks. Views start on a block, which suits every alignment of a random model. */
#define BLOCK_BYTES 256
#define MAX_BLOCKS 8
/* A node uses one of the last so many roots, so that lifetimes are short and bytes are reused. */
#define RECENT_ROOTS 12

static GschedDeviceModel *
add_gpu (GschedMachineModel *model)
{
  g_autofree char *id = g_strdup_printf ("p%u", model->n_devices - 1);

  return gsched_machine_model_add (model, id, GSCHED_DEVICE_KIND_GPU);
}

GschedMachineModel *
textbook_model (guint n_gpus)
{
  GschedMachineModel *model = gsched_machine_model_new ();

  for (guint gpu = 0; gpu < n_gpus; gpu++)
    add_gpu (model);
  for (guint from = 0; from <= n_gpus; from++)
    for (guint to = 0; to <= n_gpus; to++)
      model->links[from][to].bytes_per_us = 1;
  return model;
}

GschedMachineModel *
random_model (GschedRandom *random)
{
  GschedMachineModel *model = textbook_model (1 + gsched_random_below (random, 3));

  model->devices[GSCHED_HOST].usable = gsched_random_below (random, 4) > 0;
  for (guint index = 0; index < model->n_devices; index++)
    {
      GschedDeviceModel *device = &model->devices[index];

      device->submit_us = gsched_random_below (random, 20);
      device->limits.alignment = 1 << gsched_random_below (random, 9);
      for (guint to = 0; to < model->n_devices; to++)
        {
          model->links[index][to].latency_us = gsched_random_below (random, 10);
          model->links[index][to].bytes_per_us = 1 + gsched_random_below (random, 200);
        }
      if (index == GSCHED_HOST)
        continue;

      device->sharing = gsched_random_below (random, 3);
      device->barrier_us = gsched_random_below (random, 3);
      device->coherence_bytes = gsched_random_below (random, 2) ? 1 : BLOCK_BYTES;
      if (gsched_random_below (random, 2))
        device->memory_bytes = (guint64) BLOCK_BYTES * MAX_BLOCKS * (4 + gsched_random_below (random, 8));
      if (gsched_random_below (random, 3) == 0)
        device->limits.max_allocation = (guint64) 2 * BLOCK_BYTES * MAX_BLOCKS;
    }
  return model;
}

guint32
add_root (GschedProblem *problem, guint64 bytes, GschedRole role)
{
  gsched_vector_push (&problem->roots, (GschedRoot){ .bytes = bytes, .role = role });
  return problem->roots.len - 1;
}

GschedNode *
add_node (GschedProblem *problem, const GschedMachineModel *model, const float *costs)
{
  GschedNode node = { .first_use = problem->uses.len, .first_after = problem->after.len, .side_effect = TRUE };

  for (guint device = 0; device < model->n_devices; device++)
    {
      if (costs[device] >= 0 && model->devices[device].usable)
        node.devices |= GSCHED_BIT (device);
      gsched_vector_push (&problem->costs, MAX (costs[device], 0));
      gsched_vector_push (&problem->concurrency, 1);
    }
  gsched_vector_push (&problem->nodes, node);
  return gsched_vector_last (&problem->nodes);
}

GschedUse *
add_use (GschedProblem *problem, guint32 root, GschedAccess access)
{
  gsched_vector_push (&problem->uses,
                      (GschedUse){ .size = problem->roots.data[root].bytes, .root = root, .access = access });
  gsched_vector_last (&problem->nodes)->n_uses++;
  return gsched_vector_last (&problem->uses);
}

void
add_after (GschedProblem *problem, guint32 earlier)
{
  gsched_vector_push (&problem->after, earlier);
  gsched_vector_last (&problem->nodes)->n_after++;
}

static guint32
add_random_root (GschedProblem *problem, GschedRandom *random, GschedRole role)
{
  return add_root (problem, gsched_random_below (random, BLOCK_BYTES * MAX_BLOCKS + 1), role);
}

static void
use_recent (GschedProblem *problem, GschedRandom *random)
{
  guint32 root = problem->roots.len - 1 - gsched_random_below (random, MIN (RECENT_ROOTS, problem->roots.len));
  gboolean writes = problem->roots.data[root].role != GSCHED_ROLE_CONSTANT && gsched_random_below (random, 4) == 0;
  GschedUse *use =
      add_use (problem, root, writes ? GSCHED_ACCESS_WRITE | gsched_random_below (random, 2) : GSCHED_ACCESS_READ);

  use->replaces = use->access == GSCHED_ACCESS_WRITE && gsched_random_below (random, 2);
  if (use->size == 0 || gsched_random_below (random, 2))
    return;
  use->offset = (guint64) gsched_random_below (random, use->size) / BLOCK_BYTES * BLOCK_BYTES;
  use->size = 1 + gsched_random_below (random, use->size - use->offset);
}

static void
add_random_node (GschedProblem *problem, GschedRandom *random, const GschedMachineModel *model)
{
  guint pin = gsched_random_below (random, 5 * model->n_devices);
  guint32 index = problem->nodes.len;
  float costs[GSCHED_MAX_DEVICES];

  /* Now and then, a new input or constant. */
  if (problem->roots.len == 0 || gsched_random_below (random, 8) == 0)
    {
      add_random_root (problem, random, gsched_random_below (random, 3) ? GSCHED_ROLE_INPUT : GSCHED_ROLE_CONSTANT);
      gsched_vector_last (&problem->roots)->resident = GSCHED_BIT (gsched_random_below (random, model->n_devices));
    }
  for (guint device = 0; device < model->n_devices; device++)
    costs[device] = pin < model->n_devices && model->devices[pin].usable && device != pin
                        ? -1
                        : (float) (1 + gsched_random_below (random, 100));

  /* The node, which may be pinned to a device, and may run concurrently with its like. */
  add_node (problem, model, costs)->side_effect = gsched_random_below (random, 4) == 0;
  for (guint device = 1; problem->nodes.len % 3 == 0 && device <= model->n_devices; device++)
    problem->concurrency.data[problem->concurrency.len - device] = 1 + gsched_random_below (random, 8);

  /* It uses up to three recent roots, mostly writes a new one, and seldom has an explicit edge. */
  for (guint count = gsched_random_below (random, 4); count > 0; count--)
    use_recent (problem, random);
  if (gsched_random_below (random, 4) > 0)
    add_use (
        problem,
        add_random_root (problem, random, gsched_random_below (random, 6) ? GSCHED_ROLE_TEMPORARY : GSCHED_ROLE_OUTPUT),
        GSCHED_ACCESS_WRITE);
  if (index > 0 && gsched_random_below (random, 10) == 0)
    add_after (problem, gsched_random_below (random, index));
}

void
random_problem (GschedProblem *problem, GschedRandom *random, const GschedMachineModel *model, guint n_nodes)
{
  for (guint index = 0; index < n_nodes; index++)
    add_random_node (problem, random, model);
}

guint32
begin_loop (GschedProblem *problem, const GschedMachineModel *model, guint32 n_rounds)
{
  static const float no_costs[GSCHED_MAX_DEVICES];
  GschedNode *loop = add_node (problem, model, no_costs);

  loop->side_effect = FALSE;
  loop->n_rounds = n_rounds;
  return problem->nodes.len - 1;
}

void
end_loop (GschedProblem *problem, guint32 loop)
{
  problem->nodes.data[loop].n_inner = problem->nodes.len - loop - 1;
  g_assert_cmpuint (problem->nodes.data[loop].n_inner, >, 0);
}

/* Adds nodes and loops until the problem has @end nodes. */
static void
add_random_block (GschedProblem *problem, GschedRandom *random, const GschedMachineModel *model, guint32 end)
{
  while (problem->nodes.len < end)
    {
      guint32 room = end - problem->nodes.len;
      guint32 n_uses = problem->uses.len;

      if (room > 1 && gsched_random_below (random, 5) == 0)
        {
          guint32 loop = begin_loop (problem, model, gsched_random_below (random, 20));

          add_random_block (problem, random, model, loop + 2 + gsched_random_below (random, MIN (room - 1, 24)));
          end_loop (problem, loop);
          continue;
        }

      /* Only a temporary that a round replaces can be local to it. */
      add_random_node (problem, random, model);
      if (problem->uses.len > n_uses && gsched_vector_last (&problem->uses)->access == GSCHED_ACCESS_WRITE)
        gsched_vector_last (&problem->uses)->replaces = gsched_random_below (random, 4) > 0;
      if (gsched_random_below (random, 6) == 0)
        gsched_vector_last (&problem->nodes)->affinity = GSCHED_AFFINITY_DATA;
    }
}

void
random_problem_with_loops (GschedProblem *problem, GschedRandom *random, const GschedMachineModel *model, guint n_nodes)
{
  add_random_block (problem, random, model, n_nodes);
}

void
make_image (GschedProblem *problem, const GschedMachineModel *model, GschedUse *use, GschedFormat format)
{
  GschedImageType type = {
    .width = use->size, .height = 1, .depth = 1, .layers = 1, .dimensions = 1, .format = format
  };

  g_assert_cmpuint (gsched_image_type_get_linear_bytes (&type), ==, use->size);
  for (use->image = 1; use->image <= problem->images.len; use->image++)
    if (gsched_image_type_equal (gsched_problem_get_image (problem, use->image), &type))
      return;

  gsched_vector_push (&problem->images, type);
  for (guint device = 0; device < model->n_devices; device++)
    {
      guint64 alignment = (format == GSCHED_FORMAT_R8 ? 128 : 32) << device % 2;

      gsched_vector_push (
          &problem->image_memory,
          (GschedImageMemory){ .bytes = gsched_align_up (use->size + 1, alignment), .alignment = alignment });
    }
}

/* Whether the node writes bytes that it also uses in another layout, which compiling refuses. */
static gboolean
has_written_alias (const GschedUse *uses, guint32 n_uses)
{
  for (const GschedUse *a = uses; a < uses + n_uses; a++)
    for (const GschedUse *b = uses; b < a; b++)
      {
        gboolean overlap = a->root == b->root && a->offset < b->offset + b->size && b->offset < a->offset + a->size;
        gboolean share_place = a->image == b->image && (a->image == 0 || a->offset == b->offset);

        if (overlap && !share_place && ((a->access | b->access) & GSCHED_ACCESS_WRITE))
          return TRUE;
      }
  return FALSE;
}

static void
make_random_image (GschedProblem *problem, GschedRandom *random, const GschedMachineModel *model, GschedUse *use)
{
  gboolean is_view = use->size < problem->roots.data[use->root].bytes;

  /* An image may start where no buffer could. */
  if (is_view && use->size > GSCHED_TEXEL_ALIGNMENT && gsched_random_below (random, 2))
    {
      use->offset += GSCHED_TEXEL_ALIGNMENT;
      use->size -= GSCHED_TEXEL_ALIGNMENT;
    }
  make_image (problem, model, use, gsched_random_below (random, 6) ? GSCHED_FORMAT_R8 : GSCHED_FORMAT_R8UI);
  if (use->access == GSCHED_ACCESS_READ && gsched_random_below (random, 16) == 0)
    use->access = GSCHED_ACCESS_NONE;
}

void
add_random_images (GschedProblem *problem, GschedRandom *random, const GschedMachineModel *model)
{
  GSCHED_EACH (node, &problem->nodes)
    {
      guint32 gpus = node->devices & ~GSCHED_BIT (GSCHED_HOST);
      g_autofree GschedUse *linear = NULL;
      GschedUse *uses;

      if (node->n_uses == 0 || gpus == 0 || gsched_random_below (random, 5) == 0)
        continue;

      uses = &problem->uses.data[node->first_use];
      linear = g_memdup2 (uses, node->n_uses * sizeof *uses);
      node->devices = gpus;
      for (guint32 i = 0; i < node->n_uses; i++)
        if (uses[i].size > 0 && gsched_random_below (random, 5) > 0)
          make_random_image (problem, random, model, &uses[i]);
      if (has_written_alias (uses, node->n_uses))
        memcpy (uses, linear, node->n_uses * sizeof *uses);
    }
}

GschedSchedule *
solve (const GschedProblem *problem, const GschedMachineModel *model)
{
  guint32 culprit;
  GschedSchedule *schedule = OK (gsched_schedule_new (problem, model, &culprit, ERROR));

  OK (gsched_schedule_verify (schedule, problem, model, ERROR));
  for (guint pool = 0; pool < 2 * model->n_devices - 1; pool++)
    g_assert_cmpuint (schedule->peak_bytes[pool], <=, gsched_machine_model_budget (model, pool));
  return schedule;
}
