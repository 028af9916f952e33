<?xml version="1.0" encoding="UTF-8"?>
<gresources>
  <gresource prefix="/org/gsched/shaders">
    <file>common.glsl</file>
    <file>exchange.glsl</file>
    <file>exponential.glsl</file>
    <file>float.glsl</file>
    <file>integer.glsl</file>
    <file>lanes.glsl</file>
    <file>map.glsl</file>
    <file>matrix.glsl</file>
    <file>narrow.glsl</file>
    <file>product-fetch.glsl</file>
    <file>product-matrices.glsl</file>
    <file>product-shared.glsl</file>
    <file>product-thin.glsl</file>
    <file>product-tiled.glsl</file>
    <file>product.glsl</file>
    <file>reduce.glsl</file>
    <file>scan.glsl</file>
    <file>short.glsl</file>
    <file>sort.glsl</file>
    <file>trigonometry.glsl</file>
    <file>two-words.glsl</file>
    <file>wide.glsl</file>
    <file>window.glsl</file>
  </gresource>
</gresources>
