# shellcheck shell=bash
# The Debian packages that the scripts beside this one need, and how they are installed.

build_packages=(
  g++ gcc gettext glslang-dev glslang-tools gobject-introspection libgdk-pixbuf-2.0-dev libgirepository1.0-dev libglib2.0-dev
  libdrm-dev libjson-glib-dev libshaderc-dev libspirv-cross-c-shared-dev libvulkan-dev mesa-vulkan-drivers meson ninja-build pkgconf
  libpng-dev libprotobuf-c-dev protobuf-c-compiler protobuf-compiler spirv-tools valac
)

# shellcheck disable=SC2034
check_packages=(
  "${build_packages[@]}"
  clang-format clang-tidy flake8 git mypy python3-gi python3-numpy python3-pil python3-tap shellcheck
  cpio fonts-dejavu-core gi-docgen gir1.2-gst-plugins-base-1.0 gjs gstreamer1.0-plugins-base libgtk-4-dev qemu-system-x86
  adwaita-icon-theme desktop-file-utils libadwaita-1-dev librsvg2-common
  gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
  graphviz libomp-dev libonnx-testdata libtbb-dev locales man-db
  gstreamer1.0-tools libgstreamer-plugins-base1.0-dev
  python3-cairo python3-dask python3-distributed python3-mesonpy python3-pip python3-venv
  python3-jsonschema python3-onnx vulkan-validationlayers xdotool xvfb xz-utils
)

install_missing() {
  local missing=() as_root=() package

  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian. Make sure that you have the equivalents of: $*"
    return
  fi
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) =~ (^|$'\n')installed ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0

  ((EUID == 0)) || as_root=(sudo)
  echo "Installing with ${as_root[*]:+sudo }apt-get: ${missing[*]}"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
}

# Makes a Meson build folder with these options, unless it is there.
configure() {
  [[ -f $1/build.ninja ]] || meson setup "$@"
}
