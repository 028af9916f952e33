public_headers = files(
  'gsched-buffer.h',
  'gsched-context.h',
  'gsched-device.h',
  'gsched-enums.h',
  'gsched-event.h',
  'gsched-graph.h',
  'gsched-invocation.h',
  'gsched-kernel.h',
  'gsched-launch.h',
  'gsched-machine.h',
  'gsched-mapping.h',
  'gsched-memory-pool.h',
  'gsched-operation.h',
  'gsched-plan-options.h',
  'gsched-plan.h',
  'gsched-run-options.h',
  'gsched-run.h',
  'gsched-scheduler.h',
  'gsched-statistics.h',
  'gsched-tensor.h',
  'gsched-types.h',
  'gsched-work-options.h',
  'gsched.h',
)

public_sources = files(
  'gsched-await.c',
  'gsched-buffer-access.c',
  'gsched-buffer.c',
  'gsched-callback.c',
  'gsched-context-compile.c',
  'gsched-context.c',
  'gsched-device.c',
  'gsched-event.c',
  'gsched-graph-files.c',
  'gsched-graph-nesting.c',
  'gsched-graph-operations.c',
  'gsched-graph-tensors.c',
  'gsched-graph.c',
  'gsched-invocation.c',
  'gsched-kernel-signature.c',
  'gsched-kernel.c',
  'gsched-launch.c',
  'gsched-machine.c',
  'gsched-mapping.c',
  'gsched-memory-pool.c',
  'gsched-operation.c',
  'gsched-plan-options.c',
  'gsched-plan-submit.c',
  'gsched-plan.c',
  'gsched-run-options.c',
  'gsched-run.c',
  'gsched-scheduler-calls.c',
  'gsched-scheduler-transfers.c',
  'gsched-scheduler.c',
  'gsched-statistics.c',
  'gsched-tensor.c',
  'gsched-variant.c',
  'gsched-work-options.c',
)

internal_sources = files(
  'base/gsched-base.c',
  'base/gsched-cache.c',
  'base/gsched-dtype.c',
  'base/gsched-exit.c',
  'base/gsched-expression.c',
  'base/gsched-hazards.c',
  'base/gsched-value.c',
  'compile/gsched-compilation.c',
  'compile/gsched-lower.c',
  'compile/gsched-pricing.c',
  'compile/gsched-resolve.c',
  'compile/gsched-tuning.c',
  'device/cpu/gsched-cpu-execute.c',
  'device/cpu/gsched-cpu.c',
  'device/cpu/gsched-workers.c',
  'device/gsched-allocator.c',
  'device/vulkan/gsched-vk-adapter.c',
  'device/vulkan/gsched-vk-descriptors.c',
  'device/vulkan/gsched-vk-device.c',
  'device/vulkan/gsched-vk-features.c',
  'device/vulkan/gsched-vk-instance.c',
  'device/vulkan/gsched-vk-memory.c',
  'device/vulkan/gsched-vk-pipeline.c',
  'device/vulkan/gsched-vk-queue.c',
  'device/vulkan/gsched-vk-record.c',
  'eager/gsched-counting.c',
  'eager/gsched-dispatch.c',
  'eager/gsched-forecast.c',
  'eager/gsched-form.c',
  'eager/gsched-ledger.c',
  'io/gsched-files.c',
  'io/gsched-graph-reader.c',
  'io/gsched-graph-writer.c',
  'io/gsched-json-reader.c',
  'io/gsched-json-writer.c',
  'io/gsched-machine-file.c',
  'io/gsched-npy.c',
  'io/gsched-plan-report.c',
  'plan/gsched-atoms.c',
  'plan/gsched-chunks.c',
  'plan/gsched-dependencies.c',
  'plan/gsched-homes.c',
  'plan/gsched-layers.c',
  'plan/gsched-list-scheduling.c',
  'plan/gsched-memory.c',
  'plan/gsched-model.c',
  'plan/gsched-order.c',
  'plan/gsched-packing.c',
  'plan/gsched-placement-search.c',
  'plan/gsched-placement.c',
  'plan/gsched-plan-cache.c',
  'plan/gsched-reuse.c',
  'plan/gsched-schedule.c',
  'plan/gsched-skyline.c',
  'plan/gsched-timing.c',
  'plan/gsched-transfers.c',
  'plan/gsched-verify-order.c',
  'plan/gsched-verify.c',
  'run/gsched-access.c',
  'run/gsched-batch.c',
  'run/gsched-calibration.c',
  'run/gsched-engine.c',
  'run/gsched-errand.c',
  'run/gsched-executable.c',
  'run/gsched-execution.c',
  'run/gsched-feeder.c',
  'run/gsched-job.c',
  'run/gsched-main-queue.c',
  'run/gsched-marks.c',
  'run/gsched-program.c',
  'run/gsched-promotion.c',
  'run/gsched-replica.c',
  'run/gsched-segment.c',
  'run/gsched-slicing.c',
  'run/gsched-stand-in.c',
  'run/gsched-storage.c',
  'run/gsched-stream.c',
  'run/gsched-transfer.c',
  'run/gsched-units.c',
  'run/gsched-wait.c',
  'shader/gsched-glsl.c',
  'shader/gsched-shader.c',
  'shader/gsched-spirv-access.c',
  'shader/gsched-spirv-features.c',
  'shader/gsched-spirv-footprint.c',
  'shader/gsched-spirv-reflect.c',
)

header_subdir = 'gsched-' + api_version
version_parts = meson.project_version().split('.')

version_header = configure_file(
  input: 'gsched-version.h.in',
  output: 'gsched-version.h',
  configuration: {
    'MAJOR': version_parts[0],
    'MINOR': version_parts[1],
    'MICRO': version_parts[2],
    'VERSION': meson.project_version(),
  },
  install_dir: get_option('includedir') / header_subdir,
)

enum_types = gnome.mkenums_simple(
  'gsched-enum-types',
  sources: 'gsched-enums.h',
  decorator: 'GSCHED_AVAILABLE_IN_ALL',
  header_prefix: '#include "gsched-version.h"',
  install_header: true,
  install_dir: get_option('includedir') / header_subdir,
)

generated_sources = [enum_types]
subdir('device/vulkan')

# Debian 12's libshaderc.so has undefined symbols. Its static library links, with the libraries that it was built from.
cpp = meson.get_compiler('cpp')
shaderc_dep = dependency('shaderc')
shaderc_version = shaderc_dep.version()
shaderc_probe = '#include <shaderc/shaderc.h>\nint main () { return !shaderc_compiler_initialize (); }'
if not cpp.links(shaderc_probe, dependencies: shaderc_dep, name: 'the shared shaderc')
  shaderc_dep = [cpp.find_library('shaderc_combined', static: true), dependency('glslang'), dependency('spirv')]
endif

private_deps = [
  gio_dep,
  json_dep,
  math_dep,
  shaderc_dep,
  dependency('SPIRV-Tools'),
  dependency('spirv-cross-c-shared'),
  dependency('dl'),
  dependency('threads'),
  # The loader is opened at run time, so that the library works without it.
  dependency('vulkan', version: '>= 1.3.239').partial_dependency(compile_args: true),
]

private_includes = include_directories('.', 'device/vulkan')

libgsched = shared_library(
  'gsched-' + api_version,
  public_sources,
  internal_sources,
  generated_sources,
  c_args: ['-DGSCHED_COMPILATION', '-DG_LOG_DOMAIN="Gsched"', '-DGSCHED_SHADERC_VERSION="@0@"'.format(shaderc_version)],
  include_directories: private_includes,
  dependencies: private_deps,
  gnu_symbol_visibility: 'hidden',
  link_language: 'cpp',
  link_args: ['-Wl,--exclude-libs,ALL', '-Wl,-z,nodelete'],
  version: '0.' + version_parts[1] + '.' + version_parts[2],
  install: true,
)

install_headers(public_headers, subdir: header_subdir)

gsched_dep = declare_dependency(
  link_with: libgsched,
  sources: enum_types[1],
  include_directories: include_directories('.'),
  dependencies: gio_dep,
)
meson.override_dependency('gsched-' + api_version, gsched_dep)

import('pkgconfig').generate(
  name: 'gsched',
  filebase: 'gsched-' + api_version,
  description: 'Runs graphs of compute work on Vulkan GPUs and CPU cores',
  libraries: ['-L${libdir}', '-lgsched-' + api_version],
  requires: gio_dep,
  subdirs: header_subdir,
)
