/* The validators of the two IRs accept what the builders make, and find each fault that is planted in it.
 *
 * SPDX-License-Identifier: LGPL-2.1-or-later
 */

#include "codegen/gsched-fused.h"
#include "ir/gsched-ir-statements.h"
#include "ir/gsched-ir-values.h"
#include "support/harness.h"

/* Changes @place to @wrong for as long as it takes @validate to fail with @text. */
#define PLANT(validate, place, wrong, text)                                                                            \
  G_STMT_START                                                                                                         \
  {                                                                                                                    \
    __typeof__ (place) right = (place);                                                                                \
                                                                                                                       \
    (place) = (wrong);                                                                                                 \
    FAILS (validate, VALIDATION, text);                                                                                \
    (place) = right;                                                                                                   \
    OK (validate);                                                                                                     \
  }                                                                                                                    \
  G_STMT_END

static GschedIr *
new_ir (void)
{
  GschedAlgebra *algebra = keep_full (gsched_algebra_new (), (GDestroyNotify) gsched_algebra_free);

  return keep_full (gsched_ir_new (algebra), (GDestroyNotify) gsched_ir_free);
}

static GschedIrValue *
add_matrix (GschedIr *ir, gint64 n_rows, gint64 n_columns)
{
  GschedShape shape = { .rank = 2, .dims = { gsched_dim (n_rows), gsched_dim (n_columns) } };

  return gsched_ir_read (ir, gsched_ir_add_buffer (ir, GSCHED_F32, gsched_dim (n_rows * n_columns)), 0, &shape);
}

static void
store (GschedIrValue *value)
{
  gsched_ir_store (gsched_ir_add_buffer (value->ir, value->dtype, gsched_ir_count_elements (value)), 0, value);
}

#define PLANT_IN_IR(place, wrong, text) PLANT (gsched_ir_validate (ir, ERROR), place, wrong, text)

TEST (faults_in_values_are_found, ONCE)
{
  GschedIr *ir = new_ir ();
  GschedIrValue *a = add_matrix (ir, 2, 3);
  GschedIrValue *b = add_matrix (ir, 3, 4);
  GschedIrValue *iota = gsched_ir_iota (ir, GSCHED_I32, gsched_dim (2));
  GschedIrValue *sum = gsched_ir_map (GSCHED_OPCODE_ADD, a, a, NULL);
  GschedIrValue *flat = gsched_ir_merge_axes (a, 0, 2);
  GschedIrValue *padded = gsched_ir_pad (a, 1, gsched_dim (1), gsched_dim (0), gsched_number_from_int (0));
  GschedIrValue *joined = gsched_ir_concat ((GschedIrValue *[]){ a, padded }, 2, 1);
  GschedIrValue *gathered = gsched_ir_gather (flat, &iota);
  GschedIrValue *scattered = gsched_ir_scatter (GSCHED_OPCODE_ADD, flat, &iota, gathered);
  GschedIrValue *reduced = gsched_ir_reduce (GSCHED_OPCODE_MAX, a, 1 << 1, FALSE);
  GschedIrValue *product = gsched_ir_product (a, b, 0, 1);
  GschedIrValue *order = gsched_ir_sort (flat, 0, FALSE);

  PLANT_IN_IR (a->read.first, 1, "%0: It does not fit its buffer");
  PLANT_IN_IR (iota->dtype, GSCHED_F32, "neither i32 nor i64");
  PLANT_IN_IR (sum->operands[1], b, "another shape");
  PLANT_IN_IR (sum->operands[1], padded, "comes after it");
  PLANT_IN_IR (sum->opcode, GSCHED_OPCODE_XOR, "An operand has the wrong dtype");
  PLANT_IN_IR (sum->opcode, GSCHED_OPCODE_LESS, "It has the wrong dtype");
  PLANT_IN_IR (sum->opcode, GSCHED_OPCODE_EXP, "that many operands");
  PLANT_IN_IR (flat->operands[0], b, "another number of elements");
  PLANT_IN_IR (padded->view.padded_axes, 0, "reaches outside");
  PLANT_IN_IR (joined->operands[1], a, "do not add up");
  PLANT_IN_IR (joined->axis, 0, "differs along another axis");
  PLANT_IN_IR (gathered->operands[0], a, "one index for each axis");
  PLANT_IN_IR (scattered->operands[2], gathered, "An index has the wrong dtype");
  PLANT_IN_IR (reduced->opcode, GSCHED_OPCODE_SUB, "does not combine");
  PLANT_IN_IR (reduced->operands[0], b, "not the first of its operand's");
  PLANT_IN_IR (product->operands[1], a, "batch or inner axes");
  PLANT_IN_IR (order->dtype, GSCHED_I64, "not i32");
}

TEST (faults_in_statements_are_found, ONCE)
{
  g_autoptr (GBytes) bytes = g_bytes_new_static ("", 0);
  GschedIr *ir = new_ir ();
  GschedIrVariable state = gsched_ir_add_variable (add_matrix (ir, 2, 3));
  GschedIrValue *inside, *after;

  gsched_ir_begin_loop (ir, gsched_dim (3), NULL);
  inside = gsched_ir_map (GSCHED_OPCODE_NEG, gsched_ir_get (&state), NULL, NULL);
  gsched_ir_assign (&state, inside);
  gsched_ir_end_block (ir);
  after = gsched_ir_map (GSCHED_OPCODE_ABS, gsched_ir_get (&state), NULL, NULL);
  store (after);

  PLANT_IN_IR (after->operands[0], inside, "a block that has ended");
  PLANT_IN_IR (inside->block, GSCHED_NONE, "not in the block");
  PLANT_IN_IR (ir->statements.data[0].value, after, "statement 0: Its value comes after it");
  PLANT_IN_IR (ir->statements.data[2].first, 1, "does not fit its buffer");
  PLANT_IN_IR (ir->statements.data[1].n_uses, 0, "no counter");
  PLANT_IN_IR (ir->statements.data[2].block, GSCHED_NONE, "not in the block");
  PLANT_IN_IR (ir->statements.len, 3, "has no end");
  PLANT_IN_IR (state.buffer->constant, bytes, "writes a constant");
}

static GschedInstruction *
find_instruction (GschedFormula *formula, GschedInstructionKind kind)
{
  GSCHED_EACH (instruction, &formula->instructions)
    if (instruction->kind == kind)
      return instruction;
  g_assert_not_reached ();
}

#define PLANT_IN_KERNEL(place, wrong, text) PLANT (gsched_kernel_ir_validate (kernel, ERROR), place, wrong, text)

TEST (faults_in_a_kernel_are_found, ONCE)
{
  GschedIr *ir = new_ir ();
  GschedTarget target = { .n_workers = 1, .max_arguments = GSCHED_MAX_KERNEL_ARGUMENTS, .fuses = TRUE };
  GschedIrValue *a = add_matrix (ir, 2, 3);
  g_auto (GschedFusedSteps) steps = { 0 };
  GschedInstruction *load, *negation;
  GschedAffine *address;
  GschedKernelIr *kernel;

  store (gsched_ir_map (GSCHED_OPCODE_NEG, gsched_ir_product (a, add_matrix (ir, 3, 4), 0, 1), NULL, NULL));
  gsched_fuse (ir, &target, &steps);
  g_assert_cmpuint (steps.len, ==, 1);
  kernel = steps.data->kernel.ir;
  load = find_instruction (&kernel->operands[0], GSCHED_INSTRUCTION_LOAD);
  negation = find_instruction (&kernel->result, GSCHED_INSTRUCTION_COMPUTE);
  address = &kernel->affines.data[find_instruction (&kernel->operands[0], GSCHED_INSTRUCTION_AFFINE)->affine];

  PLANT_IN_KERNEL (kernel->template, GSCHED_TEMPLATE_REDUCE, "operands of its template");
  PLANT_IN_KERNEL (kernel->lengths[0], 1, "shorter than 2");
  PLANT_IN_KERNEL (kernel->n_axes, 2, "do not cover its axes");
  PLANT_IN_KERNEL (kernel->max_index, 5, "longer than its largest index");
  PLANT_IN_KERNEL (kernel->combined, GSCHED_SCALAR_F64, "type that is combined");
  PLANT_IN_KERNEL (address->offset, 1, "first operand: It reads outside");
  PLANT_IN_KERNEL (address->strides[kernel->first_axes[GSCHED_AXIS_COLUMN]], 1, "an axis that its formula lacks");
  PLANT_IN_KERNEL (gsched_vector_last (&kernel->arguments)->count, 7, "writes outside");
  PLANT_IN_KERNEL (load->argument, 2, "no argument before the last");
  PLANT_IN_KERNEL (load->type, GSCHED_SCALAR_I32, "wrong type");
  PLANT_IN_KERNEL (negation->opcode, GSCHED_OPCODE_NOT, "wrong type");
  PLANT_IN_KERNEL (negation->operands[0], kernel->result.value, "earlier instructions");
  PLANT_IN_KERNEL (kernel->result.value, negation->operands[0], "nothing needs");
  PLANT_IN_KERNEL (kernel->result.mask, 0, "no bool of a scatter");
}
