// Adds its place to each pixel's red and green. It is a filter by itself, and the kernel of ramp.json.
#version 450

layout (local_size_x = 8, local_size_y = 8) in;
layout (push_constant) uniform Parameters
{
  ivec2 origin;
  int blue;
};
layout (binding = 0, rgba8) uniform image2D photo;
layout (binding = 1) uniform Grade { float lift; };
layout (binding = 2, rgba8) uniform image2D result;

void
main ()
{
  ivec2 here = ivec2 (gl_GlobalInvocationID.xy);

  if (all (lessThan (here, imageSize (result))))
    imageStore (result, here, imageLoad (photo, here) + vec4 (origin + here + lift, blue, 0) / 255);
}
