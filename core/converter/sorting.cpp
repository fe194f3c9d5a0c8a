#include "core/converter/sorting.h"

#include "core/architectures/constraints.h"
#include "core/audit/lost_tensors.h"
#include "core/naming/tying.h"

namespace ws::converter {
namespace {

bool isOfAudioTower(const Tensor& tensor, const Identity& identity) {
    return identity.tower == Tower::Audio || (isOutsideDecoder(identity.tower) && tensor.name.contains("audio"));
}

bool hasPlaceForMtp(const ModelFacts& facts) {
    const auto isOfMtp = [](const OutlineRow& row) { return row.gguf.starts_with("nextn."); };
    return facts.rules && facts.rules->outline && std::ranges::any_of(facts.rules->outline->modules, isOfMtp);
}

/// "12 MiB in a and 2 more"
QString describe(const std::vector<TensorPtr>& tensors) {
    QStringList names;
    uint64_t bytes = 0;
    for (const TensorPtr& tensor : tensors) {
        names << displayText(tensor->name);
        bytes += tensor->storedSize();
    }
    return msg("%1 in %2", formatBytes(bytes), formatList(names, 1));
}

class Sorter {
public:
    Sorter(const Model& folder, const ModelFacts& facts, const Projector* projector, Remarks& remarks)
        : m_folder(folder),
          m_facts(facts),
          m_projector(projector),
          m_remarks(remarks),
          m_identities(identifyAll(folder, facts)) {}

    SortedInputs run() {
        for (size_t position = 0; position < m_identities.size(); ++position)
            sort({m_folder.tensors[position], m_identities[position]});
        sortLaterLayers();
        followTying();
        for (const auto& [text, tensors] : m_leftOut)
            m_remarks.notices << msg("%1 (%2).", text, describe(tensors));
        return std::move(m_sorted);
    }

private:
    void leaveOut(const Input& input, const char* why) { m_leftOut[msg(why)].push_back(input.tensor); }

    bool isUnused(const Identity& identity) const {
        const auto startsIt = [&](std::string_view start) {
            return !start.empty() && identity.tail.starts_with(start);
        };
        return std::ranges::any_of(split(m_projector->unused, ' '), startsIt);
    }

    void sort(const Input& input) {
        const Tensor& tensor = *input.tensor;
        if (isOfAudioTower(tensor, input.identity))
            leaveOut(input, "The audio tower is left out, so the result cannot hear");
        else if (isOutsideDecoder(input.identity.tower) && !m_projector)
            leaveOut(input, "The vision tower is left out, so the result cannot see");
        else if (isExempt(tensor.name))
            leaveOut(input, "Buffers and cache scales are left out, as llama.cpp does without them");
        else if (input.identity.tower == Tower::Mtp)
            m_later.push_back(input);
        else if (input.identity.tower == Tower::Text)
            m_sorted.text.push_back(input);
        else if (isUnused(input.identity))
            leaveOut(input, "A part of the vision tower that the model never runs is left out");
        else
            m_sorted.vision.push_back(input);
    }

    /// Layers beyond those that the config declares.
    void sortLaterLayers() {
        const bool predictsFurther = std::ranges::any_of(m_later, [](const Input& input) {
            return input.identity.role.starts_with("nextn.") || input.tensor->name.contains("mtp");
        });
        std::vector<TensorPtr> surplus;
        for (const Input& input : m_later) {
            if (!predictsFurther) {
                surplus.push_back(input.tensor);
            } else if (!hasPlaceForMtp(m_facts)) {
                leaveOut(input,
                         "The layer that predicts further tokens (MTP) is left out, as not every llama.cpp loads it");
            } else {
                m_sorted.text.push_back(input);
                const auto number = static_cast<uint64_t>(std::max(input.identity.layer, 0));
                m_sorted.mtpLayers =
                    std::max(m_sorted.mtpLayers, std::max(number, m_facts.textLayers) + 1 - m_facts.textLayers);
            }
        }
        if (!surplus.empty())
            m_remarks.questions.push_back(
                {Question::Kind::UnknownRule,
                 msg("config.json declares %1, and the folder has more (%2). Leave "
                     "those out, as transformers does?",
                     counted(m_facts.textLayers, "%1 layer", "%1 layers"), describe(surplus))});
    }

    /// llama.cpp always wants the embeddings, and takes them for an absent head whatever the config said.
    void followTying() {
        const Tying tying = tyingOf(m_folder, m_identities);
        const auto stored = std::ranges::find_if(m_sorted.text, [&](const Input& input) {
            return tying.isShared() && input.tensor == m_folder.tensors[tying.servingHead().value_or(0)];
        });
        if (tying.lacksHead())
            m_remarks.errors << msg(
                "The head (lm_head.weight) is missing, and config.json does not tie it to the embeddings.");
        if (stored == m_sorted.text.end())
            return;
        if (tying.isTied == Answer::Unknown)
            m_remarks.questions.push_back(
                {Question::Kind::UnknownRule, msg("The folder has no head, and config.json does not say that the "
                                                  "embeddings serve as one. Use them so?")});
        stored->identity.role = "token_embd";
        if (tiesAbsentHead(m_facts.architecture) == Answer::No) {
            Input head = *stored;
            head.identity.role = "output";
            m_sorted.text.push_back(std::move(head));
        }
    }

    const Model& m_folder;
    const ModelFacts& m_facts;
    const Projector* m_projector;
    Remarks& m_remarks;
    std::vector<Identity> m_identities;
    SortedInputs m_sorted;
    std::vector<Input> m_later;
    std::map<QString, std::vector<TensorPtr>> m_leftOut;
};

} // namespace

bool isOfVisionTower(const Tensor& tensor, const Identity& identity) {
    return isOutsideDecoder(identity.tower) && !isOfAudioTower(tensor, identity);
}

SortedInputs sortInputs(const Model& folder, const ModelFacts& facts, const Projector* projector, Remarks& remarks) {
    return Sorter(folder, facts, projector, remarks).run();
}

} // namespace ws::converter
