/* Runs each of the CPU's loops on seeded lanes, and prints a checksum of its results. Those are the same on every
 * processor that fuses, so the loops that other tests have checked here are the reference for a build for another.
 *
 * It needs only GLib's headers, and not its library.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/cpu/gsched-loops.h"

#include <math.h>
#include <stdio.h>

/* The exit status on a processor that cannot be compared. */
#define SKIPPED 77

#define N_LANES 1000
/* No multiple of a vector, so that the ends of rows are tried. */
#define N_COLUMNS 83
#define PITCH 96
#define N_ROWS 10

typedef union
{
  guint8 truths[N_LANES];
  guint32 words[N_LANES];
  guint64 wides[N_LANES];
  float floats[N_LANES];
  double doubles[N_LANES];
} Lanes;

static const GschedCpuLoops *loops;
static Lanes a, b, c, results;

static guint64
draw (void)
{
  static guint64 state;

  state = gsched_hash_mix (state, 1);
  return state;
}

/* Small integers give the same sums whether or not multiply and add are fused. */
static void
invent (Lanes *lanes, GschedScalar type, gboolean are_small)
{
  static const double special[] = { 0, -0.0, 1, -1, 0.5, 2.5, 1e-40, 65520, 3e9, -3e9, 1e19, INFINITY, -INFINITY, NAN };

  for (guint i = 0; i < N_LANES; i++)
    {
      gint64 integer = (gint64) (draw () % 9) - 4;
      double number = (double) integer;

      if (!are_small && draw () % 4 > 0)
        {
          /* One draw in each statement, since compilers order the parts of an expression differently. */
          integer = (gint64) draw ();
          number = ldexp ((double) (gint32) integer, (int) (draw () % 16) - 40);
          integer >>= draw () % 64;
          if (draw () % 3 == 0)
            number = special[draw () % G_N_ELEMENTS (special)];
        }

      if (type == GSCHED_SCALAR_F32)
        lanes->floats[i] = (float) number;
      else if (type == GSCHED_SCALAR_F64)
        lanes->doubles[i] = number;
      else if (type == GSCHED_SCALAR_BOOL)
        lanes->truths[i] = integer & 1;
      else if (gsched_lane_size (type) == sizeof (guint32))
        lanes->words[i] = (guint32) integer;
      else
        lanes->wides[i] = integer;
    }
}

/* Processors make NaNs of different signs, and the C library's doubles may differ in their last bit. */
static void
print_results (const char *name, GschedScalar type, guint variant)
{
  guint64 checksum = 0;

  for (guint i = 0; i < N_LANES; i++)
    {
      if (type == GSCHED_SCALAR_F32 && isnan (results.floats[i]))
        results.floats[i] = NAN;
      if (type == GSCHED_SCALAR_F64)
        results.doubles[i] = isnan (results.doubles[i]) ? NAN : (float) results.doubles[i];
    }
  for (guint i = 0; i < N_LANES; i++)
    checksum = gsched_hash_mix (checksum, results.wides[i]);
  printf ("%s, type %u, variant %u: %016" G_GINT64_MODIFIER "x\n", name, type, variant, checksum);
  results = (Lanes){ .wides = { 0 } };
}

static void
run_opcodes (GschedScalar type, GschedKinds kind)
{
#define DESCRIBE(constant, name, n_operands, kinds, flags) { name, n_operands, GSCHED_KINDS_##kinds, flags },
  static const GschedOpcodeInfo infos[] = { GSCHED_FOR_EACH_OPCODE (DESCRIBE) };

  for (GschedOpcode opcode = 0; opcode < GSCHED_OPCODE_CAST; opcode++)
    {
      /* The last bit of the C library's atan2f() depends on the processor. */
      if ((infos[opcode].kinds & kind) == 0 || opcode == GSCHED_OPCODE_ATAN2)
        continue;
      invent (&a, opcode == GSCHED_OPCODE_WHERE ? GSCHED_SCALAR_BOOL : type, FALSE);
      invent (&b, type, FALSE);
      invent (&c, type, FALSE);
      loops->find_opcode (opcode, type) (&results, &a, &b, &c, N_LANES - 1);
      print_results (infos[opcode].name, infos[opcode].flags & GSCHED_OPCODE_COMPARES ? GSCHED_SCALAR_BOOL : type,
                     type);
    }

  invent (&a, type, FALSE);
  for (GschedScalar to = 0; to <= GSCHED_SCALAR_F64; to++)
    {
      loops->find_cast (type, to) (&results, &a, NULL, NULL, N_LANES - 1);
      print_results ("cast", to, type);
    }
}

static void
run_folds (GschedScalar type)
{
  static const GschedOpcode opcodes[] = { GSCHED_OPCODE_ADD, GSCHED_OPCODE_MUL, GSCHED_OPCODE_MIN, GSCHED_OPCODE_MAX };

  for (guint i = 0; i < G_N_ELEMENTS (opcodes); i++)
    {
      guint64 carry = 0;

      invent (&a, type, TRUE);
      loops->find_fold (opcodes[i], type) (&results, &a, N_ROWS, N_COLUMNS);
      print_results ("fold", type, opcodes[i]);
      loops->find_scan (opcodes[i], type) (&results, &a, N_COLUMNS, &carry, TRUE);
      print_results ("scan", type, opcodes[i]);
    }
}

static void
run_format (const GschedDtype *dtype, GschedScalar type)
{
  const GschedFormatLoops *format = loops->find_format (dtype);
  static const GschedLaneRect rectangles[] = {
    { N_ROWS, N_COLUMNS, PITCH, PITCH, 1 },
    { 5, N_COLUMNS, PITCH, 2 * (gint64) PITCH, 2 },
    { N_ROWS, N_COLUMNS, PITCH, 1, N_ROWS },
  };

  for (guint i = 0; i < G_N_ELEMENTS (rectangles); i++)
    {
      invent (&a, type, FALSE);
      format->store (&b, &a, &rectangles[i]);
      format->load (&results, &b, &rectangles[i]);
      print_results (dtype->name, type, i);
    }
}

/* The padding of the sums holds anything. */
static void
print_sums (const char *name, GschedScalar type, const GschedBlockProduct *product)
{
  GschedLaneRect sums = { product->n_rows, product->n_columns, PITCH, PITCH, 1 };

  loops->copy (&results, product->sums, type, &sums);
  print_results (name, type, product->n_rows * 100 + product->n_columns);
}

static void
run_with_chain (const char *name, GschedMultiplyFunc multiply, GschedBlockProduct product)
{
  GschedChain chain = { 2, { { GSCHED_LINK_ADD, FALSE, b.floats }, { GSCHED_LINK_RECTIFY } }, results.floats, PITCH };

  product.chain = &chain;
  product.accumulates = FALSE;
  multiply (&product);
  print_results (name, GSCHED_SCALAR_F32, product.n_rows * 100 + product.n_columns);
  invent (&c, GSCHED_SCALAR_F32, TRUE);
}

static void
run_products (GschedScalar type, gint64 n_rows, gint64 n_columns)
{
  const GschedProductLoops *products = loops->find_product (type);
  gconstpointer starts[2 * N_ROWS];
  GschedBlockProduct product = {
    .a = { &a, 11 },
    .b = { &b, PITCH },
    .sums = &c,
    .pitch = PITCH,
    .n_rows = n_rows,
    .n_columns = n_columns,
    .depth = 10,
    .accumulates = TRUE,
  };

  invent (&a, type, TRUE);
  invent (&b, type, TRUE);
  invent (&c, type, TRUE);
  products->multiply_rows (&product);
  products->multiply_packed (&product);
  print_sums ("rows and packed", type, &product);

  for (guint i = 0; i < G_N_ELEMENTS (starts); i++)
    starts[i] = a.truths + draw () % (N_LANES - PITCH) * gsched_lane_size (type);
  product.starts = starts;
  product.n_taps = 2;
  products->multiply_packed (&product);
  print_sums ("taps", type, &product);
  if (type == GSCHED_SCALAR_F32)
    {
      loops->weigh_channels (&product);
      print_sums ("channels", type, &product);
      run_with_chain ("chained tiles", products->multiply_packed, product);
      run_with_chain ("chained channels", loops->weigh_channels, product);
    }

  product.b.pitch = 11;
  products->multiply_dots (&product);
  print_sums ("dots", type, &product);
  products->weigh_taps (&(GschedTaps){ starts, 0, &b, 2, &c, 1, n_columns });
  product.n_rows = 1;
  print_sums ("planes", type, &product);
}

static void
run_chains (void)
{
  for (GschedLinkKind kind = 0; kind <= GSCHED_LINK_CALL; kind++)
    {
      GschedChainLink link = { kind, kind != GSCHED_LINK_ADD, b.floats, PITCH, loops->sigmoid };
      GschedChain chain = { 3, { { GSCHED_LINK_KEEP }, link, { GSCHED_LINK_GATE } }, results.floats, PITCH };

      invent (&a, GSCHED_SCALAR_F32, FALSE);
      invent (&b, GSCHED_SCALAR_F32, TRUE);
      loops->run_chain (&chain, (GschedMatrix){ &a, PITCH }, (GschedChainPart){ 0, 0, N_ROWS, N_COLUMNS });
      print_results ("chain", GSCHED_SCALAR_F32, kind);
    }
}

int
main (void)
{
  static const struct
  {
    GschedDtype dtype;
    GschedScalar type;
  } formats[] = {
    { { "bool", NULL, GSCHED_NUMBER_BOOL, 8 }, GSCHED_SCALAR_BOOL },
    { { "i8", NULL, GSCHED_NUMBER_SIGNED, 8 }, GSCHED_SCALAR_I32 },
    { { "u16", NULL, GSCHED_NUMBER_UNSIGNED, 16 }, GSCHED_SCALAR_U32 },
    { { "i64", NULL, GSCHED_NUMBER_SIGNED, 64 }, GSCHED_SCALAR_I64 },
    { { "u64", NULL, GSCHED_NUMBER_UNSIGNED, 64 }, GSCHED_SCALAR_U64 },
    { { "f16", NULL, GSCHED_NUMBER_FLOAT, 16 }, GSCHED_SCALAR_F32 },
    { { "bf16", NULL, GSCHED_NUMBER_FLOAT, 16 }, GSCHED_SCALAR_F32 },
    { { "f32", NULL, GSCHED_NUMBER_FLOAT, 32 }, GSCHED_SCALAR_F32 },
    { { "f64", NULL, GSCHED_NUMBER_FLOAT, 64 }, GSCHED_SCALAR_F64 },
  };

  loops = gsched_cpu_loops_get (0);
  if (!loops->fuses)
    return SKIPPED;
  for (guint i = 0; i < G_N_ELEMENTS (formats); i++)
    {
      GschedScalar type = formats[i].type;

      run_format (&formats[i].dtype, type);
      run_opcodes (type, 1 << formats[i].dtype.kind);
      if (type == GSCHED_SCALAR_BOOL)
        continue;
      run_folds (type);
      /* Together these have each shape of tile. */
      for (gint64 n_columns = N_COLUMNS; n_columns > N_COLUMNS - 16; n_columns -= 4)
        for (gint64 n_rows = 7; n_rows <= N_ROWS; n_rows++)
          run_products (type, n_rows, n_columns);
    }
  run_chains ();
  return 0;
}
