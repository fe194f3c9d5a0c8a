#include "core/naming/identity.h"

#include "core/architectures/settings.h"
#include "core/base/parse_number.h"
#include "core/naming/outline_names.h"
#include "core/naming/paths.h"
#include "core/naming/roles.h"
#include "core/naming/tower_map.h"

#include <array>

namespace ws {
namespace {

using Segments = std::span<const std::string_view>;

struct FamilyNames {
    std::string_view name;
    const char* title;
};

constexpr std::array<FamilyNames, familyCount> familyNames{{
    {"language_model", "Language model"},
    {"embeddings", "Embeddings"},
    {"lm_head", "Head"},
    {"norms", "Norms"},
    {"router", "Router"},
    {"mtp", "MTP"},
    {"vision_tower", "Vision tower"},
    {"audio_tower", "Audio tower"},
    {"projector", "Projector"},
    {"other", "Other"},
}};

constexpr std::string_view plainLayerWords = "layers layer blk h block";
constexpr std::string_view parameterWords =
    "bias qweight qzeros scales biases g_idx scale input_scale input_global_scale SCB";
constexpr std::string_view ggufOuterNames = "token_embd output output_norm position_embd token_embd_norm rope_freqs";

int numberIn(std::string_view segment) {
    const int number = parseNumber<int>(segment).value_or(-1);
    return number < 1'000'000 ? number : -1;
}

std::string joined(Segments segments) {
    std::string path;
    for (const std::string_view segment : segments)
        path.append(path.empty() ? "" : ".").append(segment);
    return path;
}

/// Takes the parameter's name off the end of `segments`, which leaves the module's path.
std::string takeSuffix(std::vector<std::string_view>& segments) {
    const auto first = std::ranges::find_if(segments.begin() + 1, segments.end(), [](std::string_view segment) {
        return segment == "weight" || segment.starts_with("weight_") || hasWord(parameterWords, segment);
    });
    if (first != segments.end()) {
        const std::string suffix = joined({first, segments.end()});
        segments.erase(first, segments.end());
        return suffix == "weight_packed" || suffix == "qweight" ? "weight" : suffix;
    }
    // Parameters that are no module of their own, such as `gate_up_proj_bias`.
    using Ending = std::pair<std::string_view, const char*>;
    for (const auto& [ending, suffix] : {Ending{"_bias", "bias"}, {"_blocks", "weight"}, {"_scales", "scales"}}) {
        if (segments.back().ends_with(ending)) {
            segments.back().remove_suffix(ending.size());
            return suffix;
        }
    }
    return "weight";
}

/// The position of the layer's number, or 0.
size_t findLayer(Segments segments) {
    for (size_t at = 1; at < segments.size(); ++at) {
        const std::string_view word = segments[at - 1];
        if (numberIn(segments[at]) >= 0 &&
            (hasWord(plainLayerWords, word) || word.ends_with("blocks") || word.ends_with("_layers") || word == "mtp"))
            return at;
    }
    return 0;
}

bool isLanguageModel(Tower tower) {
    return !isOutsideDecoder(tower);
}

/// The words of a name say most, but only the checkpoint's structure knows a projector inside a tower by any name.
Tower towerOf(Segments segments, const TowerMap::Places::value_type* place, const ModelFacts& facts) {
    const Tower named = roles::towerOf(segments, facts);
    const Tower placed = place ? place->second.tower : Tower::Text;
    return named == Tower::Text || (placed == Tower::Projector && named != Tower::Mtp) ? placed : named;
}

/// Layers of the same number under another prefix may be another stack's: a depth decoder's, or a second module's.
void tellStacksApart(Identity& identity, Segments prefix, const ModelFacts& facts) {
    const ConverterSteps* steps = ggufStepsIn(identity.tower, facts);
    const bool areStacksDescribed =
        steps && std::ranges::count(*steps, ConverterStep::Kind::SecondStack, &ConverterStep::kind) > 0;
    for (const std::string_view word : prefix) {
        if (findStep(steps, ConverterStep::Kind::SecondStack, {}, word))
            identity.stack = word;
        else if (!areStacksDescribed && !roles::isWrapper(word) && !hasWord(plainLayerWords, word) &&
                 !hasWord("encoder llm text_decoder", word))
            identity.strangePrefix = word;
    }
}

void placeInLayer(Identity& identity, std::vector<std::string_view> segments, size_t at, const ModelFacts& facts) {
    const Segments before = Segments(segments).first(at);
    identity.layer = numberIn(segments[at]);
    if (before.back() == "blk")
        identity.convention = Convention::Gguf;
    if (identity.tower == Tower::Text) {
        if (!hasWord(plainLayerWords, before.back()))
            identity.stack = before.back();
        // ChatGLM calls its only stack, a decoder, `transformer.encoder`.
        const bool isEncoder =
            std::ranges::count(before, "encoder") > 0 && std::ranges::count(before, "transformer") == 0;
        if (isEncoder || std::ranges::count(before, "enc") > 0)
            identity.stack.insert(0, identity.stack.empty() ? "encoder" : "encoder.");
        tellStacksApart(identity, before.first(at - 1), facts);
    }

    const auto textLayers = static_cast<int>(std::min<uint64_t>(facts.textLayers, 1'000'000));
    if (std::ranges::any_of(before, roles::namesMtp))
        identity.layer += textLayers;
    else if (identity.tower == Tower::Text && identity.stack.empty() && textLayers > 0 && identity.layer >= textLayers)
        identity.tower = Tower::Mtp;

    for (size_t i = at + 2; i < segments.size() && identity.expert < 0; ++i) {
        identity.expert = segments[i - 1] == "experts" ? numberIn(segments[i]) : -1;
        if (identity.expert >= 0)
            segments.erase(segments.begin() + static_cast<ptrdiff_t>(i));
    }
    identity.tail = joined(Segments(segments).subspan(at + 1));
}

void placeOutsideLayers(Identity& identity, Segments segments) {
    const bool hasGgufPrefix = segments.size() > 1 && hasWord("v a mm", segments.front());
    while (segments.size() > 1 && roles::isWrapper(segments.front()))
        segments = segments.subspan(1);
    identity.tail = joined(segments);
    if (hasGgufPrefix || hasWord(ggufOuterNames, identity.tail))
        identity.convention = Convention::Gguf;
}

/// How many steps of a name only lead to the module that holds the language model's layers.
size_t stepsToDecoder(std::string_view name, const Identity& identity, const ModelFacts& facts, size_t steps) {
    const std::string_view root = facts.towers ? parentOf(facts.towers->textLayers()) : "";
    const size_t count = static_cast<size_t>(std::ranges::count(root, '.')) + 1;
    return identity.tower == Tower::Text && !root.empty() && isWithin(name, root) && count + 1 == steps ? count : 0;
}

void takeRoleFromOutline(Identity& identity, const OutlineName& named, const ModelFacts& facts) {
    using Kind = OutlineRow::Place::Kind;
    const Kind place = named.row->place.kind;
    if (named.isGguf) {
        identity.convention = Convention::Gguf;
        identity.role = identity.tail;
        if (place == Kind::Projector || place == Kind::LayerProjector)
            identity.tower = Tower::Projector;
        return;
    }
    std::vector<std::string_view> segments = split(named.gguf, '.');
    if (named.row->isParameter)
        identity.suffix = takeSuffix(segments);
    Identity inGguf;
    placeOutsideLayers(inGguf, segments);
    identity.role = inGguf.tail;
    identity.convention = Convention::HuggingFace;
    identity.isMlx = facts.isMlx;
    if (place == Kind::Layer && identity.layer < 0)
        identity.layer = static_cast<int>(std::min<uint64_t>(facts.textLayers, 1'000'000));
}

/// Either of a layer's two stacks may be square, but together they fit only one way.
void orientStacks(const Model& model, std::vector<Identity>& identities) {
    std::unordered_map<std::string_view, size_t> downByHolder;
    for (size_t position = 0; position < identities.size(); ++position) {
        if (const std::string_view name = model.tensors[position]->name; name.ends_with(".experts.down_proj"))
            downByHolder[parentOf(name)] = position;
    }
    for (size_t position = 0; position < identities.size() && !downByHolder.empty(); ++position) {
        const Tensor& both = *model.tensors[position];
        const auto found =
            both.name.ends_with(".gate_up_proj") ? downByHolder.find(parentOf(both.name)) : downByHolder.end();
        const Shape down = found == downByHolder.end() ? Shape() : model.tensors[found->second]->data.shape;
        if (down.size() != 3 || elementCount(down) == 0)
            continue;
        const bool inputsFirst = both.data.shape == Shape{down[0], down[2], 2 * down[1]};
        if (inputsFirst || both.data.shape == Shape{down[0], 2 * down[2], down[1]})
            identities[position].hasInputsFirst = identities[found->second].hasInputsFirst = inputsFirst;
    }
}

} // namespace

std::string_view familyName(Family family) {
    return familyNames[static_cast<size_t>(family)].name;
}

QString familyTitle(Family family) {
    return msg(familyNames[static_cast<size_t>(family)].title);
}

Family familyOfTower(Tower tower) {
    constexpr std::array families{Family::Other,      Family::Mtp,       Family::VisionTower,
                                  Family::AudioTower, Family::Projector, Family::Other};
    return families[static_cast<size_t>(tower)];
}

const std::string& projectorTypeFor(Tower tower, const ModelFacts& facts) {
    const bool isAudio = tower == Tower::Audio || (tower == Tower::Projector && facts.projector.empty());
    return isAudio && !facts.audioProjector.empty() ? facts.audioProjector : facts.projector;
}

const ConverterSteps* ggufStepsIn(Tower tower, const ModelFacts& facts) {
    if (isLanguageModel(tower))
        return facts.rules && facts.rules->transforms ? &*facts.rules->transforms : nullptr;
    const Projector* projector = findProjectorType(projectorTypeFor(tower, facts));
    return projector && projector->transforms ? &*projector->transforms : nullptr;
}

const ConverterSteps* mlxStepsIn(Tower tower, const ModelFacts& facts) {
    return isLanguageModel(tower) && facts.rules && facts.rules->mlxTransforms ? &*facts.rules->mlxTransforms : nullptr;
}

bool isNamedLikeLinear(const Identity& identity) {
    const std::string_view last = std::string_view(identity.tail).substr(identity.tail.rfind('.') + 1);
    if (identity.family == Family::Router || identity.family == Family::Norms || last.starts_with("c_"))
        return false;
    const auto isInLast = [last](std::string_view word) { return last.contains(word); };
    return std::ranges::any_of(std::array{"proj", "fc", "dense", "linear", "qkv", "lm_head"}, isInLast) ||
           hasWord("w1 w2 w3 wq wk wv wo query key value 0 1 2 3", last);
}

Identity identify(std::string_view name, const ModelFacts& facts) {
    std::vector<std::string_view> segments = split(name.substr(name.rfind('/') + 1), '.');
    Identity identity;
    identity.suffix = takeSuffix(segments);
    const TowerMap::Places::value_type* place = facts.towers ? facts.towers->find(name) : nullptr;
    identity.tower = towerOf(segments, place, facts);
    if (const size_t at = findLayer(segments); at > 0)
        placeInLayer(identity, std::move(segments), at, facts);
    else
        placeOutsideLayers(identity,
                           Segments(segments).subspan(stepsToDecoder(name, identity, facts, segments.size())));

    if (const OutlineName named = findInOutline(name, identity, facts); named.row) {
        takeRoleFromOutline(identity, named, facts);
    } else if (identity.convention == Convention::Gguf) {
        identity.role = identity.tail;
        if (facts.hasSwappedVisionFfn && identity.tower == Tower::Vision && hasWord("ffn_up ffn_down", identity.role))
            identity.role = identity.role == "ffn_up" ? "ffn_down" : "ffn_up";
    } else {
        roles::Role role = roles::lookUp(identity, facts);
        if (facts.towers && role.name.empty() && identity.tower == Tower::Text && identity.layer < 0) {
            if (const std::string_view listed = facts.towers->roleOf(parentOf(name)); !listed.empty())
                role = {listed, Convention::HuggingFace};
        }
        identity.role = role.name;
        identity.convention = role.convention;
        identity.isMlx = facts.isMlx;
    }
    identity.isOfModule = name.ends_with(".weight");
    identity.family = roles::familyOf(identity);
    if (identity.family == Family::Other && identity.tower == Tower::Text && place)
        identity.family = Family::LanguageModel;
    return identity;
}

std::vector<Identity> identifyAll(const Model& model, const ModelFacts& facts) {
    ModelFacts known = facts;
    if (known.architecture.empty())
        known.setArchitecture(architectureShownBy(model));
    std::vector<Identity> identities;
    identities.reserve(model.tensors.size());
    for (const TensorPtr& tensor : model.tensors)
        identities.push_back(model.format == Format::Npy ? Identity() : identify(tensor->name, known));
    orientStacks(model, identities);
    return identities;
}

} // namespace ws
