<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-gguf">
    <comment>GGUF model</comment>
    <generic-icon name="weightsmith"/>
    <glob pattern="*.gguf"/>
    <magic>
      <match type="string" offset="0" value="GGUF"/>
    </magic>
  </mime-type>
  <!-- The format has no magic: it starts with the length of its header. -->
  <mime-type type="application/x-safetensors">
    <comment>safetensors model</comment>
    <generic-icon name="weightsmith"/>
    <glob pattern="*.safetensors"/>
  </mime-type>
</mime-info>
