#pragma once

#include "core/model/model.h"
#include "tests/fuzz/sections.h"

/// Whole models for the targets that convert one, or apply something to one.
namespace ws::fuzz {

/// The members of a config for a tiny decoder of one layer, after `members`, without braces.
std::string decoderMembers(const std::string& members);

/// The sections of a byte-level tokenizer with eight tokens.
std::string smallTokenizer();

/// Opens the files as a folder, after giving it the tensors that its config.json implies. So a mutation of the config
/// is seldom refused only for its shapes. They join those of model.safetensors, which go first.
ModelPtr openWithImpliedWeights(Files files);

/// A folder that has only these files and no weights, and has not been checked. config.json must be among them.
Model bareFolder(Files files);

/// One file, or with no name the folder.
ModelPtr openInMemory(Files files, const QString& name = {});

} // namespace ws::fuzz
