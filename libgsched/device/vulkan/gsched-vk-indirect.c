/* Gives each indirect dispatch of a list a writer and a slot, in one pass over the commands.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "device/vulkan/gsched-vk-indirect.h"

/* Each write is compared with all known words, so their number is bounded. A forgotten one only costs a reader. */
#define MAX_KNOWN_WORDS (2 * GSCHED_MAX_NESTING * GSCHED_VK_MAX_PREDICATES)

/* A predicate that has not changed since a writer saw it. */
typedef struct
{
  const GschedBlock *block;
  guint64 offset;
  guint32 writer;
  guint32 predicate;
} KnownWord;

typedef struct
{
  GschedVkIndirect *indirect;
  guint64 max_grids;                /* of one writer, which binds them all */
  KnownWord words[MAX_KNOWN_WORDS]; /* the oldest first */
  guint32 n_words;
} Planner;

static guint32
add_writer (Planner *planner, GschedVkWriterKind kind, const GschedCommand *command)
{
  gsched_vector_push (&planner->indirect->writers, (GschedVkWriter){ .kind = kind, .command = command });
  return planner->indirect->writers.len - 1;
}

static const KnownWord *
remember_word (Planner *planner, const GschedRegion *region, guint32 writer, guint32 predicate)
{
  if (planner->n_words == MAX_KNOWN_WORDS)
    {
      planner->n_words--;
      memmove (planner->words, planner->words + 1, planner->n_words * sizeof (KnownWord));
    }
  planner->words[planner->n_words] = (KnownWord){
    .block = region->block,
    .offset = region->offset + predicate * GSCHED_PREDICATE_BYTES,
    .writer = writer,
    .predicate = predicate,
  };
  return &planner->words[planner->n_words++];
}

static void
forget_words (Planner *planner, const GschedRegion *written)
{
  guint32 n_kept = 0;

  for (const KnownWord *word = planner->words; word < planner->words + planner->n_words; word++)
    {
      gboolean is_written = word->block == written->block && word->offset < written->offset + written->size &&
                            written->offset < word->offset + GSCHED_PREDICATE_BYTES;

      if (!is_written)
        planner->words[n_kept++] = *word;
    }
  planner->n_words = n_kept;
}

/* The command's predicate with a writer that has room for a grid, which is a new reader if there is no other. */
static const KnownWord *
find_word (Planner *planner, const GschedCommand *command)
{
  const GschedRegion *region = command->predicate;

  for (guint32 i = planner->n_words; i-- > 0;)
    {
      const KnownWord *word = &planner->words[i];
      const GschedVkWriter *writer = &planner->indirect->writers.data[word->writer];

      if (word->block == region->block && word->offset == region->offset &&
          gsched_vk_writer_count_grids (writer) < planner->max_grids)
        return word;
    }
  return remember_word (planner, region, add_writer (planner, GSCHED_VK_WRITER_READER, command), 0);
}

/* Dispatches share a grid where that may keep their writer within its push constants. */
static guint32
find_or_add_grid (GschedVkGrids *grids, const VkDispatchIndirectCommand *grid)
{
  for (guint32 i = 0; i < MIN (grids->len, GSCHED_VK_PUSHED_GRIDS); i++)
    if (memcmp (&grids->data[i], grid, sizeof *grid) == 0)
      return i;
  gsched_vector_push (grids, *grid);
  return grids->len - 1;
}

static void
add_slot (Planner *planner, guint32 writer, guint32 predicate, const VkDispatchIndirectCommand *grid)
{
  GschedVkSlot slot = {
    .writer = writer,
    .predicate = predicate,
    .grid = find_or_add_grid (&planner->indirect->writers.data[writer].grids[predicate], grid),
  };

  gsched_vector_push (&planner->indirect->slots, slot);
}

/* @grids has one for each indirect dispatch of the command. A kernel's own is the first, unless it is empty. */
static void
add_dispatches (Planner *planner, const GschedCommand *command, const GschedVkGrids *grids)
{
  gboolean is_empty = command->size[0] == 0 || command->size[1] == 0 || command->size[2] == 0;
  gboolean is_sized = command->size_from != NULL && !is_empty;

  GSCHED_EACH (grid, grids)
    {
      const KnownWord *word;

      if (is_sized && grid == grids->data)
        {
          add_slot (planner, add_writer (planner, GSCHED_VK_WRITER_SIZE, command), 0, grid);
          continue;
        }
      word = find_word (planner, command);
      add_slot (planner, word->writer, word->predicate, grid);
    }
}

static void
add_test (Planner *planner, const GschedCommand *command)
{
  guint32 writer = add_writer (planner, GSCHED_VK_WRITER_TEST, command);
  GschedTest test;

  gsched_assert (command->n_regions == GSCHED_N_TEST_REGIONS && command->n_data >= sizeof test);
  gsched_assert (command->regions[GSCHED_TEST_STATE].access & GSCHED_ACCESS_WRITE);
  gsched_assert (command->predicate == NULL);

  memcpy (&test, command->data, sizeof test);
  remember_word (planner, &command->regions[GSCHED_TEST_STATE], writer, 0);
  if (!test.is_loop)
    remember_word (planner, &command->regions[GSCHED_TEST_STATE], writer, 1);
}

static void
place_writers (GschedVkIndirect *self, guint64 alignment)
{
  GSCHED_EACH (writer, &self->writers)
    {
      guint64 counts_bytes = writer->kind == GSCHED_VK_WRITER_SIZE ? GSCHED_FOLD_COUNTS_BYTES : 0;

      writer->offset = self->scratch_bytes;
      writer->arguments_offset = writer->offset + counts_bytes;
      writer->size = counts_bytes + gsched_vk_writer_count_grids (writer) * sizeof (VkDispatchIndirectCommand);
      self->scratch_bytes += gsched_align_up (writer->size, alignment);
    }
}

gboolean
gsched_vk_indirect_plan (GschedVkIndirect *self, GschedVkDevice *device, const GschedCommandList *list, GError **error)
{
  Planner planner = {
    .indirect = self,
    .max_grids = device->adapter->adapter.limits.max_storage_range / sizeof (VkDispatchIndirectCommand),
  };
  GschedVkGrids grids = { 0 };
  gboolean is_listed = TRUE;

  for (const GschedCommand *command = list->commands; command < list->commands + list->count && is_listed; command++)
    {
      grids.len = 0;
      if (command->predicate != NULL || command->size_from != NULL)
        is_listed = gsched_vk_list_indirect_grids (device, command, &grids, error);
      add_dispatches (&planner, command, &grids);

      for (const GschedRegion *region = command->regions; region < command->regions + command->n_regions; region++)
        if (region->access & GSCHED_ACCESS_WRITE)
          forget_words (&planner, region);
      if (command->kind == GSCHED_COMMAND_TEST)
        add_test (&planner, command);
    }
  gsched_vector_clear (&grids);
  place_writers (self, device->backend.alignment);
  return is_listed;
}

void
gsched_vk_indirect_clear (GschedVkIndirect *self)
{
  GSCHED_EACH (writer, &self->writers)
    for (guint i = 0; i < GSCHED_VK_MAX_PREDICATES; i++)
      gsched_vector_clear (&writer->grids[i]);
  gsched_vector_clear (&self->writers);
  gsched_vector_clear (&self->slots);
}

const GschedVkWriter *
gsched_vk_indirect_take_slot (GschedVkIndirect *self, guint64 *offset)
{
  const GschedVkSlot *slot;
  const GschedVkWriter *writer;
  guint64 index;

  gsched_assert (self->next_slot < self->slots.len);

  slot = &self->slots.data[self->next_slot++];
  writer = &self->writers.data[slot->writer];
  index = slot->predicate == 0 ? slot->grid : writer->grids[0].len + slot->grid;
  *offset = writer->arguments_offset + index * sizeof (VkDispatchIndirectCommand);
  return writer;
}
