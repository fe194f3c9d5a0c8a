#include "core/edit/encode/output_type.h"

#include "core/architectures/constraints.h"
#include "core/base/hints.h"

#include <cmath>

namespace ws {
namespace {

QString namesOf(const std::vector<Type>& list) {
    QStringList names;
    for (const Type type : list)
        names << displayText(type->name);
    return names.join(", ");
}

/// Whether the result can have `type` by copying bytes alone.
bool isCopy(Type type, const TypeSituation& situation) {
    return type == situation.plainVoice && (situation.coversTarget || type == situation.target) &&
           formatHasType(situation.format, type);
}

Type nearestUsable(Type wanted, const TypeSituation& situation) {
    return std::ranges::min(automaticTypes(situation.format, situation.shape), {}, [&](Type type) {
        return std::pair(std::abs(type->bitsPerWeight() - wanted->bitsPerWeight()), -type->bitsPerWeight());
    });
}

Type keptType(const TypeSituation& situation) {
    if (situation.format != Format::Gguf)
        return situation.target;
    if (situation.needsF32)
        return types::f32;
    // A few quantized experts are no reason to encode all the others again.
    if (situation.plainVoice && situation.plainVoice->isBlock() && (situation.coversTarget || situation.isHead))
        return situation.plainVoice;
    return situation.isHead ? types::q8Zero : situation.target;
}

/// An implied type gives way to one that can be written.
TypeChoice nearestWritable(Type wanted, const TypeSituation& situation) {
    const uint64_t length = rowLength(situation.shape);
    TypeChoice choice{wanted};
    if (wanted->isBlock() && !wanted->fitsRow(length)) {
        const Type substitute = findType(wanted->substitute);
        choice.type = substitute && substitute->fitsRow(length) ? substitute : types::f16;
    }
    const bool canEncode = choice.type->encode && formatHasType(situation.format, choice.type) &&
                           !(situation.lacksImportance && choice.type->needsImportance());
    if (!isCopy(choice.type, situation) && !canEncode)
        choice.type = nearestUsable(choice.type, situation);
    if (choice.type != wanted)
        choice.notices << msg("%1 is used instead of %2, as %3", choice.type->name, wanted->name,
                              whyUnwritable(wanted, situation.format, length, situation.lacksImportance));
    return choice;
}

} // namespace

TypeRequest TypeRequest::parse(std::string_view text) {
    const QString word = displayText(text).toLower();
    if (word == "keep" || word == "target")
        return {word == "keep" ? Kind::Keep : Kind::Target};
    return {Kind::Named, parseType(text)};
}

Type parseType(std::string_view name) {
    if (const Type type = findType(name))
        return type;
    fail("\"%1\" is not a tensor type. The types that can be written are %2.", name,
         namesOf(writableTypes(Format::Gguf)));
}

std::vector<Type> writableTypes(Format format) {
    std::vector<Type> writable;
    for (const TypeInfo& type : allTypes()) {
        // F64 is kept where a target has it, but arithmetic in F32 is no reason to choose it.
        if (type.encode && &type != types::f64 && formatHasType(format, &type))
            writable.push_back(&type);
    }
    return writable;
}

std::vector<Type> typesWithoutImportance(Format format) {
    std::vector<Type> types = writableTypes(format);
    std::erase_if(types, [](Type type) { return type->needsImportance(); });
    return types;
}

bool lacksImportance(std::string_view name, bool hasImportance) {
    return !hasImportance && !hasWord("token_embd.weight per_layer_token_embd.weight output.weight", name);
}

QString needsImportanceText(std::string_view name) {
    return msg("%1 needs an importance matrix%2", name, hint(Hint::Importance));
}

bool crossesAsItIs(Type type, Format from, Format to) {
    const bool isByteFloat = type->kind == TypeKind::Float && type->bitsPerWeight() <= 8;
    const bool entersGguf = to == Format::Gguf && from != Format::Gguf;
    return formatHasType(to, type) && (!isByteFloat || !entersGguf);
}

std::vector<Type> automaticTypes(Format format, const Shape& shape) {
    std::vector<Type> usable = typesWithoutImportance(format);
    std::erase_if(usable, [&](Type type) { return !type->fitsRow(rowLength(shape)) || type->isForActivations(); });
    return usable;
}

bool countsAsVector(const Model& model, std::string_view name, const Shape& shape) {
    return shape.size() < 2 ||
           (model.format == Format::Gguf && needsF32(model.metadata().string("general.architecture"), name, shape));
}

bool keepsVectorsByDefault(Format format) {
    return format == Format::Gguf;
}

QString whyUnwritable(Type type, Format format, uint64_t length, bool lacksImportance) {
    if (!formatHasType(format, type))
        return msg("%1 has no type %2 (use one of %3)", formatTitle(format), type->name,
                   namesOf(writableTypes(format)));
    if (type->isBlock() && !type->fitsRow(length))
        return msg("rows of %1 values are not whole %2 blocks of %3", length, type->name, type->blockSize);
    if (lacksImportance && type->needsImportance())
        return needsImportanceText(type->name);
    return type->encode ? QString() : msg("Weightsmith has no encoder for %1", type->name);
}

Type usableType(Type wanted, Format format, const Shape& shape, bool lacksImportance) {
    return nearestWritable(wanted, {.format = format, .lacksImportance = lacksImportance, .shape = shape}).type;
}

TypeChoice chooseType(const TypeRequest& request, const TypeSituation& situation) {
    using enum TypeRequest::Kind;
    TypeChoice choice{request.type};
    if (request.kind != Named) {
        choice = nearestWritable(request.kind == Keep ? keptType(situation) : situation.target, situation);
    } else if (!isCopy(request.type, situation)) {
        if (const QString reason =
                whyUnwritable(request.type, situation.format, rowLength(situation.shape), situation.lacksImportance);
            !reason.isEmpty())
            throw Error(reason);
    }

    if (request.kind != Keep && situation.quantizedInput && !isCopy(choice.type, situation)) {
        choice.notices << msg(choice.type->isBlock()
                                  ? "Quantized %1 data is encoded again as %2, which adds error"
                                  : "Quantized %1 data is encoded again as %2, which adds size but no precision",
                              situation.quantizedInput->name, choice.type->name);
    }
    return choice;
}

} // namespace ws
