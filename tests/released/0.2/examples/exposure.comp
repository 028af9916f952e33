#version 450

layout (local_size_x = 16, local_size_y = 8) in;
layout (binding = 0, rgba8) uniform image2D photo;
layout (binding = 1, rgba8) uniform image2D result;
layout (push_constant) uniform Parameters { float stops; };

void
main ()
{
  ivec2 here = ivec2 (gl_GlobalInvocationID.xy);

  if (all (lessThan (here, imageSize (result))))
    imageStore (result, here, imageLoad (photo, here) * vec4 (vec3 (exp2 (stops / 2.2)), 1));
}
