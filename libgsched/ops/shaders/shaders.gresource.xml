<?xml version="1.0" encoding="UTF-8"?>
<gresources>
  <gresource prefix="/org/gsched/shaders">
    <file>common.glsl</file>
    <file>map.glsl</file>
    <file>pool.glsl</file>
    <file>product.glsl</file>
    <file>reduce.glsl</file>
    <file>sample.glsl</file>
  </gresource>
</gresources>
