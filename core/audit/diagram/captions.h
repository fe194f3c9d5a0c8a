#pragma once

#include "core/audit/diagram/diagram.h"

/// The words of a diagram.
namespace ws::diagram {

enum class Colouring : uint8_t { ByStatus, ByType };

/// An error that a status does not tell of shows as "Fails", with a sign and a colour of its own.
QString wordOf(Condition condition);
QString signOf(Condition condition);
uint32_t colourOf(Condition condition);

/// The type that holds most of the parameters, or null.
Type mainTypeOf(const Totals& totals);

/// Ways to put the two lines under a block's title, from the longest to the one that must fit.
QStringList stateCaptions(const Block& block, Colouring colouring);
QStringList sizeCaptions(const Block& block);

/// A few lines of figures, for a tool tip.
QString figuresOf(const Diagram& diagram, const Part& part, Colouring colouring);

/// "Vision tower: Missing. Projector: Preserved.", for those who cannot see it.
QString summaryOf(const Diagram& diagram, Colouring colouring);

} // namespace ws::diagram
