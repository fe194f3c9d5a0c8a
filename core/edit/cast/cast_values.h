#pragma once

#include "core/analysis/caveats.h"
#include "core/edit/cast/cast_routing.h"
#include "core/edit/encode/replace_weights.h"
#include "core/edit/encode/survival.h"

namespace ws {

/// One part of the voice on its way into a tensor.
struct Delivery {
    const Route* route = nullptr;
    const Link* link = nullptr; ///< null for a miss that is added
    QStringList steps;
    std::optional<double> survival; ///< if it could be measured
    std::optional<Movement> movement;
};

/// The second half of a plan: the values and type of each tensor that the voice reaches.
class ValueCaster {
public:
    /// `tensors` is how many it will be asked for.
    ValueCaster(const CastInputs& inputs, const CastOptions& options, const ModelFacts& facts, const Matcher& matcher,
                size_t tensors);

    /// The target's tensor as the deliveries meet it: with their new rows, if the vocabulary grows.
    Tensor baseFor(const std::vector<Delivery>& deliveries) const;

    /// Builds the tensor `name` and fills in each delivery's steps and figures. Throws a clause that says why it
    /// cannot.
    NewWeight cast(const std::string& name, std::vector<Delivery>& deliveries);

    /// Adds the notices and questions that have come up.
    void report(CastPlan& plan) const;

private:
    struct Incoming;
    struct Contents;

    Contents gather(const std::string& name, std::vector<Delivery>& deliveries, const Tensor& base, bool copiesScale);
    Incoming receive(const std::string& name, Delivery& delivery, const Tensor& base, bool copiesScale);
    TensorData valuesOf(const Delivery& delivery);
    void askAboutRows(const std::string& name, const Delivery& delivery);
    void measureReplacement(const std::string& name, std::vector<Delivery>& deliveries, const Tensor& base,
                            const Contents& contents, Type type);
    std::optional<Encoded> packedAgain(const std::string& name, std::vector<Delivery>& deliveries, const Tensor& base,
                                       const Contents& contents);
    NewWeight add(const std::string& name, Delivery& delivery);
    bool canCopyScale(const std::string& name, const Delivery& delivery, const Tensor& base) const;

    TypeChoice choose(const std::string& name, TypeSituation& situation) const;
    std::vector<ChangeSample> sampleChanges(const std::string& name, const Tensor& base, const Contents& contents);
    void keepChange(const std::string& name, std::vector<Delivery>& deliveries, const Tensor& base,
                    const Contents& contents, TypeChoice& choice);
    void note(const std::string& name, const QStringList& notices);
    void doubt(const QString& what, const std::string& name);

    bool isPlainReplace(const Delivery& delivery) const;
    Type plainTypeOf(const Tensor& tensor) const;

    const CastInputs& m_inputs;
    const CastOptions& m_options;
    const ModelFacts& m_facts;
    const Matcher& m_matcher;
    Caveats m_voiceCaveats;
    Caveats m_targetCaveats;
    EncodingRules m_encoding;
    SampleBudget m_budget;
    SurvivalNotices m_survivalNotices;
    GroupedMessages m_notices;
    GroupedMessages m_doubts;
    std::vector<Question> m_questions;
};

} // namespace ws
