#include "core/edit/keys/post_processor.h"

#include "core/base/json_edits.h"
#include "core/base/json_writer.h"

#include <algorithm>

namespace ws {
namespace {

/// A template's piece is {"SpecialToken": {"id": NAME}}, or {"Sequence": ...} for a text.
std::string_view tokenOfPiece(Json piece) {
    return piece["SpecialToken"]["id"].string();
}

bool isTextPiece(Json piece) {
    return piece["Sequence"].exists();
}

/// The paths of the pieces in which a template adds the token at that end.
std::vector<std::string> piecesAdding(Json processor, TextEnd end, std::string_view token) {
    const std::vector<Json> single = processor["single"].children();
    const auto text = std::ranges::find_if(single, isTextPiece);
    const bool isAtStart = std::ranges::find(single.begin(), text, token, tokenOfPiece) != text;
    const bool isAtFinish = std::ranges::find(text, single.end(), token, tokenOfPiece) != single.end();
    if (!(end == TextEnd::Start ? isAtStart : isAtFinish))
        return {};
    std::vector<std::string> paths;
    for (const char* name : {"single", "pair"}) {
        const std::vector<Json> pieces = processor[name].children();
        for (size_t index = 0; index < pieces.size(); ++index) {
            // Where one token does both jobs, the text beside it tells which.
            const size_t beside = end == TextEnd::Start ? index + 1 : index - 1;
            const bool doesThisJob = isAtStart != isAtFinish || (beside < pieces.size() && isTextPiece(pieces[beside]));
            if (tokenOfPiece(pieces[index]) == token && doesThisJob)
                paths.push_back(pathOfItem(name, index) + ".SpecialToken.id");
        }
    }
    return paths;
}

bool addsToken(Json processor, std::string_view token) {
    return std::ranges::any_of(std::array{"single", "pair"}, [&](const char* name) {
        return std::ranges::count(processor[name].children(), token, tokenOfPiece) > 0;
    });
}

} // namespace

std::string withAddedToken(const std::string& json, TextEnd end, std::string_view oldText, std::string_view text,
                           uint64_t id) {
    JsonPtr processor = JsonDocument::parse(json);
    const auto set = [&](const std::string& path, const std::string& value) {
        processor = withValueAt(*processor, findPlace(processor->root(), path), value);
    };
    const size_t innerCount = processor->root()["processors"].children().size();
    for (size_t index = 0; index < innerCount; ++index) {
        const std::string old = unindented(*processor, processor->root()["processors"].children()[index]);
        if (const std::string inner = withAddedToken(old, end, oldText, text, id); inner != old)
            set(pathOfItem("processors", index), inner);
    }

    const std::vector<std::string> pieces = piecesAdding(processor->root(), end, oldText);
    if (pieces.empty())
        return processor->text();
    const std::string name = jsonString(text);
    for (const std::string& path : pieces)
        set(path, name);
    if (!processor->root()["special_tokens"][text].exists())
        set("special_tokens." + name,
            R"({"id": )" + name + R"(, "ids": [)" + std::to_string(id) + R"(], "tokens": [)" + name + "]}");
    if (!addsToken(processor->root(), oldText))
        processor = withoutMember(*processor, processor->root()["special_tokens"], oldText);
    return processor->text();
}

} // namespace ws
