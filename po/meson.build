# The functions and macros that translate a format, with its place among their arguments.
formats = {
  'gsched_fail': 3,
  'gsched_fail_in': 2,
  'gsched_fail_near_key': 4,
  'gsched_fail_null': 3,
  'gsched_ir_fail': 2,
  'gsched_onnx_fail': 3,
  'gsched_onnx_note_problem': 2,
  'gsched_op_fail': 2,
}
xgettext_args = ['--keyword=gsched_fail_errno:2']
foreach name, place : formats
  xgettext_args += ['--keyword=@0@:@1@'.format(name, place), '--flag=@0@:@1@:c-format'.format(name, place)]
endforeach

if find_program('msgfmt', required: false).found()
  import('i18n').gettext('gsched', preset: 'glib', args: xgettext_args)
endif
