<?xml version="1.0" encoding="UTF-8"?>
<gresources>
  <gresource prefix="/org/gsched/Photo">
    <file>window.ui</file>
    <file alias="gtk/help-overlay.ui">shortcuts.ui</file>
    <file alias="icons/scalable/apps/org.gsched.Photo.svg">org.gsched.Photo.svg</file>
    <file>adjust/adjust.comp</file>
    <file>adjust/adjust.json</file>
    <file>glow/blend.comp</file>
    <file>glow/blur.comp</file>
    <file>glow/bright.comp</file>
    <file>glow/edges.comp</file>
    <file>glow/glow.json</file>
    <file>glow/pixels.glsl</file>
  </gresource>
</gresources>
