#include "core/converter/tokens/sentence_piece.h"

#include <protozero/pbf_reader.hpp>

namespace ws::converter {
namespace {

using protozero::pbf_reader;
using protozero::tag_and_type;
using Wire = protozero::pbf_wire_type;

/// SentencePiece numbers the types of its pieces as GGUF does.
void readPiece(pbf_reader piece, TokenList& list) {
    std::string text;
    float score = 0;
    auto type = TokenType::Normal;
    while (piece.next()) {
        if (piece.tag_and_type() == tag_and_type(1, Wire::length_delimited))
            text = piece.get_string();
        else if (piece.tag_and_type() == tag_and_type(2, Wire::fixed32))
            score = piece.get_float();
        else if (piece.tag_and_type() == tag_and_type(3, Wire::varint))
            type = static_cast<TokenType>(std::clamp(piece.get_enum(), 1, 6));
        else
            piece.skip();
    }
    if (type == TokenType::UserDefined)
        list.added[list.texts.size()] = {.text = text, .isNormalized = true};
    list.put(list.texts.size(), text, type == TokenType::UserDefined ? TokenType::Normal : type);
    list.scores.push_back(score);
}

uint64_t numberIn(pbf_reader message, uint32_t field, uint64_t otherwise) {
    return message.next(field, Wire::varint) ? message.get_uint64() : otherwise;
}

bool hasBytesIn(pbf_reader message, uint32_t field) {
    return message.next(field, Wire::length_delimited) && !message.get_view().empty();
}

TokenList readModel(const std::string& bytes, Remarks& remarks) {
    TokenList list;
    pbf_reader trainer;
    pbf_reader normalizer;
    for (pbf_reader model(bytes); model.next();) {
        if (model.tag_and_type() == tag_and_type(1, Wire::length_delimited))
            readPiece(model.get_message(), list);
        else if (model.tag_and_type() == tag_and_type(2, Wire::length_delimited))
            trainer = model.get_message();
        else if (model.tag_and_type() == tag_and_type(3, Wire::length_delimited))
            normalizer = model.get_message();
        else
            model.skip();
    }
    constexpr uint32_t modelType = 3;
    constexpr uint64_t bpe = 2;
    constexpr uint32_t characterMap = 2;
    constexpr uint32_t addsPrefix = 3;
    constexpr uint32_t removesSpaces = 4;
    list.addsSpace = numberIn(normalizer, addsPrefix, 1) != 0;
    if (numberIn(trainer, modelType, 1) != bpe)
        remarks.departures << msg("tokenizer.model is not of the BPE kind, and llama.cpp would tokenize as if it were");
    if (hasBytesIn(normalizer, characterMap) || numberIn(normalizer, removesSpaces, 1) != 0)
        remarks.notices << msg("tokenizer.model normalises some letters or runs of spaces, and llama.cpp does not.");
    return list;
}

} // namespace

TokenList readSentencePiece(const std::string& bytes, Remarks& remarks) {
    try {
        if (TokenList list = readModel(bytes, remarks); !list.texts.empty())
            return list;
    } catch (const protozero::exception& fault) {
        fail("tokenizer.model is damaged, or is not SentencePiece’s (%1).", fault.what());
    }
    fail("tokenizer.model holds no tokens.");
}

} // namespace ws::converter
