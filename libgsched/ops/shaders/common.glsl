/* What every stage's shader starts with. Formulas are written once for C and GLSL, so functions have C's names and
 * results.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_shader_8bit_storage : require

layout (local_size_x = WORKGROUP) in;

#define INFINITY uintBitsToFloat (0x7f800000u)
#define NOT_A_NUMBER uintBitsToFloat (0x7fc00000u)

/* A second axis holds the workgroups that the first cannot. */
#define GROUP int (gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x)
#define MEMBER int (gl_LocalInvocationID.x)

/* Of numbers that are not negative, which takes fewer instructions. A divisor may be 0 where the result is not used. */
int
quotient (int a, int b)
{
  return int (uint (a) / uint (max (b, 1)));
}

int
rest (int a, int b)
{
  return a - quotient (a, b) * b;
}

ivec3
unravel (int place, ivec3 lengths)
{
  int row = quotient (place, lengths.z);

  return ivec3 (quotient (row, lengths.y), rest (row, lengths.y), rest (place, lengths.z));
}

int
ravel (ivec3 place, ivec3 lengths)
{
  return (place.x * lengths.y + place.y) * lengths.z + place.z;
}

int
volume (ivec3 lengths)
{
  return lengths.x * lengths.y * lengths.z;
}

bool
is_within (ivec3 place, ivec3 lengths)
{
  return all (lessThan (uvec3 (place), uvec3 (lengths)));
}

float
larger (float a, float b)
{
  return a > b || isnan (a) ? a : b;
}

int
wrap_add (int a, int b)
{
  return a + b;
}

int
wrap_mul (int a, int b)
{
  return a * b;
}

int
to_int (float a)
{
  return isnan (a) ? 0 : a >= 2147483648.0 ? 0x7fffffff : int (max (a, -2147483648.0));
}

float
fabsf (float a)
{
  return abs (a);
}

float
expf (float a)
{
  return exp (a);
}

float
logf (float a)
{
  return a > 0 ? log (a) : a == 0 ? -INFINITY : NOT_A_NUMBER;
}

float
sqrtf (float a)
{
  return a >= 0 ? sqrt (a) : NOT_A_NUMBER;
}

/* Drivers make it of exp(), which overflows far from 0 and cancels near it. */
float
tanhf (float a)
{
  if (isnan (a) || abs (a) < 0.1)
    return a * (1 - a * a * (1.0 / 3 - a * a * (2.0 / 15)));
  return tanh (clamp (a, -10, 10));
}

float
powf (float a, float b)
{
  float sign_of_result = a < 0 && mod (b, 2) == 1 ? -1 : 1;

  if (b == 2)
    return a * a;
  if (b == 0 || a == 1 || (a == -1 && isinf (b)))
    return 1;
  if (isnan (a) || isnan (b))
    return NOT_A_NUMBER;
  if (isinf (b))
    return (abs (a) < 1) == (b < 0) ? INFINITY : 0;
  if (isinf (a))
    return sign_of_result * (b > 0 ? INFINITY : 0);
  if (a == 0)
    return b > 0 ? 0 : b < 0 ? INFINITY : b;
  return a < 0 && fract (b) != 0 ? NOT_A_NUMBER : sign_of_result * pow (abs (a), b);
}

/* Taylor's series near 0, and else Abramowitz and Stegun's 7.1.26, which is within 1.5e-7. */
float
erff (float a)
{
  float t = 1 / (1 + 0.3275911 * abs (a));

  if (isnan (a) || abs (a) < 0.2)
    return 1.1283791671 * a * (1 - a * a * (1.0 / 3 - a * a * (1.0 / 10 - a * a / 42)));
  return sign (a) *
         (1 - t * (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429)))) *
                  exp (-a * a));
}
