/* Decides which kernel writes the arguments of each indirect dispatch in a list of commands.
 *
 * A command with a predicate, or with a size from a tensor, is dispatched indirectly: the device reads its grid from
 * memory, and an empty grid does nothing. A writer is a small built-in kernel that puts grids there. In
 *
 *   test -> state;   a unless state[0] is 0;   b unless state[1] is 0;   c unless other is 0;   d unless other is 0
 *
 * the test itself writes the grids of a and b, so they cost no further dispatch or barrier. No test of the list has set
 * the word of c and d, so a reader of it runs before c, and writes the grids of both.
 *
 * Every writer has bytes of its own in the device's scratch memory, so none waits for an earlier dispatch to have read
 * its arguments. Only the submitting thread uses this, while it records the list.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include "device/vulkan/gsched-vk.h"

/* A test sets at most this many. */
#define GSCHED_VK_MAX_PREDICATES 2
/* The grids that fit into a writer's push constants, as PUSHED_GRIDS in test.comp. It reads any more from the host's
 * memory, which is slower. */
#define GSCHED_VK_PUSHED_GRIDS 7

typedef enum
{
  GSCHED_VK_WRITER_TEST,   /* is its command */
  GSCHED_VK_WRITER_READER, /* reads its command's predicate, at the start of that command's layer */
  GSCHED_VK_WRITER_SIZE,   /* reads its command's size and predicate, at the same time */
} GschedVkWriterKind;

typedef struct
{
  GschedVkWriterKind kind;
  const GschedCommand *command;
  GschedVkGrids grids[GSCHED_VK_MAX_PREDICATES]; /* for each predicate; they are written in this order */

  /* In the scratch memory. A writer of a size has the counts for a folded dispatch first. */
  guint64 offset;
  guint64 arguments_offset;
  guint64 size;
} GschedVkWriter;

/* The arguments of one dispatch. */
typedef struct
{
  guint32 writer;
  guint32 predicate;
  guint32 grid;
} GschedVkSlot;

struct _GschedVkIndirect
{
  GSCHED_VECTOR (GschedVkWriter) writers; /* in the order of their commands */
  GSCHED_VECTOR (GschedVkSlot) slots;     /* in the order of the indirect dispatches */
  guint64 scratch_bytes;

  /* How far recording has come. */
  GschedBlock *scratch;
  guint32 next_test;   /* an index of @writers */
  guint32 next_reader; /* the same, for the other two kinds */
  guint32 next_slot;
};

static inline guint32
gsched_vk_writer_count_grids (const GschedVkWriter *writer)
{
  return writer->grids[0].len + writer->grids[1].len;
}

/* gsched-vk-indirect.c */

/* Fills in @self, which is all zeros, up to @scratch_bytes. It needs clearing after a failure too. */
gboolean
gsched_vk_indirect_plan (GschedVkIndirect *self, GschedVkDevice *device, const GschedCommandList *list, GError **error);
void gsched_vk_indirect_clear (GschedVkIndirect *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (GschedVkIndirect, gsched_vk_indirect_clear)
/* The writer of the next indirect dispatch, and in @offset where its arguments are in the scratch memory. */
const GschedVkWriter *gsched_vk_indirect_take_slot (GschedVkIndirect *self, guint64 *offset);

/* gsched-vk-record-control.c */

/* Records the writers that the commands of a layer, which ends before @past, need at its start. */
gboolean gsched_vk_record_readers (GschedVkRecorder *recorder, const GschedCommand *past);
gboolean gsched_vk_record_test (GschedVkRecorder *recorder, const GschedCommand *command);
