#version 450
/* Carries out a test (base/gsched-control.h), and writes the arguments of the indirect dispatches that its words
 * predicate: each one's grid, or an empty grid. As a READER it only does the second, for the word in @enclosing.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

/* As in gsched-vk-record-control.c. */
#define CONDITION 0u
#define LOOP 1u
#define READER 2u
#define ABSENT 0xffffffffu
#define PUSHED_GRIDS 7u

layout (local_size_x = 32) in;
layout (binding = 0) buffer State { uint state[]; };
layout (binding = 1) readonly buffer Flag { uint flag[]; };
layout (binding = 2) readonly buffer Enclosing { uint enclosing[]; };
layout (binding = 3) writeonly buffer Index { uint index[]; };
layout (binding = 4) writeonly buffer Arguments { uint arguments[]; };
layout (binding = 5) readonly buffer MoreGrids { uint more_grids[]; };

layout (push_constant) uniform Params
{
  uint state_at; /* these four say at which word of its buffer each starts */
  uint flag_at;
  uint enclosing_at;
  uint index_at;
  uvec2 flag_mask; /* for the flag's first word, and for the next */
  uint kind;
  uint n_first_grids; /* those of the first predicate, which come before those of the second */
  uint n_grids;
  uint grids[3 * PUSHED_GRIDS];
};

shared bool predicates[2];

void
write_arguments (uint i, uvec3 grid)
{
  bool runs = i < n_first_grids ? predicates[0] : predicates[1];

  arguments[3 * i] = runs ? grid.x : 0u;
  arguments[3 * i + 1] = grid.y;
  arguments[3 * i + 2] = grid.z;
}

void
test ()
{
  /* The kernel's time is the latency of memory, so all loads come first, and none depends on another. An absent
   * buffer has a word to read, too. */
  uint flag_first = flag_at == ABSENT ? 0u : flag_at;
  uvec2 flag_bits = uvec2 (flag[flag_first], flag[flag_first + uint (flag_mask.y != 0u)]) & flag_mask;
  uint enclosing_word = enclosing[enclosing_at == ABSENT ? 0u : enclosing_at];
  uvec2 loop = kind == LOOP ? uvec2 (state[state_at], state[state_at + 1]) : uvec2 (1u, 0u);

  bool is_true = flag_at == ABSENT || flag_bits != uvec2 (0u);
  bool is_reached = (enclosing_at == ABSENT || enclosing_word != 0u) && loop.x != 0u;
  bool passes = is_reached && is_true;
  bool fails = is_reached && !is_true;

  predicates[0] = passes;
  predicates[1] = fails;
  if (kind == READER)
    return;

  state[state_at] = uint (passes);
  state[state_at + 1] = kind == LOOP ? loop.y + uint (passes) : uint (fails);
  if (passes && index_at != ABSENT)
    index[index_at] = loop.y;
}

void
main ()
{
  /* An array of push constants may only have an index that all active invocations share. */
  if (gl_LocalInvocationID.x == 0u)
    {
      test ();
      for (uint i = 0; i < PUSHED_GRIDS; i++)
        if (i < n_grids)
          write_arguments (i, uvec3 (grids[3 * i], grids[3 * i + 1], grids[3 * i + 2]));
    }

  barrier ();

  /* The loop would do nothing. But under GSCHED_DEBUG=bounds lavapipe 26.2 crashes where all invocations leave it. */
  if (n_grids <= PUSHED_GRIDS)
    return;
  for (uint i = gl_LocalInvocationID.x; PUSHED_GRIDS + i < n_grids; i += gl_WorkGroupSize.x)
    write_arguments (PUSHED_GRIDS + i, uvec3 (more_grids[3 * i], more_grids[3 * i + 1], more_grids[3 * i + 2]));
}
