#version 450
/* Writes the arguments of an indirect dispatch whose size is in a tensor, and the true counts of its workgroups, which
 * it reads if it is folded (kernel/gsched-fold.h).
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

/* As in gsched-vk-record-control.c. */
#define ABSENT 0xffffffffu

layout (local_size_x = 1) in;
layout (binding = 0) readonly buffer Size { uint size[]; };
layout (binding = 1) readonly buffer Predicate { uint predicate[]; };
layout (binding = 2) writeonly buffer Results { uint results[]; };

layout (push_constant) uniform Params
{
  uint size_at; /* these three say at which word of its buffer each starts */
  uint predicate_at;
  uint arguments_at; /* the counts start at word 0 */
  uint n_axes;
  uint is_signed;
  uint is_folded;
  uint workgroup[3];
  uint max_counts[3];
  uint max_grid[3]; /* what the device would run for @max_counts */
};

uint
divide_up (uint a, uint b)
{
  return a / b + uint (a % b != 0u);
}

/* The fewest rows, and then the shortest, as in gsched_fold_choose_grid(). */
uvec3
fold (uint total)
{
  uint rows = divide_up (total, max_grid[0]);
  uint z = divide_up (rows, max_grid[1]);
  uint y = divide_up (rows, z);

  return uvec3 (divide_up (divide_up (total, y), z), y, z);
}

void
main ()
{
  uvec3 counts = uvec3 (max_counts[0], max_counts[1], max_counts[2]);
  bool runs = predicate_at == ABSENT || predicate[predicate_at] != 0u;
  uvec3 grid;

  for (uint axis = 0; axis < 3; axis++)
    if (axis < n_axes)
      {
        uint invocations = size[size_at + axis];

        if (is_signed != 0u && int (invocations) < 0)
          invocations = 0u;
        counts[axis] = min (counts[axis], divide_up (invocations, workgroup[axis]));
      }

  if (!runs || any (equal (counts, uvec3 (0u))))
    grid = uvec3 (0u, 1u, 1u);
  else if (is_folded != 0u)
    grid = fold (counts.x * counts.y * counts.z);
  else
    grid = counts;

  for (uint axis = 0; axis < 3; axis++)
    {
      results[axis] = counts[axis];
      results[arguments_at + axis] = grid[axis];
    }
}
