#include "app/cli/commands.h"
#include "core/analysis/adapter_summary.h"
#include "core/analysis/inventory.h"
#include "core/edit/cast/voice.h"
#include "core/edit/file_sizes.h"
#include "core/formats/adapter/folding.h"
#include "core/formats/packed/folding.h"

namespace ws::cli {
namespace {

void writeValue(JsonWriter& json, const Value& value) {
    constexpr size_t longestListed = 64;
    if (value.size() > longestListed) {
        json.beginObject()
            .key("type")
            .string(valueTypeName(value.itemType))
            .key("length")
            .count(value.size())
            .endObject();
        return;
    }
    if (value.isArray)
        json.beginArray();
    for (size_t index = 0; index < value.size(); ++index) {
        const std::string number = value.numberText(index);
        if (value.itemType == ValueType::Array)
            writeValue(json, *value.arrays[index]);
        else if (value.itemType == ValueType::String)
            json.string(value.string(index));
        else if (number == "NaN" || number.ends_with("Infinity"))
            json.string(std::string_view(number));
        else
            json.raw(number);
    }
    if (value.isArray)
        json.endArray();
}

void writeTensorFields(JsonWriter& json, const Tensor& tensor) {
    json.key("name").string(std::string_view(tensor.name)).key("type").string(tensor.storedType()->name);
    json.key("shape").counts(tensor.data.shape).key("bytes").count(tensor.storedSize());
    if (!tensor.whyMissing.isEmpty())
        json.key("missing").boolean(true);
}

void writePacking(JsonWriter& json, const Tensor& tensor) {
    json.key("parts").beginArray();
    for (const TensorPtr& part : tensor.packing->parts) {
        writeTensorFields(json.beginObject(), *part);
        json.endObject();
    }
    json.endArray();
    if (!tensor.whyOpaque.isEmpty())
        json.key("undecoded").string(tensor.whyOpaque);
}

void writeAdapter(JsonWriter& json, const Model& folded) {
    const Adapter& adapter = *folded.adapter;
    const AdapterSummary summary = AdapterSummary::of(folded);
    json.beginObject().key("style").string(adapter.styleName()).key("method").string(adapter.method);
    json.key("base").string(adapter.base).key("ranks").counts(std::vector(summary.ranks.begin(), summary.ranks.end()));
    json.key("scales").beginArray();
    for (const double scale : summary.scales)
        json.number(scale);
    json.endArray().key("targets").beginArray();
    for (const TensorPtr& tensor : folded.tensors) {
        writeTensorFields(json.beginObject(), *tensor);
        if (tensor->packing)
            writePacking(json, *tensor);
        json.endObject();
    }
    json.endArray().endObject();
}

void printAdapter(const Model& folded) {
    const Adapter& adapter = *folded.adapter;
    const AdapterSummary summary = AdapterSummary::of(folded);
    Console::printSection(msg("Adapter"), {{msg("Method"), msg("%1, in %2 style", adapter.method, adapter.styleName())},
                                           {msg("Rank"), summary.rankText()},
                                           {msg("Scale"), summary.scaleText()},
                                           {msg("Base model"), adapter.base.isEmpty() ? "—" : adapter.baseTitle},
                                           {msg("Changes"), summary.workText()}});
}

void printJson(const Model& model, const Model& folded, const Inventory& inventory) {
    JsonWriter json;
    json.beginObject().key("format").string(formatName(model.format)).key("files").strings(model.files());
    json.key("architecture").string(std::string_view(inventory.facts.architecture));
    json.key("parameters").count(inventory.total.parameters).key("bytes").count(inventory.total.bytes);
    json.key("file_bytes").count(fileSizesOf(model).total);
    json.key("metadata").beginObject();
    std::set<std::string_view> keys;
    for (const auto& [key, value] : model.metadata().entries) {
        if (keys.insert(key).second)
            writeValue(json.key(key), *value);
    }
    json.endObject().key("tensors").beginArray();
    for (size_t position = 0; position < model.tensors.size(); ++position) {
        const Tensor& tensor = *model.tensors[position];
        writeTensorFields(json.beginObject(), tensor);
        json.key("family").string(familyName(inventory.identities[position].family));
        if (tensor.packing)
            writePacking(json, tensor);
        json.endObject();
    }
    json.endArray();
    if (folded.adapter)
        writeAdapter(json.key("adapter"), folded);
    json.key("problems").beginArray();
    for (const Problem& problem : folded.problems)
        json.string(problem.text);
    Console::printJson(json.endArray().endObject());
}

void printText(const Model& model, const Model& folded, const Inventory& inventory) {
    const Tally& total = inventory.total;
    QStringList summary{formatTitle(model.format),
                        displayText(inventory.facts.architecture),
                        counted(total.tensors, "%1 tensor", "%1 tensors"),
                        msg("%1 parameters", formatParameters(total.parameters)),
                        fileSizesOf(model).text(),
                        total.parameters > 0 ? msg("%1 bits per weight", QString::number(total.bitsPerWeight(), 'f', 2))
                                             : QString(),
                        model.shards.size() > 1 ? msg("%1 shards", model.shards.size()) : QString(),
                        isDelta(model) ? msg("a delta") : QString()};
    summary.removeAll(QString());
    Console::print(msg("%1: %2", model.label(), summary.join(", ")));
    if (folded.adapter)
        printAdapter(folded);

    std::vector<QStringList> keys;
    for (const auto& [key, value] : model.metadata().entries)
        keys.push_back({displayText(key), value->typeText(), value->preview(70)});
    std::vector<QStringList> tensors;
    for (size_t position = 0; position < model.tensors.size(); ++position) {
        const Tensor& tensor = *model.tensors[position];
        tensors.push_back({displayText(tensor.name), displayText(tensor.storedType()->name),
                           formatShape(tensor.data.shape),
                           tensor.whyMissing.isEmpty() ? formatBytes(tensor.storedSize()) : msg("missing"),
                           displayText(familyName(inventory.identities[position].family))});
    }
    std::vector<QStringList> typeRows;
    for (const auto& [type, tally] : inventory.types)
        typeRows.push_back(
            {displayText(type->name), counted(tally.tensors, "%1 tensor", "%1 tensors"), formatBytes(tally.bytes)});
    std::vector<QStringList> problems;
    problems.reserve(folded.problems.size());
    for (const Problem& problem : folded.problems)
        problems.push_back({problem.text});
    Console::printSection(msg("Problems"), problems);
    Console::printSection(msg("Metadata"), keys);
    Console::printSection(msg("Tensors"), tensors);
    Console::printSection(msg("Types"), typeRows);
}

ExitCode runInfo(const Console& console, const std::string& path) {
    const ModelPtr folded = foldedIfAdapter(openShared(path));
    // An adapter's factors and a GGUF's side tensors are listed as the file has them.
    Model model = storedForm(*folded);
    if (model.format == Format::Gguf)
        model.tensors = unfolded(model.tensors);
    const Inventory inventory = takeInventory(model);
    if (console.json)
        printJson(model, *folded, inventory);
    else
        printText(model, *folded, inventory);
    return ExitCode::Done;
}

} // namespace

void declareInfo(CommandLine& line) {
    auto [info, path] = line.add("info", "List a model's metadata, tensors and problems", &runInfo);
    info.add_option("MODEL", path, modelHelp)->required();
}

} // namespace ws::cli
