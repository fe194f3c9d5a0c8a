#pragma once

#include "core/model/model.h"

namespace ws {

/// What the user asked a cast tensor's type to be.
struct TypeRequest {
    enum class Kind : uint8_t { Keep, Target, Named };

    Kind kind = Kind::Keep;
    Type type = nullptr;

    /// "keep", "target" or a type's name. Throws for anything else.
    static TypeRequest parse(std::string_view text);

    bool operator==(const TypeRequest&) const = default;
};

/// A type by the name that a user typed. Throws with the names that can be written.
Type parseType(std::string_view name);

/// The types that can be asked for by name in a format.
std::vector<Type> writableTypes(Format format);

/// Those of them that any tensor can take without an importance matrix.
std::vector<Type> typesWithoutImportance(Format format);

/// Whether a tensor has to do without the types that need an importance matrix. llama-quantize excepts the embeddings
/// and the head, which such a matrix seldom covers.
bool lacksImportance(std::string_view name, bool hasImportance);

/// The clause for a type or a preset that needs an importance matrix.
QString needsImportanceText(std::string_view name);

/// Whether a tensor keeps its type unasked when it goes from one format to another. FP8 goes into a GGUF only on
/// request, since most programs that read GGUF refuse a file that has it.
bool crossesAsItIs(Type type, Format from, Format to);

/// Why values cannot be written in `type`, as a clause, or nothing.
QString whyUnwritable(Type type, Format format, uint64_t length, bool lacksImportance = false);

/// `wanted`, or what stands in for it: llama.cpp's substitute if the rows do not fit, and the nearest in size if there
/// is no encoder, or not the importance that it needs.
Type usableType(Type wanted, Format format, const Shape& shape, bool lacksImportance = false);

/// Whether a type that is asked for every tensor passes this one by when vectors are kept: a norm, a bias, or another
/// tensor that llama.cpp needs in F32.
bool countsAsVector(const Model& model, std::string_view name, const Shape& shape);

/// Whether a front that offers the choice starts out keeping them.
bool keepsVectorsByDefault(Format format);

/// The types that a tensor can take without being asked for by name.
std::vector<Type> automaticTypes(Format format, const Shape& shape);

/// What decides the type of one cast tensor.
struct TypeSituation {
    Format format = Format::Gguf;
    Type target = nullptr;
    Type plainVoice = nullptr;     ///< the voice's type, if its stored bytes simply replace the target's
    Type quantizedInput = nullptr; ///< a block type among the values that go in
    bool coversTarget = true;
    bool isHead = false;
    bool needsF32 = false; ///< for llama.cpp to run the result
    bool lacksImportance = false;
    Shape shape;
};

struct TypeChoice {
    Type type = nullptr;
    QStringList notices;
};

/// Applies the rules of docs/casting.md. Throws a clause if a type that was asked for by name cannot be used.
TypeChoice chooseType(const TypeRequest& request, const TypeSituation& situation);

} // namespace ws
