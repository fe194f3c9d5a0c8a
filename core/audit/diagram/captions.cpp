#include "core/audit/diagram/captions.h"

#include "core/analysis/type_trials.h"
#include "core/audit/report.h"

namespace ws::diagram {
namespace {

bool showsAsFailure(Condition condition) {
    return condition.fails && condition.status <= Preservation::Unchecked;
}

/// Those with the most parameters first.
std::vector<std::pair<Type, Tally>> typesByShare(const Totals& totals) {
    std::vector<std::pair<Type, Tally>> types(totals.types.begin(), totals.types.end());
    std::ranges::stable_sort(types, std::greater(), [](const auto& type) { return type.second.parameters; });
    return types;
}

QStringList mainTypeNames(const Totals& totals, bool onlyQuantized) {
    QStringList names;
    for (const auto& [type, tally] : typesByShare(totals) | std::views::take(3)) {
        if (names.isEmpty() || (tally.parameters > totals.parameters() / 100 && (!onlyQuantized || isQuantized(type))))
            names << displayText(type->name);
    }
    return names;
}

QStringList missingCaptions(const Block& block) {
    if (block.totals.lacksAll())
        return {preservationTitle(Preservation::Missing)};
    std::vector<int> layers;
    bool areWhole = block.layerCounts().size() == 1;
    for (const Stripe& stripe : block.stripes) {
        if (!stripe.contents.totals.lacksSome())
            continue;
        layers.push_back(stripe.layer);
        areWhole = areWhole && stripe.layer >= 0 && stripe.contents.totals.lacksAll();
    }
    if (layers.empty() || !areWhole)
        return {msg("Incomplete")};
    const QString count = counted(layers.size(), "%1 layer missing", "%1 layers missing");
    const QString ranges = formatRanges(layers);
    return {ranges.size() > 30 ? count : msg(layers.size() == 1 ? "Layer %1 missing" : "Layers %1 missing", ranges),
            count};
}

QString nameOf(const Block& block, std::span<const Stripe> stripes) {
    std::vector<int> layers;
    for (const Stripe& stripe : stripes) {
        if (stripe.layer >= 0)
            layers.push_back(stripe.layer);
    }
    if (layers.empty())
        return block.stripes.size() == 1 ? block.title : msg("%1, outside the layers", block.title);
    const bool namesRun = block.layerCounts().size() > 1 && !stripes.front().run.empty();
    const QString owner = namesRun ? msg("%1, %2", block.title, stripes.front().run) : block.title;
    const QString range =
        layers.size() == 1 ? QString::number(layers.front()) : QString("%1–%2").arg(layers.front()).arg(layers.back());
    if (block.place == Place::Layers && !namesRun)
        return msg(layers.size() == 1 ? "Layer %1" : "Layers %1", range);
    return msg(layers.size() == 1 ? "%1, layer %2" : "%1, layers %2", owner, range);
}

QString conditionLine(Condition condition, const Tally& tally) {
    QString word =
        condition.fails && !showsAsFailure(condition) ? msg("%1, and fails", wordOf(condition)) : wordOf(condition);
    if (tally.tensors == 0)
        return word;
    const QString tensors = counted(tally.tensors, "%1 tensor", "%1 tensors");
    return tally.parameters == 0 ? msg("%1: %2", word, tensors)
                                 : msg("%1: %2, %3 parameters", word, tensors, formatParameters(tally.parameters));
}

} // namespace

QString wordOf(Condition condition) {
    return showsAsFailure(condition) ? msg("Fails") : preservationTitle(condition.status);
}

QString signOf(Condition condition) {
    return showsAsFailure(condition) ? "!" : preservationSign(condition.status);
}

uint32_t colourOf(Condition condition) {
    return preservationColour(showsAsFailure(condition) ? Preservation::Missing : condition.status);
}

Type mainTypeOf(const Totals& totals) {
    return totals.types.empty() ? nullptr : typesByShare(totals).front().first;
}

QStringList stateCaptions(const Block& block, Colouring colouring) {
    if (block.presence == Block::Presence::Tied)
        return {block.place == Place::Head ? msg("Tied to the embeddings") : msg("Tied to the head"), msg("Tied")};
    if (block.presence == Block::Presence::NotFound)
        return {msg("Not found")};
    if (block.totals.lacksSome())
        return missingCaptions(block);
    const QStringList types = mainTypeNames(block.totals, colouring != Colouring::ByType);
    if (colouring == Colouring::ByType)
        return {types.join(", "), types.front()};
    const Condition condition = block.condition();
    if (condition.status == Preservation::Quantized && isQuantized(mainTypeOf(block.totals)))
        return {msg("Quantized to %1", types.join(", ")), wordOf(condition)};
    return {wordOf(condition)};
}

QStringList sizeCaptions(const Block& block) {
    const std::vector<size_t> counts = block.layerCounts();
    QStringList numbers;
    std::ranges::transform(counts, std::back_inserter(numbers), formatCount);
    const QString layers = counts.empty()       ? QString()
                           : counts.size() == 1 ? counted(counts.front(), "%1 layer", "%1 layers")
                           : counts.size() <= 3 ? msg("%1 layers", numbers.join(" + "))
                                                : msg("%1 runs of layers", counts.size());
    if (block.totals.parameters() == 0)
        return {layers};
    const QString parameters = formatParameters(block.totals.parameters());
    const QString inWords = counted(block.totals.parameters(), "%1 parameter", "%1 parameters");
    if (layers.isEmpty())
        return {block.totals.parameters() < 1000 ? inWords : msg("%1 parameters", parameters), parameters};
    return {msg("%1 parameters · %2", parameters, layers), parameters + " · " + layers, parameters};
}

QString figuresOf(const Diagram& diagram, const Part& part, Colouring colouring) {
    const Block& block = diagram.blocks.at(part.block);
    if (block.presence == Block::Presence::NotFound)
        return msg("%1: not checked, as no tensor has a name that Weightsmith knows for it.", block.title);
    if (block.presence == Block::Presence::Tied)
        return msg("%1: %2.", block.title, stateCaptions(block, colouring).front().toLower());
    const std::span<const Stripe> stripes = stripesOf(diagram, part);
    const Totals totals = part.count == 0 ? block.totals : totalsOf(stripes);
    QStringList lines{part.count == 0 ? block.title : nameOf(block, stripes)};
    for (const auto& [condition, tally] : totals.conditions | std::views::reverse) {
        if (colouring == Colouring::ByStatus || condition.status == Preservation::Missing)
            lines << conditionLine(condition, tally);
    }
    for (const auto& [type, tally] : typesByShare(totals) | std::views::take(6))
        lines << msg("%1: %2, %3 parameters, %4", type->name, counted(tally.tensors, "%1 tensor", "%1 tensors"),
                     formatParameters(tally.parameters), formatBytes(tally.bytes));
    return lines.join('\n');
}

QString summaryOf(const Diagram& diagram, Colouring colouring) {
    QStringList sentences;
    for (const Block& block : diagram.blocks)
        sentences << msg("%1: %2.", block.title, stateCaptions(block, colouring).front());
    return sentences.join(' ');
}

} // namespace ws::diagram
