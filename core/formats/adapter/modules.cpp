#include "core/formats/adapter/modules.h"

#include "core/model/reorder.h"
#include "core/model/stripes.h"

#include <cmath>

namespace ws::adapter {
namespace {

using enum Piece;
using Style = Adapter::Style;

TensorData inShape(const TensorData& data, Shape shape) {
    return taken(data, {.count = data.elements()}, std::move(shape));
}

/// [out, in, height, width] as [out, in · height · width].
TensorData flattened(const TensorData& data) {
    return inShape(data, {data.shape.front(), data.elements() / data.shape.front()});
}

struct Pair {
    TensorData down;
    TensorData up;
    bool isOfEmbedding = false;

    [[noreturn]] void refuseShapes() const {
        fail("its factors, %1 and %2, do not fit each other", formatShape(down.shape), formatShape(up.shape));
    }

    Factors checked(Factors factors) const {
        const Shape& tall = factors.up.shape;
        const Shape& wide = factors.down.shape;
        if (tall.size() != wide.size() || tall.size() > 3 || tall.back() != wide[wide.size() - 2] ||
            (tall.size() == 3 && tall.front() != wide.front()))
            refuseShapes();
        return factors;
    }
};

Pair pairOf(const Module& module) {
    const bool isOfEmbedding = module.find(EmbeddingDown) || module.find(EmbeddingUp);
    const TensorPtr down = module.find(isOfEmbedding ? EmbeddingDown : Down);
    const TensorPtr up = module.find(isOfEmbedding ? EmbeddingUp : Up);
    if (!down && !up)
        fail("both its factors are missing");
    if (!down || !up)
        fail("it is half a LoRA pair, whose %1 factor is missing", down ? "up (B)" : "down (A)");
    if (isOfEmbedding && (module.find(Down) || module.find(Up)))
        fail("it has the factors of both an embedding and a linear layer");
    Pair pair{down->values(), up->values(), isOfEmbedding};
    if (pair.down.elements() == 0 || pair.up.elements() == 0)
        fail("its factors are empty, as when a sharded training saves without gathering them");
    if (pair.down.shape.size() < 2 || pair.up.shape.size() < 2)
        pair.refuseShapes();
    return pair;
}

/// PyTorch's order, for a linear layer or a convolution.
Product plainProduct(const Module& module, const Pair& pair, std::string name) {
    if (pair.up.elements() != pair.up.shape[0] * pair.up.shape[1])
        fail("its up factor is a kernel of several positions");
    Shape shape = pair.down.shape;
    shape.front() = pair.up.shape.front();
    TensorData down = flattened(pair.down);
    if (const TensorPtr core = module.find(Core)) {
        const Shape& kernel = core->data.shape;
        if (kernel.size() < 3 || core->data.elements() == 0 || kernel[1] != down.shape[0] || down.shape[1] != shape[1])
            fail("its core, %1, does not fit its factors", formatShape(kernel));
        const uint64_t positions = core->data.elements() / kernel[0] / kernel[1];
        down = flattened(ws::productOf({transposed(down), inShape(core->values(), {kernel[0], kernel[1], positions})}));
        shape.resize(2);
        shape.insert(shape.end(), kernel.begin() + 2, kernel.end());
    }
    return {std::move(name), shape, {.factors = pair.checked({flattened(pair.up), down})}};
}

void turn(Product& product) {
    product.adaptation = product.adaptation.mirrored();
    product.shape = mirrored(product.shape);
}

/// Expert `e` owns a run of rows of the down factor, but every `experts`-th column of the up factor.
Product expertProduct(const Pair& pair, uint64_t rank, std::string name) {
    const Shape& down = pair.down.shape;
    const Shape& up = pair.up.shape;
    if (down.size() != 2 || up.size() != 2 || down[0] != up[1])
        pair.refuseShapes();
    const uint64_t experts = down[0] / rank;
    const Factors factors{inShape(transposed(inShape(pair.up, {up[0] * rank, experts})), {experts, up[0], rank}),
                          inShape(pair.down, {experts, rank, down[1]})};
    return {std::move(name), factors.shape(), {.factors = factors, .isOfExperts = true}};
}

void scaleBy(Product& product, double scale) {
    if (std::optional<Factors>& factors = product.adaptation.factors)
        factors->scale = scale;
}

void addLengths(Product& product, const Module& module) {
    const TensorPtr lengths = module.find(Lengths);
    if (!lengths)
        return;
    Adaptation& adaptation = product.adaptation;
    const Shape& shape = lengths->data.shape;
    // LyCORIS can also measure along the inputs, and then has them as the second axis.
    if (lengths->name.ends_with(".dora_scale") && shape.size() >= 2 && shape[0] == 1 && product.shape[0] != 1)
        adaptation.areLengthsOfColumns = true;
    const bool isOfColumns = adaptation.areLengthsOfColumns;
    if (isOfColumns && squeezed(product.shape).size() > 2)
        fail("its DoRA lengths run along a kernel’s inputs");
    if (lengths->data.elements() != product.shape[isOfColumns ? 1 : 0])
        fail("its DoRA lengths, %1, do not fit %2", formatShape(shape), formatShape(product.shape));
    if (isOfColumns)
        product.shape.resize(2);
    adaptation.lengths = lengths->values();
    adaptation.unseen.push_back(lengths);
}

void verifyLengths(const Module& module, bool areExpected) {
    if (areExpected != (module.find(Lengths) != nullptr))
        fail(areExpected ? "the config says DoRA, but its lengths are missing"
                         : "it has DoRA’s lengths, but the config does not say DoRA");
}

[[noreturn]] void refuseRank(uint64_t stated, uint64_t found) {
    fail("the config gives it rank %1 and its factors have rank %2, so the config may be another adapter’s", stated,
         found);
}

} // namespace

TensorPtr Module::find(Piece piece) const {
    const auto found = pieces.find(piece);
    return found == pieces.end() ? nullptr : found->second;
}

Rules::Rules(Adapter& adapter) : m_adapter(adapter) {
    if (adapter.style == Style::LlamaCpp)
        readGgufKeys(adapter);
    else if (adapter.style == Style::Diffusion)
        readDiffusionHeader(adapter);
    else if (adapter.style == Style::Mlx && adapter.config)
        readMlxConfig(adapter);
    else if (adapter.config)
        m_peft.emplace_back(adapter.config->root()).describe(adapter);
}

void Rules::readMlxConfig(Adapter& adapter) {
    const Json config = adapter.config->root();
    adapter.base = displayText(config["model"].string());
    const std::string_view method = config["fine_tune_type"].string();
    if (method == "full") {
        adapter.method = msg("Full tune");
        return;
    }
    if (!method.empty() && !hasWord("lora dora", method))
        adapter.refusals << msg("Its fine_tune_type is \"%1\", and only LoRA and DoRA can be fused.", method);
    m_scale = config["lora_parameters"]["scale"].number().value_or(NAN);
    if (!std::isfinite(static_cast<float>(m_scale))) {
        adapter.refusals << msg("Its config does not give the scale as a number under lora_parameters.");
        m_scale = 1;
    }
    for (const Json field : config["lora_parameters"].children()) {
        // MLX itself has long ignored alpha.
        if (!hasWord("rank scale dropout keys alpha", field.key()) && !hasWord("false null 0", field.raw()))
            adapter.doubts << msg("Its config switches on \"%1\", and it is not known what that does.", field.key());
    }
}

void Rules::readGgufKeys(Adapter& adapter) {
    const Metadata& keys = adapter.stored->metadata();
    for (const char* key : {"general.base_model.0.repo_url", "general.base_model.0.name"}) {
        if (adapter.base.isEmpty())
            adapter.base = displayText(keys.string(key)).remove("https://huggingface.co/");
    }
    if (const std::string_view type = keys.string("adapter.type"); type != "lora")
        adapter.refusals << msg("Its adapter.type is \"%1\", and only LoRA and DoRA can be fused.", type);
    const Value* alpha = keys.find("adapter.lora.alpha");
    const bool isNumber = alpha && alpha->itemType == ValueType::F32 && !alpha->isArray;
    m_scale = isNumber ? load<float>(alpha->bytes.data()) : 0;
    if (alpha && (!isNumber || !std::isfinite(m_scale)))
        adapter.refusals << msg("Its adapter.lora.alpha is no finite FLOAT32.");
    for (const auto& [key, value] : keys.entries) {
        if (key == "adapter.alora.invocation_tokens" && value->size() > 0)
            adapter.refusals << msg("It is an aLoRA, which acts only from its trigger tokens on. No fused weight can "
                                    "do that (%1).",
                                    key);
        else if (key.starts_with("adapter.") &&
                 !hasWord("type lora.alpha lora.task_name lora.prompt_prefix alora.invocation_tokens",
                          std::string_view(key).substr(key.find('.') + 1)))
            adapter.doubts << msg("It has the key %1, and it is not known what that does.", key);
    }
}

void Rules::readDiffusionHeader(Adapter& adapter) {
    const Metadata& keys = adapter.stored->metadata();
    if (const std::string_view text = keys.string("lora_adapter_metadata"); !text.empty()) {
        m_header = attempt([&] { return JsonDocument::parse(std::string(text)); }).value_or(nullptr);
        if (!m_header || !m_header->root().isObject())
            adapter.refusals << msg("Its scale is in the header’s lora_adapter_metadata, which is no JSON object.");
    }
    std::set<std::string> networks;
    for (const Json field : m_header ? m_header->root().children() : std::vector<Json>())
        networks.emplace(field.key().substr(0, field.key().rfind('.') + 1));
    // A longer prefix is tried before an empty one.
    for (const std::string& network : networks | std::views::reverse)
        m_peft.emplace_back(m_header->root(), network).describe(adapter);
    for (const char* key : {"ss_base_model_version", "modelspec.architecture", "ss_sd_model_name"}) {
        if (adapter.base.isEmpty())
            adapter.base = displayText(keys.string(key));
    }
}

const PeftSettings* Rules::settingsFor(const Module& module) const {
    const auto found =
        std::ranges::find_if(m_peft, [&](const PeftSettings& each) { return module.path.starts_with(each.prefix()); });
    return found == m_peft.end() ? nullptr : &*found;
}

std::string Rules::weightNameOf(const Module& module) const {
    if (m_adapter.style == Style::LlamaCpp)
        return module.path;
    if (module.path.contains('.'))
        return module.path + ".weight";
    // Where kohya had dots cannot be told, except around a number. That is enough to show the layers.
    static const QRegularExpression number(R"(_(\d+)_)");
    return QString::fromStdString(module.path).replace(number, R"(.\1.)").toStdString() + ".weight";
}

std::vector<uint64_t> Rules::tokenIdsOf(const Module& module) const {
    const PeftSettings* settings = settingsFor(module);
    return settings ? settings->tokenIdsOf(module.path) : std::vector<uint64_t>();
}

Product Rules::productOf(const Module& module) const {
    const PeftSettings* settings = settingsFor(module);
    if (settings && module.find(Alpha))
        fail("it has both an alpha and PEFT’s settings, so its scale is in doubt");
    Product product = settings                             ? byPeft(module, *settings)
                      : m_adapter.style == Style::Mlx      ? byMlx(module)
                      : m_adapter.style == Style::LlamaCpp ? byLlamaCpp(module)
                                                           : byDiffusionTools(module);
    addLengths(product, module);
    return product;
}

Product Rules::byPeft(const Module& module, const PeftSettings& settings) const {
    const Pair pair = pairOf(module);
    const uint64_t found = pair.down.shape.front();
    verifyLengths(module, settings.isOn("use_dora"));

    // A key does not name a targeted parameter, and a bare name in the config could be any module's.
    const std::vector<std::string> parameters = settings.parametersOf(module.path);
    const bool isWeight = parameters == std::vector<std::string>{"weight"};
    if (!parameters.empty() && (isWeight || module.wrappers > 1 || found != settings.rankOf(module.path))) {
        if (std::cmp_not_equal(parameters.size(), module.wrappers))
            fail("the config targets %1 parameters of its module, and the file has factors for %2", parameters.size(),
                 module.wrappers);
        const std::string name = module.path + '.' + parameters[parameters.size() - 1 - module.depth];
        const uint64_t rank = settings.rankOf(name);
        if (found % rank != 0)
            refuseRank(rank, found);
        Product product = found == rank ? plainProduct(module, pair, name) : expertProduct(pair, rank, name);
        scaleBy(product, settings.scaleOf(name));
        return product;
    }

    if (const uint64_t rank = settings.rankOf(module.path); rank != found)
        refuseRank(rank, found);
    Product product = plainProduct(module, pair, weightNameOf(module));
    scaleBy(product, settings.scaleOf(module.path));
    // The flag holds only for the layers that GPT-2 stores [in, out], and not for a head beside them.
    const std::string_view layer = std::string_view(module.path).substr(module.path.rfind('.') + 1);
    if (product.shape.size() == 2 &&
        (pair.isOfEmbedding || (settings.isOn("fan_in_fan_out") && hasWord("c_attn q_attn c_proj c_fc", layer))))
        turn(product);
    return product;
}

Product Rules::byMlx(const Module& module) const {
    const Pair pair = pairOf(module);
    const Json config = m_adapter.config ? m_adapter.config->root() : Json();
    verifyLengths(module, config["fine_tune_type"].string() == "dora");
    const std::string_view layer = std::string_view(module.path).substr(module.path.rfind('.') + 1);
    const bool isEmbedding = layer.starts_with("embed_tokens") || layer.ends_with("embeddings") ||
                             hasWord("embed_in embedding wte wpe", layer);
    // `lora_a` takes the input. A linear layer keeps both factors transposed, and an embedding looks up rows of the
    // first.
    Factors factors =
        pair.down.shape.size() == 3 ? pair.checked({pair.up, pair.down}) : pair.checked({pair.down, pair.up});
    if (factors.up.shape.size() == 2 && !isEmbedding)
        factors = factors.mirrored();
    if (const auto rank = config["lora_parameters"]["rank"].count(); rank && *rank != factors.rank())
        refuseRank(*rank, factors.rank());
    factors.scale = m_scale;
    return {weightNameOf(module), factors.shape(), {.factors = factors}};
}

Product Rules::byLlamaCpp(const Module& module) const {
    const Pair pair = pairOf(module);
    Factors factors = pair.checked(module.path.ends_with("token_embd.weight") ? Factors{pair.down, transposed(pair.up)}
                                                                              : Factors{pair.up, pair.down});
    factors.scale = m_scale == 0 ? 1 : m_scale / static_cast<double>(factors.rank());
    return {weightNameOf(module), factors.shape(), {.factors = factors}};
}

Product Rules::byDiffusionTools(const Module& module) const {
    const Pair pair = pairOf(module);
    Product product = plainProduct(module, pair, weightNameOf(module));
    const TensorPtr alpha = module.find(Alpha);
    if (alpha && alpha->data.elements() != 1)
        fail("its alpha is not one number");
    if (std::optional<Factors>& factors = product.adaptation.factors; alpha && factors) {
        factors->alpha = alpha->values();
        factors->scale = 1 / static_cast<double>(pair.down.shape.front());
    }
    if (pair.isOfEmbedding && product.shape.size() == 2)
        turn(product);
    return product;
}

} // namespace ws::adapter
