<?xml version="1.0" encoding="UTF-8"?>
<component type="desktop-application">
  <!-- The id must be a reversed domain, and the project has none. -->
  <id>org.example.weightsmith</id>
  <name>Weightsmith</name>
  <summary>Inspect, edit, quantize and audit models</summary>
  <developer_name>The Weightsmith developers</developer_name>
  <metadata_license>CC0-1.0</metadata_license>
  <project_license>GPL-3.0-or-later</project_license>
  <description>
    <p>
      Weightsmith is for people who quantize, tune and publish models. It opens GGUF and safetensors models of any size,
      shows what quantizing does to each tensor, compares a model with its source, and audits whether a quantized
      checkpoint kept its vision tower.
    </p>
    <p>It converts a Hugging Face folder to GGUF, quantizes for llama.cpp, vLLM and ComfyUI, edits keys, tokens and tensors, fuses LoRA adapters, and casts a tuned output head from one model onto another.</p>
  </description>
  <launchable type="desktop-id">weightsmith.desktop</launchable>
  <provides>
    <binary>weightsmith</binary>
    <binary>weightsmith-cli</binary>
    <mediatype>application/x-gguf</mediatype>
    <mediatype>application/x-safetensors</mediatype>
  </provides>
  <content_rating type="oars-1.1"/>
</component>
