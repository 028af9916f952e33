/* Records tests, and the other kernels that write the arguments of indirect dispatches: see gsched-vk-indirect.h.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "device/vulkan/gsched-vk-indirect.h"

/* In place of the word at which a region starts, if there is no such region. */
#define ABSENT G_MAXUINT32

/* These three are as in test.comp. */
enum
{
  CONDITION,
  LOOP,
  READER,
};

enum
{
  TEST_ARGUMENTS = GSCHED_N_TEST_REGIONS,
  TEST_MORE_GRIDS,
  N_TEST_BINDINGS,
};

typedef struct
{
  guint32 starts[GSCHED_N_TEST_REGIONS];
  guint32 flag_mask[2];
  guint32 kind;
  guint32 n_first_grids;
  guint32 n_grids;
  VkDispatchIndirectCommand grids[GSCHED_VK_PUSHED_GRIDS];
} TestParams;

/* These two are as in size.comp. */
enum
{
  SIZE_SIZE,
  SIZE_PREDICATE,
  SIZE_RESULTS,
};

typedef struct
{
  guint32 size_at;
  guint32 predicate_at;
  guint32 arguments_at;
  guint32 n_axes;
  guint32 is_signed;
  guint32 is_folded;
  guint32 workgroup[3];
  guint32 max_counts[3];
  VkDispatchIndirectCommand max_grid;
} SizeParams;

/* What a writer's kernel is given. */
typedef struct
{
  GschedRegion regions[N_TEST_BINDINGS];
  gboolean binds_more;
} Bindings;

/* Binds the words that hold @region, which may be NULL or empty. Returns the index of the first. */
static guint32
bind_words (const GschedVkRecorder *recorder, Bindings *bindings, guint binding, const GschedRegion *region)
{
  GschedRegion *bound = &bindings->regions[binding];

  if (region == NULL || region->size == 0)
    return ABSENT;
  *bound = gsched_vk_widen_to_words (recorder->device, region);
  bindings->binds_more |= bound->size > region->size;
  return (region->offset - bound->offset) / GSCHED_VK_WORD_BYTES;
}

static GschedRegion
get_results (const GschedVkRecorder *recorder, const GschedVkWriter *writer)
{
  return (GschedRegion){
    .block = recorder->indirect->scratch,
    .offset = writer->offset,
    .size = writer->size,
    .access = GSCHED_ACCESS_WRITE,
  };
}

static gboolean
record_writer (GschedVkRecorder *recorder,
               const GschedVkWriter *writer,
               GschedVkBuiltin builtin,
               Bindings *bindings,
               gconstpointer params)
{
  GschedPipeline *pipeline = gsched_vk_get_builtin (recorder->device, builtin, recorder->error);
  GschedRegion spare = writer->size > 0 ? get_results (recorder, writer) : bindings->regions[GSCHED_TEST_STATE];

  if (pipeline == NULL)
    return FALSE;

  /* What is absent gets bytes that the kernel has anyway, so that it meets no other command. */
  for (guint i = 0; i < G_N_ELEMENTS (bindings->regions); i++)
    if (bindings->regions[i].size == 0)
      bindings->regions[i] = spare;

  /* The recording before this one may still use the scratch memory. Waiting for its kernels is enough, since a dispatch
   * has read its arguments when it ends. */
  if (writer->size > 0 && !recorder->has_kernel_barrier)
    gsched_vk_record_kernel_barrier (recorder, NULL, 0);

  gsched_vk_record_neighbour_barrier (recorder, bindings->binds_more);
  if (!gsched_vk_record_dispatch (recorder, pipeline, bindings->regions, params, (const guint64[]){ 1, 1, 1 }))
    return FALSE;
  recorder->has_new_arguments |= writer->size > 0;
  gsched_vk_record_neighbour_barrier (recorder, bindings->binds_more);
  return TRUE;
}

/* Runs test.comp with the writer's grids. */
static gboolean
record_with_grids (GschedVkRecorder *recorder, const GschedVkWriter *writer, Bindings *bindings, TestParams *params)
{
  GschedRegion *more = &bindings->regions[TEST_MORE_GRIDS];
  GschedVkGrids unpushed = { 0 };
  gboolean is_stored = TRUE;

  params->n_first_grids = writer->grids[0].len;
  for (guint i = 0; i < GSCHED_VK_MAX_PREDICATES; i++)
    GSCHED_EACH (grid, &writer->grids[i])
      {
        if (params->n_grids < GSCHED_VK_PUSHED_GRIDS)
          params->grids[params->n_grids] = *grid;
        else
          gsched_vector_push (&unpushed, *grid);
        params->n_grids++;
      }

  more->size = unpushed.len * sizeof *unpushed.data;
  if (more->size > 0)
    is_stored = gsched_vk_store_data (recorder, (const guint8 *) unpushed.data, more->size, more);
  gsched_vector_clear (&unpushed);
  if (!is_stored)
    return FALSE;

  bindings->regions[TEST_ARGUMENTS] = get_results (recorder, writer);
  return record_writer (recorder, writer, GSCHED_VK_TEST, bindings, params);
}

/* The bits of the flag's words that make it true. */
static guint64
place_flag_mask (const GschedRegion *flag, guint64 mask)
{
  if (flag->size < sizeof mask)
    mask &= ((guint64) 1 << (8 * flag->size)) - 1;
  return mask << (8 * (flag->offset % GSCHED_VK_WORD_BYTES));
}

gboolean
gsched_vk_record_test (GschedVkRecorder *recorder, const GschedCommand *command)
{
  GschedVkIndirect *indirect = recorder->indirect;
  Bindings bindings = { 0 };
  TestParams params = { 0 };
  GschedTest test;
  guint64 mask;

  while (indirect->writers.data[indirect->next_test].command != command)
    indirect->next_test++;

  memcpy (&test, command->data, sizeof test);
  mask = place_flag_mask (&command->regions[GSCHED_TEST_FLAG], test.flag_mask);
  params.flag_mask[0] = mask;
  params.flag_mask[1] = mask >> 32;
  params.kind = test.is_loop ? LOOP : CONDITION;
  for (guint i = 0; i < GSCHED_N_TEST_REGIONS; i++)
    params.starts[i] = bind_words (recorder, &bindings, i, &command->regions[i]);
  return record_with_grids (recorder, &indirect->writers.data[indirect->next_test], &bindings, &params);
}

static gboolean
record_reader (GschedVkRecorder *recorder, const GschedVkWriter *writer)
{
  TestParams params = { .starts = { ABSENT, ABSENT, ABSENT, ABSENT }, .kind = READER };
  Bindings bindings = { 0 };

  params.starts[GSCHED_TEST_ENCLOSING] =
      bind_words (recorder, &bindings, GSCHED_TEST_ENCLOSING, writer->command->predicate);
  return record_with_grids (recorder, writer, &bindings, &params);
}

static gboolean
record_size (GschedVkRecorder *recorder, const GschedVkWriter *writer)
{
  const GschedCommand *command = writer->command;
  const GschedFootprint *footprint = &command->pipeline->footprint;
  Bindings bindings = { .regions[SIZE_RESULTS] = get_results (recorder, writer) };
  guint64 counts[3];
  SizeParams params = {
    .arguments_at = (writer->arguments_offset - writer->offset) / GSCHED_VK_WORD_BYTES,
    .n_axes = command->size_from->size / GSCHED_VK_WORD_BYTES,
    .is_signed = command->is_size_signed,
    .is_folded = gsched_fold_is_needed (footprint, command->size, &recorder->device->adapter->adapter.limits, counts),
    .max_grid = writer->grids[0].data[0],
  };

  gsched_assert (params.n_axes >= 1 && params.n_axes <= 3);

  for (guint axis = 0; axis < 3; axis++)
    {
      params.workgroup[axis] = footprint->workgroup[axis];
      params.max_counts[axis] = counts[axis];
    }
  params.size_at = bind_words (recorder, &bindings, SIZE_SIZE, command->size_from);
  params.predicate_at = bind_words (recorder, &bindings, SIZE_PREDICATE, command->predicate);
  return record_writer (recorder, writer, GSCHED_VK_SIZE, &bindings, &params);
}

gboolean
gsched_vk_record_readers (GschedVkRecorder *recorder, const GschedCommand *past)
{
  GschedVkIndirect *indirect = recorder->indirect;

  for (; indirect->next_reader < indirect->writers.len; indirect->next_reader++)
    {
      const GschedVkWriter *writer = &indirect->writers.data[indirect->next_reader];
      gboolean is_recorded = TRUE;

      if (writer->command >= past)
        break;
      if (writer->kind == GSCHED_VK_WRITER_READER)
        is_recorded = record_reader (recorder, writer);
      else if (writer->kind == GSCHED_VK_WRITER_SIZE)
        is_recorded = record_size (recorder, writer);
      if (!is_recorded)
        return gsched_vk_fail_in (writer->command, recorder->error);
    }

  /* One barrier serves them all. */
  if (recorder->has_new_arguments)
    gsched_vk_record_kernel_barrier (recorder, NULL, 0);
  return TRUE;
}
