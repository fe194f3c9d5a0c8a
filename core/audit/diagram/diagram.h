#pragma once

#include "core/audit/audit.h"

/// A model as blocks that its data flows through. This describes them; drawing.h turns them into shapes.
namespace ws::diagram {

/// Where a block stands, in the order of the flow. Nothing flows through the last two.
enum class Place : uint8_t { Vision, Audio, Projector, Embeddings, Layers, Head, Mtp, Module, Other };

/// What an audit says of a tensor.
struct Condition {
    Preservation status = Preservation::Preserved;
    bool fails = false; ///< an error names it

    auto operator<=>(const Condition&) const = default;

    /// Whether it must be seen however small the tensor is.
    bool isDamage() const { return fails || status >= Preservation::Changed; }
};

/// Tensors added up. Those that are absent count too, with the parameters that the reference gives them.
struct Totals {
    std::map<Condition, Tally> conditions;
    TypeTallies types; ///< of those that are present

    void add(const Totals& other);
    uint64_t parameters() const;
    bool lacksSome() const;
    bool lacksAll() const { return types.empty() && lacksSome(); }
};

struct Contents {
    Totals totals;
    std::vector<size_t> tensors;     ///< positions in the model
    std::vector<std::string> absent; ///< the names that are known of what is missing

    void add(const Contents& other);
};

/// One layer, or with a `layer` of -1 the tensors of a block that are in none.
struct Stripe {
    std::string run; ///< tells apart several runs of layers in one block: "encoder", "double_blocks"
    int layer = -1;
    Contents contents;
};

struct Block {
    enum class Presence : uint8_t {
        Stored,
        Tied,    ///< it is the matrix at the other end of the layers, whose tensor it lists
        NotFound ///< it is declared, and may be there under a name that we cannot place
    };

    Place place = Place::Other;
    QString title;
    Presence presence = Presence::Stored;
    Verdict verdict = Verdict::Pass;
    Totals totals;
    std::vector<Stripe> stripes; ///< at least one

    /// The condition that speaks for the whole.
    Condition condition() const;

    /// How many layers each run has.
    std::vector<size_t> layerCounts() const;
};

struct Diagram {
    std::vector<Block> blocks; ///< in the order of the flow
};

using DiagramPtr = std::shared_ptr<const Diagram>;

/// What a model holds. It has no statuses, and nothing is missing from it.
Diagram describe(const Model& model, const Inventory& inventory);

/// The same for a checkpoint, with its statuses and with what it lacks.
Diagram describe(const Audit& audit);

/// Some neighbouring stripes of a block, or with a `count` of 0 the block as a whole.
struct Part {
    size_t block = 0;
    size_t first = 0;
    size_t count = 0;

    bool operator==(const Part&) const = default;
};

std::span<const Stripe> stripesOf(const Diagram& diagram, const Part& part);
Totals totalsOf(std::span<const Stripe> stripes);
Contents contentsOf(const Diagram& diagram, const Part& part);

} // namespace ws::diagram
