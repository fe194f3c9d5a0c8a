#include "core/converter/tokens/tokenizer_keys.h"
#include "tests/fuzz/exercise.h"
#include "tests/fuzz/seeds.h"
#include "tests/fuzz/small_models.h"
#include "tests/fuzz/targets.h"

namespace ws::fuzz {
namespace {

/// A field of protobuf's that is shorter than 128 bytes.
std::string delimitedField(int number, const std::string& bytes) {
    return std::string{static_cast<char>(number << 3 | 2), static_cast<char>(bytes.size())} + bytes;
}

std::string numberField(int number, char value) {
    return {static_cast<char>(number << 3), value};
}

std::string pieceField(const std::string& text, char type) {
    constexpr char scoreTag = 2 << 3 | 5;
    return delimitedField(1, delimitedField(1, text) + scoreTag + test::littleEndian(-1.5F) + numberField(3, type));
}

Seeds sentencePieceSeeds() {
    const std::string pieces = pieceField("<unk>", 2) + pieceField("<s>", 3) + pieceField("</s>", 3) +
                               pieceField("<0x0A>", 6) + pieceField("▁", 1) + pieceField("▁a", 1) +
                               pieceField("▁▁", 4) + pieceField("b", 5);
    return {pieces, pieces + delimitedField(2, numberField(3, 2)) +
                        delimitedField(3, delimitedField(2, "map") + numberField(3, 0) + numberField(4, 0))};
}

/// The rest of a conversion would take most of the time, and the converter's target has it.
void writeTokenizer(Files files) {
    files["config.json"] = R"({"bos_token_id":1,"eos_token_id":2,"pad_token_id":9})";
    files["tokenizer_config.json"] = R"({"unk_token":"<unk>","added_tokens_decoder":{"8":{"content":"<|a|>"}}})";
    Model folder = bareFolder(std::move(files));
    converter::FolderFiles reader(folder);
    converter::Remarks remarks;
    converter::addTokenizerKeys(folder.metadata(), reader, {.rows = 16}, remarks);
    checkMessages(remarks.errors);
}

bool runSentencePiece(std::string_view input) {
    const Files alone{{"tokenizer.model", std::string(input)}};
    if (!succeeds([&] { writeTokenizer(alone); }))
        return false;
    // Beside a tokenizer.json it gives only the scores and the types.
    Files both = alone;
    both["tokenizer.json"] =
        R"({"pre_tokenizer":{"type":"Metaspace","replacement":"▁","split":false},"model":{"byte_fallback":true,
"vocab":{"<unk>":0,"<s>":1,"</s>":2,"<0x0A>":3,"▁":4,"▁a":5,"▁▁":6,"b":7},"merges":[]}})";
    succeeds([&] { writeTokenizer(both); });
    return true;
}

} // namespace

Target sentencePieceTarget() {
    return {"sentencepiece", runSentencePiece, sentencePieceSeeds};
}

} // namespace ws::fuzz
