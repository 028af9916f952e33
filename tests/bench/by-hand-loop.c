/* Hand-written Vulkan for a loop with a flag, whose kernels are dispatched indirectly.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "bench.h"
#include "by-hand-private.h"

static void
wait_for_writes (const HandWork *work, VkPipelineStageFlags stage, VkAccessFlags access, gboolean reads_sizes)
{
  VkMemoryBarrier barrier = { VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, access,
                              VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT };
  VkPipelineStageFlags next_stages = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;

  if (reads_sizes)
    {
      barrier.dstAccessMask |= VK_ACCESS_INDIRECT_COMMAND_READ_BIT;
      next_stages |= VK_PIPELINE_STAGE_DRAW_INDIRECT_BIT;
    }
  vkCmdPipelineBarrier (work->commands, stage, next_stages, 0, 1, &barrier, 0, NULL, 0, NULL);
}

static void
wait_for_kernels (const HandWork *work, gboolean reads_sizes)
{
  wait_for_writes (work, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_ACCESS_SHADER_WRITE_BIT, reads_sizes);
}

static void
bind (const HandWork *work, const Pipeline *pipeline, const HandBuffer *x, const HandBuffer *y, gconstpointer word)
{
  VkDescriptorBufferInfo ranges[2] = { { x->buffer, 0, x->size } };

  if (y != NULL)
    ranges[1] = (VkDescriptorBufferInfo){ y->buffer, 0, y->size };
  vkCmdBindPipeline (work->commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline->handle);
  by_hand_set_arguments (work, pipeline, ranges, y != NULL ? 2 : 1, word);
}

HandWork
by_hand_loop (ByHand *self, const HandLoop *loop, guint n_rounds)
{
  Pipeline test = by_hand_make_pipeline (self, test_flag_spirv (), VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 2);
  Pipeline add = by_hand_make_pipeline (self, add_one_spirv (), VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1);
  Pipeline decide = by_hand_make_pipeline (self, add_and_decide_spirv (), VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 2);
  HandWork work = by_hand_begin (self, HAND_COMPUTE, NULL);

  vkCmdFillBuffer (work.commands, loop->counters.buffer, 0, VK_WHOLE_SIZE, 0);
  vkCmdFillBuffer (work.commands, loop->flag.buffer, 0, VK_WHOLE_SIZE, 1);
  wait_for_writes (&work, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_WRITE_BIT, FALSE);

  /* The last round is empty, which shows that the flag works. */
  for (guint round = 0; round <= n_rounds; round++)
    {
      bind (&work, &test, &loop->flag, &loop->sizes, &(guint32){ 1 });
      vkCmdDispatch (work.commands, 1, 1, 1);
      wait_for_kernels (&work, TRUE);

      bind (&work, &add, &loop->counters, NULL, &(float){ 1 });
      for (guint i = 0; i < LOOP_BODY; i++)
        {
          if (i == LOOP_BODY - 1)
            bind (&work, &decide, &loop->counters, &loop->flag, &(float){ (float) n_rounds * LOOP_BODY });
          vkCmdDispatchIndirect (work.commands, loop->sizes.buffer, 0);
          wait_for_kernels (&work, FALSE);
        }
    }
  by_hand_check (vkEndCommandBuffer (work.commands));
  return work;
}
