#pragma once

#include "core/audit/diagram/drawing.h"

namespace ws::diagram {

/// A stripe as it is drawn. Where layers would be too narrow to see, one band stands for several.
struct Band {
    QRectF rect;
    Part part;
    Totals totals;
};

std::vector<Band> bandsOf(const Diagram& diagram, size_t block, const QRectF& body);

/// What a colour stands for: a type, or without one a condition.
struct Meaning {
    Type type = nullptr;
    Condition condition;

    bool isMissing() const { return !type && condition.status == Preservation::Missing; }
};

/// The share of a band's height that one colour takes.
struct Slice {
    Meaning meaning;
    double share = 0;
};

/// From the bottom to the top, by parameters. Damage is never too thin to see, and other slivers are left out.
std::vector<Slice> slicesOf(const Totals& totals, Colouring colouring);

/// Neighbouring bands with the same damage, which share one outline and one mark.
struct Stretch {
    QRectF rect;
    Condition damage;
    bool isGap = false;    ///< nothing of it is there
    bool isMarked = false; ///< it is not all of the layers, so the block's caption does not say where it is
};

std::vector<Stretch> stretchesOf(const Block& block, const std::vector<Band>& bands, Colouring colouring);

} // namespace ws::diagram
