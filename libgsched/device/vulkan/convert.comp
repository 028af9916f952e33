#version 450
/* Converts between a tensor of three or four channels and an image of four, whose texels it sees as integers.
 *
 * The build defines DIMENSIONS as 1, 2 or 3, BITS as 8, 16 or 32, and STORES as 1 to write the image, a texel in each
 * invocation, or 0 to write the tensor: a texel in each if it has four channels, and otherwise a word.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#if BITS == 8
#define FORMAT rgba8ui
#elif BITS == 16
#define FORMAT rgba16ui
#else
#define FORMAT rgba32ui
#endif

#if DIMENSIONS == 1
#define IMAGE uimage1DArray
#define AXES xz
#elif DIMENSIONS == 2
#define IMAGE uimage2DArray
#define AXES xyz
#else
#define IMAGE uimage3D
#define AXES xyz
#endif

layout (local_size_x = 128) in;
layout (push_constant) uniform Params
{
  uvec3 origin; /* the column, the row, and the plane or layer of the first texel */
  uint n_texels;
  uint width;
  uint height;
  uint first_word;
  uint channels; /* of the tensor */
  uint alpha;
  uint is_alpha_only; /* the image keeps its colours */
};

const uint CHANNELS_IN_A_WORD = 32 / BITS;

ivec3
locate (uint texel)
{
  uint x = origin.x + texel;
  uint y = origin.y + x / width;

  return ivec3 (x % width, y % height, origin.z + y / height);
}

#if STORES

layout (binding = 0, FORMAT) uniform IMAGE image;
layout (binding = 1) readonly buffer Tensor { uint words[]; };

uint
read_channel (uint index)
{
  uint word = words[first_word + index / CHANNELS_IN_A_WORD];

  return (word >> (index % CHANNELS_IN_A_WORD * BITS)) & (0xffffffffu >> (32 - BITS));
}

void
main ()
{
  uint texel = gl_GlobalInvocationID.x;
  uint first = channels * texel;
  uvec4 colour = uvec4 (alpha);

  if (texel >= n_texels)
    return;
  if (is_alpha_only != 0)
    colour.rgb = imageLoad (image, locate (texel).AXES).rgb;
  else
    colour.rgb = uvec3 (read_channel (first), read_channel (first + 1), read_channel (first + 2));
  if (channels == 4)
    colour.a = read_channel (first + 3);
  imageStore (image, locate (texel).AXES, colour);
}

#else

layout (binding = 0, FORMAT) readonly uniform IMAGE image;
layout (binding = 1) writeonly buffer Tensor { uint words[]; };

void
write_rgba_texel (uint texel)
{
  const uint WORDS_IN_A_TEXEL = 4 / CHANNELS_IN_A_WORD;
  uvec4 colour = imageLoad (image, locate (texel).AXES);

  for (uint w = 0; w < WORDS_IN_A_TEXEL; w++)
    {
      uint word = 0;

      for (uint i = 0; i < CHANNELS_IN_A_WORD; i++)
        word |= colour[w * CHANNELS_IN_A_WORD + i] << (i * BITS);
      words[first_word + texel * WORDS_IN_A_TEXEL + w] = word;
    }
}

void
write_rgb_word ()
{
  uint first = gl_GlobalInvocationID.x * CHANNELS_IN_A_WORD;
  uint word = 0;

  if (first >= 3 * n_texels)
    return;
  for (uint i = 0; i < CHANNELS_IN_A_WORD; i++)
    {
      uint index = min (first + i, 3 * n_texels - 1);

      word |= imageLoad (image, locate (index / 3).AXES)[index % 3] << (i * BITS);
    }
  words[first_word + gl_GlobalInvocationID.x] = word;
}

void
main ()
{
  if (channels == 3)
    write_rgb_word ();
  else if (gl_GlobalInvocationID.x < n_texels)
    write_rgba_texel (gl_GlobalInvocationID.x);
}

#endif
