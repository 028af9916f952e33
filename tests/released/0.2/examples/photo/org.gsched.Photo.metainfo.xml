<?xml version="1.0" encoding="UTF-8"?>
<component type="desktop-application">
  <id>org.gsched.Photo</id>
  <name>Photo Filters</name>
  <summary>Run shaders and models on your photos</summary>
  <metadata_license>CC0-1.0</metadata_license>
  <project_license>LGPL-2.1-or-later</project_license>
  <developer_name>The gsched project</developer_name>
  <description>
    <p>
      Adjust a photo with sliders and see the result at once, computed by your graphics card. Compare it with the
      original, and export it at full size.
    </p>
    <p>Add a GLSL shader of your own, which is reloaded whenever you save it, or an ONNX model such as an upscaler.</p>
  </description>
  <launchable type="desktop-id">org.gsched.Photo.desktop</launchable>
  <provides>
    <binary>gsched-photo</binary>
  </provides>
  <content_rating type="oars-1.1"/>
</component>
