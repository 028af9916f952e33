internal_sources += files(
  'gsched-ir-combining.c',
  'gsched-ir-maps.c',
  'gsched-ir-print.c',
  'gsched-ir-queries.c',
  'gsched-ir-statements.c',
  'gsched-ir-validate.c',
  'gsched-ir-views.c',
  'gsched-ir.c',
  'gsched-opcode.c',
)
