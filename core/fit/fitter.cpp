#include "core/fit/fitter.h"

#include "core/converter/converter.h"
#include "core/edit/encode/output_type.h"
#include "core/edit/quantize/exemption.h"
#include "core/formats/gguf/gguf.h"
#include "core/quality/quality_text.h"

namespace ws {
namespace {

/// Before calibration, a matrix of ones tells which types will be possible.
std::shared_ptr<const ImportanceMatrix> importanceOrStandIn(const Probes& probes) {
    if (probes.importance)
        return probes.importance;
    auto ones = std::make_shared<ImportanceMatrix>();
    for (const FitMatrix& matrix : probes.matrices) {
        const Shape& shape = matrix.tensor->data.shape;
        ones->byTensor[matrix.tensor->name] = std::make_shared<std::vector<float>>(importanceLength(shape), 1.0F);
    }
    return ones;
}

Type originOf(const FitMatrix& matrix) {
    return unrounded(matrix.tensor->data).type;
}

bool needsEightBits(const Model& model, const Tensor& tensor) {
    const Architecture* rules = findArchitecture(model.metadata().string("general.architecture"));
    return rules && hasPiece(rules->constraints.eightBitsAtLeast, tensor.name);
}

uint64_t paddedBytes(const Model& model, uint64_t bytes) {
    return roundUp(bytes, gguf::alignmentOf(model.metadata()));
}

} // namespace

FitSubject FitSubject::of(const ModelPtr& model) {
    return {model, [model](const QuantRecipe& recipe, const ImportanceMatrix* importance) {
                return planQuantization(*model, recipe, importance);
            }};
}

FitSubject FitSubject::ofFolder(const ModelPtr& folder, const Edit& converted, const Preset* projectorPreset) {
    return {converted.result, [=](const QuantRecipe& recipe, const ImportanceMatrix* importance) {
                return planConversion(*folder, converted, recipe, projectorPreset, importance);
            }};
}

QString Fit::describe() const {
    const QString size = msg("%1 (%2)", formatDecimalBytes(plan.outputBytes()), formatBytes(plan.outputBytes()));
    return divergence ? msg("%1, with a predicted KL divergence of %2", size, formatDivergence(*divergence))
                      : msg("%1. Its divergence cannot be predicted, as a type or a tensor in it was not probed", size);
}

Fitter::Fitter(FitSubject subject, QuantRecipe recipe, const std::vector<Type>& types, ProbesPtr probes, Depth depth)
    : m_subject(std::move(subject)),
      m_recipe(std::move(recipe)),
      m_probes(std::move(probes)),
      m_importance(importanceOrStandIn(*m_probes)),
      m_depth(depth),
      m_sensitivities(sensitivitiesOf(*m_probes, depth)) {
    // Towers and routers cannot be probed, so they get Q8_0 if they are to be quantized.
    m_recipe.preset = &parsePreset("Q8_0");
    m_recipe.isPure = true;
    m_recipe.like = nullptr;
    QuantPlan plain = m_subject.plan(m_recipe, m_importance.get());
    throwIfAny(plain.errors);
    m_rows = std::move(plain.rows);
    m_parameters = plain.after.parameters;
    if (const ModelPtr projector = plain.edit.result->pendingProjector())
        m_parameters += takeInventory(*projector).total.parameters;

    GroupedMessages notices;
    m_otherBytes = plain.outputBytes();
    for (size_t matrix = 0; matrix < m_probes->matrices.size(); ++matrix) {
        const QuantRow& row = m_rows[m_probes->matrices[matrix].position];
        if (row.isDeparture)
            continue;
        m_otherBytes -= paddedBytes(*m_subject.model, row.bytes);
        addItem(matrix, types, notices);
    }
    m_notices = m_probes->notices + notices.messages();
    m_smallest = m_otherBytes + knapsack::totalOf(m_items, knapsack::Choice(m_items.size())).bytes;
    if (m_probes->errors.empty())
        return;
    // The keys that name the types and the importance matrix take some bytes too.
    const QuantPlan least =
        m_subject.plan(recipeFor(knapsack::Choice(m_items.size()), FitSize{m_smallest}.text()), m_importance.get());
    throwIfAny(least.errors);
    m_otherBytes = m_otherBytes + least.outputBytes() - m_smallest;
    m_smallest = least.outputBytes();
}

std::optional<double> Fitter::errorOf(const FitMatrix& matrix, Type type) const {
    if (type == originOf(matrix) || m_probes->errors.empty())
        return 0;
    const TypeErrors& errors = m_probes->errors.at(matrix.tensor->name);
    return errors.contains(type) ? std::optional(errors.at(type)) : std::nullopt;
}

std::vector<Type> Fitter::candidatesFor(const FitMatrix& fitted, const std::vector<Type>& types,
                                        GroupedMessages& notices) const {
    const Tensor& tensor = *fitted.tensor;
    const Type origin = originOf(fitted);
    const bool isWeighed = importanceFor(tensor, m_importance.get()) != nullptr;
    const double fewestBits = needsEightBits(*m_subject.model, tensor) ? 8 : 0;
    const auto isPossible = [&](Type type) {
        return type == origin || (type->fitsRow(rowLength(tensor.data.shape)) && errorOf(fitted, type) &&
                                  (isWeighed || !type->needsImportance()) && type->bitsPerWeight() >= fewestBits &&
                                  type->bitsPerWeight() < origin->bitsPerWeight());
    };
    std::vector<Type> possible;
    std::ranges::copy_if(types.empty() ? usualFitTypes() : types, std::back_inserter(possible), isPossible);
    if (possible.empty() && !types.empty()) {
        for (const Type type : types) {
            const Type substitute = usableType(type, Format::Gguf, tensor.data.shape);
            possible.push_back(isPossible(substitute)      ? substitute
                               : isPossible(types::q8Zero) ? types::q8Zero
                                                           : origin);
        }
        notices.add(msg("These tensors can take none of the candidate types, so they get others"), tensor.name);
    }
    if (types.empty())
        possible.push_back(origin);
    return possible;
}

void Fitter::addItem(size_t matrix, const std::vector<Type>& types, GroupedMessages& notices) {
    const FitMatrix& fitted = m_probes->matrices[matrix];
    const Tensor& tensor = *fitted.tensor;
    if (!m_sensitivities[matrix].isHeard && !m_probes->errors.empty())
        notices.add(msg("llama.cpp does not use these matrices when it reads a text, so they count as of the usual "
                        "sensitivity"),
                    tensor.name);

    const auto optionOf = [&](Type type) {
        uint64_t bytes = paddedBytes(*m_subject.model, storedBytes(type, tensor.data.elements()));
        for (const TensorPtr& part : type == tensor.data.type ? tensor.parts() : std::vector<TensorPtr>())
            bytes += paddedBytes(*m_subject.model, part->data.bytes);
        return std::pair(bytes, m_sensitivities[matrix].perError * errorOf(fitted, type).value_or(0));
    };
    std::map<uint64_t, std::pair<double, Type>> bySize;
    for (const Type type : candidatesFor(fitted, types, notices)) {
        const auto [bytes, cost] = optionOf(type);
        if (const auto [entry, isNew] = bySize.try_emplace(bytes, cost, type); !isNew && cost < entry->second.first)
            entry->second = {cost, type};
    }
    m_matrices.push_back(matrix);
    m_items.emplace_back();
    m_types.emplace_back();
    for (const auto& [bytes, best] : bySize) {
        // More bytes for more error would only pad the file.
        if (!m_items.back().empty() && best.first >= m_items.back().back().cost && !m_probes->errors.empty())
            continue;
        m_items.back().push_back({bytes, best.first});
        m_types.back().push_back(best.second);
    }
}

uint64_t Fitter::largest() const {
    uint64_t bytes = m_otherBytes;
    for (const knapsack::Item& item : m_items)
        bytes += item.back().bytes;
    return bytes;
}

QuantRecipe Fitter::recipeFor(const knapsack::Choice& choice, const QString& size) const {
    TypeDonor chosen{.source = msg("the fit to %1", size), .fittedSize = size, .wantsImportance = true};
    for (const QuantRow& row : m_rows) {
        if (row.values || row.type == types::q8Zero || row.isDeparture)
            chosen.types[row.source->name] = row.type;
    }
    for (size_t item = 0; item < m_items.size(); ++item)
        chosen.types[m_probes->matrices[m_matrices[item]].tensor->name] = m_types[item][choice[item]];
    QuantRecipe recipe = m_recipe;
    recipe.like = std::make_shared<TypeDonor>(std::move(chosen));
    return recipe;
}

QString Fitter::whyTooSmall(FitSize size) const {
    if (size.bytesFor(m_parameters) >= m_smallest)
        return {};
    const double bits = 8.0 * static_cast<double>(m_smallest) / static_cast<double>(m_parameters);
    return msg(
        "Nothing fits in %1. With these types and rules the smallest output is %2 (%3 bytes, %4 bits per weight).",
        size.text(), formatDecimalBytes(m_smallest), m_smallest, QString::number(bits, 'f', 2));
}

Fit Fitter::fit(FitSize size) const {
    const uint64_t most = size.bytesFor(m_parameters);
    if (const QString refusal = whyTooSmall(size); !refusal.isEmpty())
        return {.recipe = m_recipe, .plan = {.errors = {refusal}}, .mostBytes = most};
    const uint64_t least = most - most / 100;
    // A header's size depends a little on the types. Each round ends nearer the smallest choice, which fits.
    for (uint64_t room = most - m_otherBytes;;) {
        const knapsack::Choice choice = knapsack::solve(m_items, least - std::min(least, m_otherBytes), room);
        Fit fit{.recipe = recipeFor(choice, size.text()), .mostBytes = most};
        fit.plan = m_subject.plan(fit.recipe, m_importance.get());
        const uint64_t bytes = fit.plan.outputBytes();
        if (!fit.plan.edit.result)
            return fit;
        if (!fit.plan.filesAfter.isKnown || (bytes > most && choice == knapsack::Choice(choice.size())))
            fail("The size of the output cannot be worked out, so it cannot be fitted.");
        if (bytes > most) {
            room = knapsack::totalOf(m_items, choice).bytes;
            room -= std::min(room, bytes - most);
            continue;
        }
        fit.divergence = predict(fit.plan.rows);
        fit.plan.edit.notices = m_notices + fit.plan.edit.notices;
        if (bytes < least)
            fit.plan.edit.notices.prepend(
                msg(most >= largest() ? "The output is only %1, as every matrix has the best type that it may take."
                                      : "The output is only %1, as no mix of these types comes nearer.",
                    formatDecimalBytes(bytes)));
        return fit;
    }
}

std::optional<double> Fitter::sumOf(const std::vector<QuantRow>& rows) const {
    double sum = 0;
    std::vector<bool> isMatrix(rows.size());
    for (size_t matrix = 0; matrix < m_probes->matrices.size(); ++matrix) {
        const FitMatrix& fitted = m_probes->matrices[matrix];
        isMatrix[fitted.position] = true;
        const std::optional<double> error = errorOf(fitted, rows[fitted.position].type);
        if (!error)
            return std::nullopt;
        sum += m_sensitivities[matrix].isHeard ? m_sensitivities[matrix].perError * *error : 0;
    }
    for (size_t position = 0; position < rows.size(); ++position) {
        const QuantRow& row = rows[position];
        if (!isMatrix[position] && row.values && row.type->isBlock() && !isOutsideDecoder(row.identity.tower))
            return std::nullopt;
    }
    return sum;
}

std::optional<double> Fitter::predict(const std::vector<QuantRow>& rows) const {
    return sumOf(rows).transform([this](double sum) { return expectedDivergence(sum, m_probes->checks, m_depth); });
}

std::vector<FitPoint> Fitter::curve() const {
    std::vector<QuantRow> rows = m_rows;
    for (size_t item = 0; item < m_items.size(); ++item)
        rows[m_probes->matrices[m_matrices[item]].position].type = originOf(m_probes->matrices[m_matrices[item]]);
    const std::optional<double> ofOthers = sumOf(rows);
    if (!ofOthers)
        return {};
    std::vector<FitPoint> points;
    for (const knapsack::Option& total : knapsack::frontier(m_items))
        points.push_back(
            {m_otherBytes + total.bytes, expectedDivergence(*ofOthers + total.cost, m_probes->checks, m_depth)});
    return points;
}

} // namespace ws
