#pragma once

#include "core/model/model.h"

namespace ws::synthetic {

/// The `general.description` of languageModel().
constexpr std::string_view description = "Made by Weightsmith from noise. It loads, but it says nothing.";

/// Bell-shaped noise that depends only on `seed` and the position.
TensorData noise(Shape shape, std::string_view seed, float deviation, float mean = 0);

/// Noise as Q4_K or Q6_K blocks, made from random codes under sane scales.
TensorData noiseBlocks(Shape shape, std::string_view seed, Type type);

/// A llama model that llama.cpp loads, with the mix of types that Q4_K_M has and a tied head.
Model languageModel();

/// A head for languageModel(), or a delta of one.
Model voice(bool isDelta);

/// A PEFT folder with a LoRA for the attention of languageModel().
Model adapter();

enum class Quantization : uint8_t { None, Good, Damaged };

/// A Hugging Face folder with a vision tower. The damaged quantization has caught the tower too.
Model multimodalCheckpoint(Quantization quantization);

} // namespace ws::synthetic
