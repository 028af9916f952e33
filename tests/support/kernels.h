/* Small kernels on u32 arrays, each as a shader and as a C function.
 *
 *   affine x y   y = a * x + b
 *   bump x       x += 1
 *   sum x y z    z = x + y
 *   split x a b  a = x + 1, b = 2 * x
 *   count x h    h[x % length of h] += 1
 *   slow x y     y = x, after @a microseconds on the CPU or @a rounds of a hash on a GPU
 *
 * image-affine and image-bump are affine and bump on 2-D images (image-kernels.h). All have the parameters a and b.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#pragma once

#include <gsched.h>

#define GLSL_HEAD "#version 450\nlayout (local_size_x = 64) in;\n"

/* It lasts as long as the process. */
GschedKernel *test_kernel (const char *name);
GBytes *test_kernel_spirv (const char *name);
