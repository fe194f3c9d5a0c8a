#include "core/architectures/rope.h"

#include <cmath>
#include <numbers>

namespace ws::families {
namespace {

class RopeTranslator {
public:
    RopeTranslator(Translation& config, uint64_t rotary, Yarn yarn)
        : m_config(config), m_rotary(rotary), m_yarn(yarn) {}

    void run() {
        const Json kind = m_config.field(ropeFields("rope_type") + ' ' + ropeFields("type"));
        std::string_view name = kind.string();
        // Phi-3's first configs had other names for it.
        if (hasWord("su yarn", name) && m_config.field(ropeFields("long_factor")).exists())
            name = "longrope";
        if (name == "linear")
            scale("linear");
        else if (name == "yarn")
            yarn();
        else if (name == "llama3")
            stretchLongWaves();
        else if (name == "longrope")
            longRope();
        else if (name == "dynamic")
            m_config.notices << msg("llama.cpp has no dynamic RoPE scaling, so the model keeps to its %1 tokens.",
                                    m_config.known("context_length"));
        else if (kind.exists() && !hasWord("default mrope", name))
            m_config.departures << msg("the RoPE scaling is %1, which llama.cpp does not have", kind.raw());
    }

private:
    double parameter(std::string_view name, std::optional<double> otherwise = {}) const {
        return m_config.number(ropeFields(name), otherwise);
    }

    double factor() const {
        const double factor = parameter("factor");
        if (factor == 0)
            fail("config.json gives a RoPE scaling factor of 0.");
        return factor;
    }

    uint64_t originalContext() const {
        constexpr std::string_view name = "original_max_position_embeddings";
        return m_config.count(std::string(name) + ' ' + ropeFields(name), m_config.known("context_length"));
    }

    void scale(std::string_view type) {
        m_config.keys.setString("rope.scaling.type", type);
        m_config.setReal("rope.scaling.factor", factor());
        if (m_yarn == Yarn::Latent && factor() > 1 && (type != "yarn" || parameter("mscale_all_dim", 0) == 0))
            m_config.departures << msg("llama.cpp sharpens this architecture’s attention by the RoPE factor, which "
                                       "transformers does only for YaRN with mscale_all_dim");
    }

    /// By how much YaRN lengthens queries and keys.
    double magnitude(double strength) const { return factor() <= 1 ? 1 : 1 + 0.1 * strength * std::log(factor()); }

    void yarn() {
        scale("yarn");
        m_config.setCount("rope.scaling.original_context_length", originalContext());
        using Copied = std::pair<const char*, const char*>;
        for (const auto& [name, key] : {Copied{"beta_fast", "rope.scaling.yarn_beta_fast"},
                                        {"beta_slow", "rope.scaling.yarn_beta_slow"},
                                        {"attention_factor", "rope.scaling.yarn_attn_factor"}}) {
            if (m_config.field(ropeFields(name)).exists())
                m_config.setReal(key, parameter(name));
        }
        if (m_yarn != Yarn::Mistral) {
            m_config.assume({ropeFields("beta_fast"), "32"});
            m_config.assume({ropeFields("beta_slow"), "1"});
        }
        if (m_config.field(ropeFields("truncate")).exists())
            m_config.setFlag("rope.scaling.yarn_truncate", m_config.flag(ropeFields("truncate")));
        if (!m_config.flag(ropeFields("truncate"), true))
            m_config.notices << msg("llama.cpp rounds the range of frequencies that YaRN blends, which this config "
                                    "turns off. That shifts long texts a little.");
        matchMagnitude();
    }

    /// llama.cpp works the magnitude out for itself, and a key of its own can correct that.
    void matchMagnitude() {
        const double ofRotary = parameter("mscale", 0);
        const double ofAll = parameter("mscale_all_dim", 0);
        const double wanted = parameter(
            "attention_factor", ofRotary > 0 && ofAll > 0 ? magnitude(ofRotary) / magnitude(ofAll) : magnitude(1));
        double applied = magnitude(1);
        if (m_yarn != Yarn::Usual && ofAll > 0) {
            m_config.setReal("rope.scaling.yarn_log_multiplier", m_yarn == Yarn::Latent ? 0.1 * ofAll : ofAll);
            applied = m_yarn == Yarn::Latent ? 1 : magnitude(1) / magnitude(ofAll);
        }
        if (std::abs(wanted / applied - 1) < 1e-6)
            return;
        if (m_yarn == Yarn::Latent)
            m_config.departures << msg("YaRN’s mscale is not its mscale_all_dim, as llama.cpp takes it to be");
        else
            m_config.setReal("rope.scaling.attn_factor", wanted / applied);
    }

    /// Llama 3 slows the long waves by the whole factor, leaves the short ones, and blends between.
    void stretchLongWaves() {
        const double base = m_config.number(ropeFields("rope_theta") + " rope_theta");
        const double low = parameter("low_freq_factor");
        const double high = parameter("high_freq_factor");
        const auto context = static_cast<double>(originalContext());
        std::vector<float>& divisors = m_config.tables["rope_freqs.weight"];
        for (uint64_t row = 0; row < std::min<uint64_t>(m_rotary, 1 << 16); row += 2) {
            const double exponent = static_cast<double>(row) / static_cast<double>(m_rotary);
            const double turns = context / (2 * std::numbers::pi * std::pow(base, exponent));
            const double kept = turns >= high ? 1 : turns <= low ? 0 : (turns - low) / (high - low);
            divisors.push_back(static_cast<float>(1 / ((1 - kept) / factor() + kept)));
        }
    }

    void longRope() {
        using Table = std::pair<const char*, const char*>;
        for (const auto& [name, tensor] :
             {Table{"long_factor", "rope_factors_long.weight"}, {"short_factor", "rope_factors_short.weight"}}) {
            std::vector<float>& divisors = m_config.tables[tensor];
            for (const Json item : m_config.field(ropeFields(name)).children())
                divisors.push_back(static_cast<float>(item.number().value_or(0)));
            if (divisors.size() != m_rotary / 2 || std::ranges::count(divisors, 0.F) > 0)
                fail("config.json must give %1 as %2 numbers, one for each frequency.", name, m_rotary / 2);
        }
        const auto context = static_cast<double>(originalContext());
        const double stretch = parameter("factor", static_cast<double>(m_config.known("context_length")) / context);
        m_config.keys.setString("rope.scaling.type", "longrope");
        m_config.setCount("rope.scaling.original_context_length", originalContext());
        m_config.setReal(
            "rope.scaling.attn_factor",
            parameter("attention_factor", stretch <= 1 ? 1 : std::sqrt(1 + std::log(stretch) / std::log(context))));
    }

    Translation& m_config;
    uint64_t m_rotary;
    Yarn m_yarn;
};

} // namespace

std::string ropeFields(std::string_view parameter) {
    std::string fields;
    for (const char* section : {"rope_scaling.", " rope_parameters.full_attention.", " rope_parameters."})
        fields.append(section).append(parameter);
    return fields;
}

void translateRope(Translation& config, uint64_t rotary, Yarn yarn) {
    RopeTranslator(config, rotary, yarn).run();
}

uint64_t partlyRotary(const Translation& config) {
    const double share = config.number(ropeFields("partial_rotary_factor") + " partial_rotary_factor", 1);
    if (share > 1)
        fail("config.json gives a partial_rotary_factor above 1.");
    return static_cast<uint64_t>(share * static_cast<double>(config.headSize()));
}

void translateRopeSections(Translation& config, std::vector<uint64_t> usual) {
    std::vector<uint64_t> sections = config.counts(ropeFields("mrope_section"), std::move(usual));
    sections.resize(4);
    config.setCounts("rope.dimension_sections", sections);
}

} // namespace ws::families
