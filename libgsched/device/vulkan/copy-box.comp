#version 450
/* Copies a box (base/gsched-box.h), one element in each invocation. The build defines ELEMENT as uint or uvec4, or else
 * BYTES. For a device that cannot store bytes, ATOMIC_BYTES makes each element one byte of a uint.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#ifdef BYTES
#extension GL_EXT_shader_8bit_storage : require
#define ELEMENT uint8_t
#define COPY(element) uint8_t (uint (element))
#else
#define COPY(element) element
#endif

/* As in gsched-vk-box.h, which also has the layout of the parameters. */
#define MAX_AXES 8

layout (local_size_x = 128) in;
layout (binding = 0) readonly buffer From { ELEMENT from[]; };
layout (binding = 1) buffer To { ELEMENT to[]; };

/* All are counted in elements. */
layout (push_constant) uniform Box
{
  uint n_elements;
  uint row_length;
  uint from_offset;
  uint to_offset;
  uint n_axes;
  uint counts[MAX_AXES];
  uint from_strides[MAX_AXES];
  uint to_strides[MAX_AXES];
};

void
main ()
{
  uint index = gl_GlobalInvocationID.x;
  uint row = index / row_length;
  uint source = from_offset + index % row_length;
  uint target = to_offset + index % row_length;

  if (index >= n_elements)
    return;

  for (uint axis = 0; axis < MAX_AXES; axis++)
    if (axis < n_axes)
      {
        source += row % counts[axis] * from_strides[axis];
        target += row % counts[axis] * to_strides[axis];
        row /= counts[axis];
      }
#ifdef ATOMIC_BYTES
  /* Other invocations and commands may be writing the rest of the word. */
  uint byte = from[source / 4u] >> source % 4u * 8u & 0xffu;

  atomicAnd (to[target / 4u], ~(0xffu << target % 4u * 8u));
  atomicOr (to[target / 4u], byte << target % 4u * 8u);
#else
  to[target] = COPY (from[source]);
#endif
}
