#include "core/edit/tensors/shards.h"

#include "core/base/grouped_messages.h"
#include "core/base/json_writer.h"
#include "core/base/limits.h"
#include "core/edit/tensor_edits.h"
#include "core/edit/tensors/selection.h"
#include "core/formats/gguf/gguf.h"
#include "core/formats/gguf/split.h"
#include "core/formats/safetensors/weight_sets.h"
#include "core/formats/shard_names.h"

#include <QRegularExpression>

#include <cmath>

namespace ws {
namespace {

using Tensors = std::vector<TensorPtr>;

/// The shards of a model, or of one component of a pipeline.
struct Set {
    std::string component;
    std::vector<Shard> shards;
    std::vector<Tensors> contents; ///< of each shard
    std::optional<ShardIndex> index;
};

std::vector<Set> setsOf(const Model& model) {
    std::vector<Tensors> contents(model.shards.size());
    for (const TensorPtr& tensor : model.tensors)
        contents[tensor->shard].push_back(tensor);
    std::vector<Set> sets;
    for (size_t shard = 0; shard < contents.size(); ++shard) {
        const std::string& component = model.shards[shard].component;
        if (sets.empty() || sets.back().component != component)
            sets.push_back({component});
        sets.back().shards.push_back(model.shards[shard]);
        sets.back().contents.push_back(std::move(contents[shard]));
    }
    for (const ShardIndex& index : model.indexes)
        std::ranges::find(sets, index.component, &Set::component)->index = index;
    return sets;
}

void adopt(Model& model, const std::vector<Set>& sets) {
    model.shards.clear();
    model.indexes.clear();
    model.tensors.clear();
    for (const Set& set : sets) {
        for (size_t shard = 0; shard < set.shards.size(); ++shard) {
            for (const TensorPtr& tensor : set.contents[shard])
                model.tensors.push_back(movedToShard(*tensor, model.shards.size()));
            model.shards.push_back(set.shards[shard]);
        }
        if (const std::optional<ShardIndex>& index = set.index)
            model.indexes.push_back(*index);
    }
    if (model.format == Format::Gguf)
        gguf::numberShards(model);
}

/// The keys of the first shard, and whatever else the others of a safetensors model say.
Metadata joinedKeys(const Set& set, Format format) {
    Metadata keys = set.shards.front().metadata;
    for (const Shard& shard : format == Format::Gguf ? std::span<const Shard>() : set.shards) {
        for (const Metadata::Entry& entry : shard.metadata.entries) {
            if (!keys.find(entry.key))
                keys.entries.push_back(entry);
        }
    }
    return keys;
}

/// A GGUF has its keys in the first shard. Each safetensors shard is a file of its own to a loader.
Metadata laterKeys(Metadata keys, Format format) {
    std::erase_if(keys.entries, [&](const Metadata::Entry& entry) {
        return format == Format::Gguf ? entry.key != "general.alignment" : entry.key.starts_with("weightsmith.");
    });
    return keys;
}

/// Gives the set new contents, with the file names, keys and index that go with them.
void refill(Set& set, std::vector<Tensors> contents, Format format) {
    const QString folder = QString::fromStdString(componentPrefix(set.component));
    const QString stem = modelNameOf(fileNameOf(set.index ? set.index->name : set.shards.front().name));
    const ShardName names{.prefix = folder + stem, .count = contents.size(), .suffix = '.' + formatName(format)};
    const Metadata keys = joinedKeys(set, format);
    set.shards.assign(names.count, {.component = set.component, .metadata = laterKeys(keys, format)});
    set.shards.front().metadata = keys;
    for (size_t shard = 0; shard < names.count; ++shard)
        set.shards[shard].name = names.count == 1 ? names.prefix + names.suffix : names.sibling(shard + 1);
    set.contents = std::move(contents);

    if (names.count == 1) {
        set.index.reset();
    } else if (format == Format::Safetensors && !set.index) {
        // Loaders look for the index of "model.fp16" in model.safetensors.index.fp16.json.
        const qsizetype dot = safetensors::WeightSet{.key = stem}.hasStandardName() ? stem.indexOf('.') : -1;
        const QString variant = dot < 0 ? QString() : stem.mid(dot);
        set.index = {folder + stem.chopped(variant.size()) + ".safetensors.index" + variant + ".json", set.component};
    }
}

/// Upper bounds on what goes into a file, so that a limit on its size can be kept without laying it out.
class Sizes {
public:
    Sizes(Format format, const Metadata& keys)
        : m_format(format), m_alignment(format == Format::Gguf ? gguf::alignmentOf(keys) : 1) {}

    uint64_t ofKeys(const Metadata& keys) const {
        constexpr uint64_t frame = 128; // the counts, and the keys that number the shards
        if (m_format == Format::Gguf)
            return gguf::layOut(3, keys, {}).header.size() + m_alignment + frame;
        uint64_t bytes = frame;
        for (const auto& [key, value] : keys.entries)
            bytes += JsonWriter().beginObject().key(key).string(value->string()).endObject().text().size();
        return bytes;
    }

    uint64_t of(const Tensor& tensor) const {
        uint64_t bytes = 0;
        for (const TensorPtr& part : tensor.parts())
            bytes = checkedAdd(bytes, of(*part));
        if (tensor.packing)
            return bytes;
        const size_t rank = tensor.data.shape.size();
        const uint64_t record = m_format == Format::Gguf ? tensor.name.size() + 24 + 8 * rank
                                                         : jsonString(tensor.name).size() + 100 + 21 * rank;
        return checkedAdd(bytes + record, roundUp(tensor.data.bytes, m_alignment));
    }

private:
    Format m_format;
    uint64_t m_alignment;
};

std::vector<Tensors> divided(const Set& set, Format format, uint64_t mostBytes, GroupedMessages& oversized) {
    const Metadata keys = joinedKeys(set, format);
    const Sizes sizes(format, keys);
    const uint64_t laterHeader = sizes.ofKeys(laterKeys(keys, format));
    std::vector<Tensors> contents(1);
    uint64_t used = sizes.ofKeys(keys);
    for (const Tensors& shard : set.contents) {
        for (const TensorPtr& tensor : shard) {
            const uint64_t bytes = sizes.of(*tensor);
            const bool fitsAlone = laterHeader + bytes <= mostBytes;
            // A tokenizer may take so much of the first GGUF that no tensor fits beside it.
            const bool mayEnd = !contents.back().empty() || (format == Format::Gguf && fitsAlone);
            if (checkedAdd(used, bytes) > mostBytes && mayEnd) {
                contents.emplace_back();
                used = laterHeader;
            }
            if (!fitsAlone)
                oversized.add(msg("A tensor cannot be cut, so the shards that hold these are over the size"),
                              tensor->name);
            contents.back().push_back(tensor);
            used += bytes;
        }
    }
    if (contents.size() > limits::shards)
        fail("That would be %1 shards, past the limit of %2. Choose a larger size.", contents.size(), limits::shards);
    return contents;
}

void requireShardable(const Model& model) {
    if (model.format == Format::Npy)
        fail("An npy file has no shards.");
    if (!model.isComplete())
        throw Error(whyIncomplete(model));
}

/// False if every set is divided like that already.
bool redivide(Model& model, const std::function<std::vector<Tensors>(const Set&)>& divide) {
    std::vector<Set> sets = setsOf(model);
    bool differs = false;
    for (Set& set : sets) {
        if (std::vector<Tensors> contents = divide(set); contents != set.contents) {
            refill(set, std::move(contents), model.format);
            differs = true;
        }
    }
    if (differs)
        adopt(model, sets);
    return differs;
}

} // namespace

uint64_t parseSize(const QString& text) {
    static const QRegularExpression pattern(R"(^\s*(\d+\.?\d*|\.\d+)\s*(?:([KMGT])(i?))?B?\s*$)",
                                            QRegularExpression::CaseInsensitiveOption);
    const auto match = pattern.match(text);
    const qsizetype power = match.captured(2).isEmpty() ? 0 : QString("KMGT").indexOf(match.captured(2).toUpper()) + 1;
    const double bytes = match.captured(1).toDouble() * std::pow(match.captured(3).isEmpty() ? 1000 : 1024, power);
    if (bytes < 1 || bytes > 1e18)
        fail("\"%1\" is not a size. Write one such as 500M, 4.5G or 2GiB.", text);
    return static_cast<uint64_t>(std::llround(bytes));
}

void splitIntoShards(Draft& draft, uint64_t mostBytes) {
    Model& model = draft.model;
    requireShardable(model);
    GroupedMessages oversized;
    const bool differs =
        redivide(model, [&](const Set& set) { return divided(set, model.format, mostBytes, oversized); });
    draft.notices += oversized.messages();
    if (model.shards.size() == 1)
        draft.notices << msg("The model fits in one file of that size.");
    if (differs)
        draft.steps << counted(model.shards.size(), "merge into %1 file", "split into %1 shards");
}

void mergeIntoOneFile(Draft& draft) {
    requireShardable(draft.model);
    const size_t before = draft.model.shards.size();
    const auto join = [](const Set& set) {
        std::vector<Tensors> contents(1);
        for (const Tensors& shard : set.contents)
            std::ranges::copy(shard, std::back_inserter(contents.front()));
        return contents;
    };
    if (redivide(draft.model, join))
        draft.steps << msg("merge %1 shards", before);
    else
        draft.notices << msg("%1 is not in shards, so there is nothing to merge.", draft.model.label());
}

void dropEmptyShards(Model& model) {
    if (!model.isComplete())
        return;
    redivide(model, [&](const Set& set) {
        std::vector<Tensors> contents;
        for (const Tensors& shard : set.contents) {
            if (!shard.empty() || (contents.empty() && model.format == Format::Gguf))
                contents.push_back(shard);
        }
        contents.resize(std::max<size_t>(contents.size(), 1));
        return contents;
    });
}

void renumberShards(Model& model) {
    std::vector<Set> sets = setsOf(model);
    for (Set& set : sets) {
        std::vector<Tensors> contents = set.contents;
        std::erase_if(contents, [](const Tensors& shard) { return shard.empty(); });
        contents.resize(std::max<size_t>(contents.size(), 1));
        refill(set, std::move(contents), model.format);
    }
    adopt(model, sets);
}

} // namespace ws
