<?xml version="1.0" encoding="UTF-8"?>
<gresources>
  <gresource prefix="/org/gsched/inspect">
    <file>page.html</file>
    <file>page.js</file>
  </gresource>
</gresources>
