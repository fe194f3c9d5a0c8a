#include "core/naming/diffusion_names.h"

#include "core/base/job.h"
#include "core/naming/diffusion_renamings.h"

namespace ws {
namespace {

/// 0 is the denoiser, and the text encoders count from 1.
constexpr int anyNetwork = -1;
constexpr int otherNetwork = -2;

struct Prefixes {
    int network;
    std::string_view words;
};

/// With underscores for dots, and each before those that start it.
constexpr auto loraPrefixes = std::to_array<Prefixes>({
    {3, "lora_te3_ text_encoder_3_ text_encoders_t5xxl_transformer_"},
    {2, "lora_te2_ text_encoder_2_ text_encoders_clip_g_transformer_"},
    {1, "lora_te1_ lora_te_ text_encoder_ text_encoders_clip_l_transformer_ text_encoders_clip_h_transformer_"},
    {0, "lora_unet_ lora_transformer_ lycoris_ unet_ transformer_ diffusion_model_ model_diffusion_model_"},
});

/// The components of a pipeline, and the parts of a checkpoint that has them all in one file.
constexpr auto modelPrefixes = std::to_array<Prefixes>({
    {0, "unet/ transformer/ model.diffusion_model. diffusion_model."},
    {1, "text_encoder/ cond_stage_model.transformer. cond_stage_model.model.transformer. "
        "conditioner.embedders.0.transformer. text_encoders.clip_l.transformer."},
    {2, "text_encoder_2/ conditioner.embedders.1.model.transformer. text_encoders.clip_g.transformer."},
    {3, "text_encoder_3/ text_encoders.t5xxl.transformer."},
});

std::string withUnderscores(std::string_view path) {
    std::string flat(path);
    std::ranges::replace(flat, '.', '_');
    return flat;
}

/// Takes the prefix off the name.
int takeNetwork(std::string_view& name, std::span<const Prefixes> table) {
    for (const auto& [network, words] : table) {
        for (const std::string_view prefix : split(words, ' ')) {
            if (name.starts_with(prefix)) {
                name.remove_prefix(prefix.size());
                return network;
            }
        }
    }
    return anyNetwork;
}

/// transformers 5 saves CLIP without its wrapper, and early diffusers kept a LoRA in an attention's processor.
std::string keyOf(std::string_view path) {
    static const QRegularExpression dropped("^text_model_|(?<=_)processor_");
    static const QRegularExpression output("(?<=attn[12]_to_out)(?=_weight$)");
    static const QRegularExpression projection("(?<=self_attn_)to_(q|k|v|out)(?=_weight$)");
    return QString::fromStdString(withUnderscores(path))
        .remove(dropped)
        .replace(output, "_0")
        .replace(projection, R"(\1_proj)")
        .toStdString();
}

/// What follows the module `pattern` in the name. The layer that `#` stands for goes into `layer`.
std::optional<std::string_view> restAfter(std::string_view pattern, std::string_view name, std::string_view& layer) {
    if (const size_t mark = pattern.find('#'); mark != std::string_view::npos) {
        if (!name.starts_with(pattern.substr(0, mark)))
            return std::nullopt;
        layer = name.substr(mark, name.find('.', mark) - mark);
        name.remove_prefix(mark + layer.size());
        pattern.remove_prefix(mark + 1);
    }
    if (!name.starts_with(pattern))
        return std::nullopt;
    name.remove_prefix(pattern.size());
    return name.starts_with('.') || hasWord("_weight _bias", name) ? std::optional(name) : std::nullopt;
}

std::string spelled(std::string pattern, std::string_view layer, std::string_view rest) {
    if (const size_t mark = pattern.find('#'); mark != std::string::npos)
        pattern.replace(mark, 1, layer);
    return pattern.append(rest);
}

/// 0 for a model without a UNet.
int blocksPerLevelIn(const Model& model) {
    static const QRegularExpression renamed(R"((?:^|unet/)down_blocks\.0\.resnets\.(\d)\.)");
    static const QRegularExpression original(R"((?:^|diffusion_model\.)input_blocks\.(\d)\.0\.op\.)");
    int mostResidual = 0;
    int firstDownsampler = std::numeric_limits<int>::max();
    for (const TensorPtr& tensor : model.tensors) {
        const QString name = QString::fromStdString(tensor->name);
        if (const auto match = renamed.match(name); match.hasMatch())
            mostResidual = std::max(mostResidual, match.captured(1).toInt() + 1);
        else if (const auto other = original.match(name); other.hasMatch())
            firstDownsampler = std::min(firstDownsampler, other.captured(1).toInt());
    }
    return firstDownsampler == std::numeric_limits<int>::max() ? mostResidual : firstDownsampler - 1;
}

Part rowsOf(const Shape& shape, uint64_t first, uint64_t count) {
    if (shape.empty() || shape.front() == 0 || first + count > shape.front())
        fail("the shape %1 does not hold the parts that its name stands for", formatShape(shape));
    const uint64_t length = elementCount(shape) / shape.front();
    Part part{.role = std::to_string(first), .where = {first * length, count * length}, .shape = shape};
    part.shape.front() = count;
    part.isWhole = count == shape.front();
    return part;
}

/// Queries, keys and values are equally many rows. A fourth piece takes the rest.
Part pieceOf(const Shape& fused, size_t piece, size_t pieces, uint64_t ownRows) {
    const uint64_t rows = fused.empty() ? 0 : fused.front();
    return rowsOf(fused, piece + 1 == pieces ? rows - std::min(rows, ownRows) : piece * ownRows, ownRows);
}

} // namespace

DiffusionNames::DiffusionNames(const Model& model) : m_model(model) {
    using enum Place::Kind;
    std::vector<diffusion::Renaming> renamings = diffusion::transformerRenamings();
    if (const int blocks = blocksPerLevelIn(model); blocks > 0)
        std::ranges::move(diffusion::unetRenamings(blocks), std::back_inserter(renamings));
    for (size_t position = 0; position < model.tensors.size(); ++position) {
        throwIfJobStopped();
        std::string_view name = model.tensors[position]->name;
        int network = takeNetwork(name, modelPrefixes);
        if (const std::string_view component = model.componentOf(name); network == anyNetwork && !component.empty()) {
            name = withoutComponent(name, component);
            network = otherNetwork;
        }
        if (constexpr std::string_view wrapper = "text_model."; name.starts_with(wrapper))
            name.remove_prefix(wrapper.size());
        add(name, {position, network});
        for (const auto& [original, pieces, swapsHalves] : renamings) {
            const Place::Kind alone = swapsHalves ? HalvesSwapped : Whole;
            for (size_t piece = 0; piece < pieces.size(); ++piece) {
                std::string_view layer;
                if (const auto rest = restAfter(original, name, layer))
                    add(spelled(pieces[piece], layer, *rest),
                        {position, network, pieces.size() == 1 ? alone : PieceOfTensor, piece, pieces.size()});
                else if (const auto other = restAfter(pieces[piece], name, layer))
                    add(spelled(original, layer, *other),
                        {position, network, pieces.size() == 1 ? alone : PieceOfName, piece, pieces.size()});
            }
        }
    }
}

void DiffusionNames::add(std::string_view path, const Place& place) {
    m_places[withUnderscores(path)].push_back(place);
}

bool DiffusionNames::hasNetworkPrefix(std::string_view name) {
    const std::string flat = withUnderscores(name);
    std::string_view rest = flat;
    return takeNetwork(rest, loraPrefixes) != anyNetwork;
}

std::vector<Link> DiffusionNames::match(std::string_view name, const Shape& shape, std::string_view component) const {
    const std::string flat = withUnderscores(name);
    // `transformer_blocks` starts like a prefix, and is none.
    const bool isBare = m_places.contains(keyOf(flat)) || name.starts_with("transformer_");
    std::string_view path = flat;
    const int network = isBare ? anyNetwork : takeNetwork(path, loraPrefixes);
    const auto found = m_places.find(keyOf(path));
    if (found == m_places.end())
        return {};
    // T5 is the second encoder of some pipelines and the third of others, and no other has its names.
    const bool isT5 = network > 0 && path.starts_with("encoder_block_");
    std::vector<Place> places = found->second;
    std::erase_if(places, [&](const Place& place) {
        if (!component.empty())
            return !m_model.tensors[place.tensor]->name.starts_with(component);
        const bool isItsNetwork = place.network == std::max(network, 0) || (isT5 && place.network > 0);
        return place.network != anyNetwork && !isItsNetwork;
    });
    return linksTo(places, shape);
}

std::vector<Link> DiffusionNames::linksTo(const std::vector<Place>& places, const Shape& shape) const {
    using enum Place::Kind;
    if (places.empty() || (places.front().kind == PieceOfName && places.size() < places.front().pieces))
        return {};
    if (places.size() > (places.front().kind == PieceOfName ? places.front().pieces : 1))
        fail("several tensors of %1 match (%2 and %3), so name the one you mean", m_model.label(),
             m_model.tensors[places.front().tensor]->name, m_model.tensors[places.back().tensor]->name);
    const auto rowsIn = [](const Shape& each) { return each.empty() ? 0 : each.front(); };
    std::vector<Link> links;
    uint64_t taken = 0;
    for (const Place& place : places) {
        const Shape& other = m_model.tensors[place.tensor]->trueShape();
        Link link{place.tensor, MatchKind::Prefix, Part::whole({}, shape), Part::whole({}, other)};
        if (place.kind == PieceOfTensor) {
            link.to = pieceOf(other, place.piece, place.pieces, rowsIn(shape));
        } else if (place.kind == PieceOfName) {
            link.from = pieceOf(shape, place.piece, place.pieces, rowsIn(other));
        } else if (place.kind == HalvesSwapped) {
            const uint64_t ours = rowsIn(shape) / 2;
            const uint64_t theirs = rowsIn(other) / 2;
            links.push_back({place.tensor, MatchKind::Role, rowsOf(shape, 0, ours), rowsOf(other, theirs, theirs)});
            link.from = rowsOf(shape, ours, ours);
            link.to = rowsOf(other, 0, theirs);
            taken += links.back().from.where.count;
        }
        if (place.kind != Whole)
            link.kind = MatchKind::Role;
        taken += link.from.where.count;
        links.push_back(std::move(link));
    }
    if (taken != elementCount(shape))
        fail("the shape %1 is not that of the parts that its name stands for", formatShape(shape));
    return links;
}

} // namespace ws
