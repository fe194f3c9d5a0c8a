#include "core/formats/adapter/folding.h"

#include "core/formats/adapter/modules.h"
#include "core/formats/adapter/recognition.h"
#include "core/formats/checks.h"
#include "core/formats/open.h"
#include "core/formats/packed/schemes.h"
#include "core/model/arithmetic.h"

namespace ws::adapter {
namespace {

/// One tensor of the folded form, while its pieces come together.
struct Target {
    Shape shape;
    Adaptation adaptation;
    TensorPtr whole;
    QString fault; ///< a clause
};

class AdapterFolder {
public:
    explicit AdapterFolder(Adapter& adapter) : m_adapter(adapter), m_rules(adapter) {}

    std::vector<TensorPtr> run() {
        for (const TensorPtr& tensor : m_adapter.stored->tensors)
            sort(tensor);
        for (auto& [place, module] : m_modules) {
            throwIfJobStopped();
            module.wrappers = wrappersAround(module.path);
            addModule(module);
        }
        std::vector<TensorPtr> tensors;
        tensors.reserve(m_targets.size());
        for (auto& [name, target] : m_targets)
            tensors.push_back(finish(name, target));
        std::ranges::sort(tensors, {}, &Tensor::id);
        return tensors;
    }

private:
    void sort(const TensorPtr& tensor) {
        if (const std::string_view method = otherMethodOf(tensor->name);
            !method.empty() && m_adapter.refusals.isEmpty()) {
            m_adapter.method = displayText(method);
            m_adapter.refusals << msg("Its method is %1, and only LoRA and DoRA can be fused.", method);
        }
        const Key key = parseKey(tensor->name, m_adapter.style);
        if (key.piece < Piece::Whole) {
            Module& module = m_modules[{key.path, key.depth}];
            module.path = key.path;
            module.depth = key.depth;
            if (!module.pieces.emplace(key.piece, tensor).second)
                addUnusable(tensor, msg("the adapter has it twice, under two names"));
        } else if (key.piece == Piece::Unknown) {
            addUnusable(tensor, msg("it is no part of a LoRA that Weightsmith knows"));
        } else {
            addWhole(key, tensor);
        }
    }

    void addUnusable(const TensorPtr& tensor, const QString& fault) {
        Target& target = m_targets[tensor->name];
        target.adaptation.stored.push_back(tensor);
        target.fault = fault;
    }

    /// PEFT writes a saved module twice when it has been resized.
    void addWhole(const Key& key, const TensorPtr& tensor) {
        Target& target = m_targets[key.path];
        target.adaptation.stored.push_back(tensor);
        if (key.piece == Piece::Spare || target.whole)
            return;
        target.whole = tensor;
        target.adaptation.isStartFrozen = key.piece == Piece::FrozenWhole;
    }

    int wrappersAround(const std::string& path) const {
        return std::prev(m_modules.upper_bound({path, std::numeric_limits<int>::max()}))->first.second + 1;
    }

    Target& targetOf(const std::string& name, const Module& module, std::initializer_list<Piece> pieces) {
        Target& target = m_targets[name];
        for (const Piece piece : pieces) {
            if (const TensorPtr tensor = module.find(piece))
                target.adaptation.stored.push_back(tensor);
        }
        return target;
    }

    static void addDifference(Target& target, const TensorData& difference) {
        std::optional<TensorData>& sum = target.adaptation.difference;
        if ((sum || target.adaptation.factors) && elementCount(target.shape) != difference.elements()) {
            target.fault = msg("its parts differ in shape");
            return;
        }
        sum = sum ? weightedSum(1, *sum, 1, difference) : difference;
        target.shape = difference.shape;
    }

    void addModule(const Module& module) {
        using enum Piece;
        const std::string weight = m_rules.weightNameOf(module);
        const std::string bias = weight.substr(0, weight.rfind('.')) + ".bias";
        // kohya's tools give every module an alpha, whatever else it has.
        const bool hasProduct = module.pieces.begin()->first <= UpBias &&
                                (module.pieces.size() == 1 || std::ranges::any_of(module.pieces, [](const auto& entry) {
                                     return entry.first <= UpBias && entry.first != Alpha;
                                 }));
        if (hasProduct)
            addProduct(module, bias);
        if (const TensorPtr difference = module.find(Difference))
            addDifference(targetOf(weight, module, {Difference}), difference->data);
        if (const TensorPtr difference = module.find(BiasDifference))
            addDifference(targetOf(bias, module, {BiasDifference}), difference->data);
        if (const TensorPtr rows = module.find(TokenRows))
            addTokenRows(targetOf(weight, module, {TokenRows}), module, rows->data);
    }

    void addProduct(const Module& module, const std::string& biasName) {
        using enum Piece;
        const Result<Product> product = attempt([&] { return m_rules.productOf(module); });
        Target& target = targetOf(product ? product->name : m_rules.weightNameOf(module), module,
                                  {Down, Up, EmbeddingDown, EmbeddingUp, Core, Alpha, Lengths});
        if (!product || target.adaptation.factors) {
            target.fault = product ? msg("the adapter has it twice, under two names") : product.error().message();
            targetOf(m_rules.weightNameOf(module), module, {UpBias}).fault = target.fault;
            return;
        }
        Adaptation made = product->adaptation;
        made.stored = std::move(target.adaptation.stored);
        made.isStartFrozen = target.adaptation.isStartFrozen;
        target.adaptation = std::move(made);
        target.shape = product->shape;
        if (target.adaptation.lengths)
            m_adapter.method = "DoRA";
        if (const TensorPtr upBias = module.find(UpBias); upBias && product->adaptation.factors)
            addDifference(targetOf(biasName, module, {UpBias}), scaledLike(*product->adaptation.factors, upBias->data));
    }

    static TensorData scaledLike(const Factors& factors, const TensorData& data) {
        return computed(data.shape, [factors, data](uint64_t first, std::span<float> values) {
            data.readValues(first, values);
            const auto scale = static_cast<float>(factors.wholeScale());
            for (float& value : values)
                value *= scale;
        });
    }

    void addTokenRows(Target& target, const Module& module, const TensorData& rows) const {
        const auto ids = attempt([&] { return m_rules.tokenIdsOf(module); });
        if (!ids || rows.shape.size() != 2 || rows.shape.front() != ids->size() || rows.elements() == 0) {
            target.fault = ids ? msg("the config lists %1 trainable tokens for it, and its rows are %2", ids->size(),
                                     formatShape(rows.shape))
                               : ids.error().message();
            return;
        }
        target.adaptation.tokenIds = *ids;
        target.adaptation.tokenRows = rows;
    }

    /// What the folded tensor shows: the delta, or where there is none the new values. Throws a clause.
    static TensorData valuesOf(Target& target) {
        Adaptation& adaptation = target.adaptation;
        if (!target.fault.isEmpty())
            throw Error(target.fault);
        const bool adds = adaptation.factors || adaptation.difference;
        for (const TensorPtr& part : adaptation.stored) {
            if (const QString reason = part->whyUnusable(); !reason.isEmpty() && part->whyMissing.isEmpty())
                throw Error(reason);
            if (adds && !part->data.type->holdsWeights() && !part->name.ends_with(".alpha"))
                fail("it holds %1, and no weights", part->data.type->name);
        }
        if (target.whole) {
            adaptation.start = target.whole->values();
            verifyStart(target, adds);
            if (adds || adaptation.tokenRows)
                adaptation.unseen.push_back(target.whole);
        }
        for (const std::optional<TensorData>& values :
             {adaptation.delta(target.shape), adaptation.tokenRows, adaptation.start}) {
            if (values)
                return *values;
        }
        fail("only PEFT’s copy of the original is there, and not the trained tensor");
    }

    static void verifyStart(const Target& target, bool adds) {
        const Shape& shape = target.whole->data.shape;
        const Adaptation& adaptation = target.adaptation;
        if (adds && shape != target.shape)
            fail("it is saved as %1, and its change is %2", formatShape(shape), formatShape(target.shape));
        if (const std::optional<TensorData>& rows = adaptation.tokenRows;
            rows &&
            (shape.size() != 2 || shape[1] != rows->shape[1] || std::ranges::max(adaptation.tokenIds) >= shape[0]))
            fail("its trainable tokens do not fit the %1 that it is saved as", formatShape(shape));
    }

    static TensorPtr finish(const std::string& name, Target& target) {
        const Result<TensorData> values = attempt([&] { return valuesOf(target); });
        const Adaptation& adaptation = target.adaptation;
        const Tensor& first = *adaptation.stored.front();
        Tensor tensor{.name = name, .data = values.value_or(first.data), .shard = first.shard, .id = first.id};
        if (!values)
            tensor.whyOpaque = values.error().message();
        for (const TensorPtr& part : adaptation.stored) {
            tensor.whyMissing = std::max(tensor.whyMissing, part->whyMissing);
            tensor.change = std::max(tensor.change, part->change);
        }
        if (adaptation.factors || adaptation.stored.size() > 1) {
            const char* scheme = adaptation.lengths ? "DoRA" : adaptation.factors || !values ? "LoRA" : "Saved";
            tensor.packing = std::make_shared<Packing>(Packing{packed::schemeNamed(scheme), adaptation.stored});
        }
        tensor.adaptation = std::make_shared<Adaptation>(std::move(target.adaptation));
        return std::make_shared<Tensor>(std::move(tensor));
    }

    Adapter& m_adapter;
    Rules m_rules;
    std::map<std::pair<std::string, int>, Module> m_modules; ///< by path and depth
    std::map<std::string, Target> m_targets;
};

void reportFaults(Model& model, const Adapter& adapter) {
    for (const QString& refusal : adapter.refusals)
        report(model, Problem::Severity::Warning, msg("This adapter cannot be fused. %1", refusal));
    for (const QString& doubt : adapter.doubts + QStringList{adapter.changedBase}) {
        if (!doubt.isEmpty())
            report(model, Problem::Severity::Warning, msg("This adapter may not fuse as it was trained. %1", doubt));
    }
    GroupedMessages faults;
    for (const TensorPtr& tensor : model.tensors) {
        if (!tensor->whyOpaque.isEmpty() && adapter.refusals.isEmpty())
            faults.add(msg("Cannot be fused, as %1", tensor->whyOpaque), tensor->name);
    }
    report(model, Problem::Severity::Warning, faults);
}

} // namespace
} // namespace ws::adapter

namespace ws {

ModelPtr foldedIfAdapter(const ModelPtr& model) {
    std::optional<Adapter> adapter = model->adapter ? std::nullopt : adapter::recognise(model);
    if (!adapter)
        return model;
    auto folded = std::make_shared<Model>(*model);
    folded->tensors = adapter::AdapterFolder(*adapter).run();
    // Without its scale, the product is not the delta.
    for (TensorPtr& tensor : folded->tensors) {
        if (!adapter->refusals.isEmpty() && tensor->packing && tensor->whyOpaque.isEmpty())
            std::const_pointer_cast<Tensor>(tensor)->whyOpaque = msg("it is not known what this adapter adds");
    }
    if (adapter->config && hasWord("adapter_model adapters", folded->name.toStdString()))
        folded->name = folderTitle(folded->folder);
    adapter->baseTitle = adapter->base.contains("/snapshots/") ? folderTitle(adapter->base) : adapter->base;
    adapter::reportFaults(*folded, *adapter);
    folded->adapter = std::make_shared<Adapter>(*std::move(adapter));
    return folded;
}

} // namespace ws
