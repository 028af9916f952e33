/* Erf for a result that is rounded to f16. It is Abramowitz and Stegun's formula 7.1.26, and is off by less than 10⁻⁶.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

float
rough_erf (float a)
{
  float t = 1 / fma (abs (a), 0.3275911, 1);
  float sum = fma (fma (fma (fma (1.061405429, t, -1.453152027), t, 1.421413741), t, -0.284496736), t, 0.254829592);

  return sign (a) * fma (-sum * t, exp (-a * a), 1);
}
