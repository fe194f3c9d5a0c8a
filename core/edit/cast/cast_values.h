#pragma once

#include "core/base/grouped_messages.h"
#include "core/edit/cast/cast_routing.h"
#include "core/edit/encode/encoding.h"
#include "core/model/scale_sibling.h"

namespace ws {

/// One part of the voice on its way into a tensor.
struct Delivery {
    const Route* route = nullptr;
    const Link* link = nullptr; ///< null for a miss that is added
    QStringList steps;
};

/// The second half of a plan: the values and type of each tensor that the voice reaches.
class ValueCaster {
public:
    ValueCaster(const CastInputs& inputs, const CastOptions& options, const ModelFacts& facts, const Matcher& matcher);

    /// Builds the tensor `name` and fills in each delivery's steps. Throws a clause that says why it cannot.
    Encoded cast(const std::string& name, std::vector<Delivery>& deliveries);

    /// Adds the notices and questions that have come up.
    void report(CastPlan& plan) const;

private:
    struct Incoming;

    Incoming receive(const std::string& name, Delivery& delivery, const Tensor& base, bool keepsScale);
    Encoded add(const std::string& name, Delivery& delivery);
    Type choose(const std::string& name, const TypeSituation& situation);
    Encoded encode(const std::string& name, const TensorData& values, Type type,
                   const Importance& importance = nullptr);
    void warnAboutType(const std::string& name, Type type, bool bringsScale);

    std::optional<TensorData> scaleOf(const Tensor& source) const;
    bool isPlainReplace() const;
    Type plainTypeOf(const Tensor& tensor) const;

    const CastInputs& m_inputs;
    const CastOptions& m_options;
    const ModelFacts& m_facts;
    const Matcher& m_matcher;
    ScaleSiblings m_voiceScales;
    ScaleSiblings m_targetScales;
    gguf::OriginalShapes m_voiceShapes;
    gguf::OriginalShapes m_targetShapes;
    EncodingRules m_encoding;
    GroupedMessages m_notices;
    GroupedMessages m_doubts;
    std::vector<Question> m_questions;
};

} // namespace ws
