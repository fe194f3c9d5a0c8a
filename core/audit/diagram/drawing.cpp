#include "core/audit/diagram/bands.h"
#include "core/audit/diagram/floor_plan.h"

#include <cmath>

namespace ws::diagram {
namespace {

constexpr double chipSide = 14;
constexpr Paint dangerWash{Tone::Danger, 0.1};

/// Black or white, whichever reads better.
Paint paintOn(uint32_t colour) {
    const uint32_t brightness = 299 * (colour >> 16) + 587 * ((colour >> 8) & 0xFF) + 114 * (colour & 0xFF);
    return {brightness > 150'000 ? 0x14181DU : 0xFFFFFFU};
}

class Draughtsman {
public:
    Draughtsman(std::span<const DiagramPtr> row, size_t index, double width, const Style& style)
        : m_diagram(*row[index]), m_style(style), m_plan(planFloor(row, width, style)), m_width(width) {}

    Drawing run() {
        for (size_t block = 0; block < m_diagram.blocks.size(); ++block)
            addBlock(block);
        addArrows();
        m_drawing.size = {m_width, m_plan.lineBottoms.empty() ? 0 : addLegend(m_plan.lineBottoms.back() + 6)};
        return std::move(m_drawing);
    }

private:
    bool isByStatus() const { return m_style.colouring() == Colouring::ByStatus; }

    uint32_t fillOf(const Meaning& meaning) const {
        return meaning.type ? m_style.typeColour(meaning.type) : colourOf(meaning.condition);
    }

    /// The first of `texts` that fits, or the last one cut short.
    QString fitted(const QStringList& texts, Lettering lettering, double width) const {
        const auto fits = [&](const QString& text) { return m_style.widthOf(text, lettering) <= width + 1; };
        if (const auto found = std::ranges::find_if(texts, fits); found != texts.end())
            return *found;
        QString start = texts.back().left(60);
        while (!start.isEmpty() && (start.back().isHighSurrogate() || !fits(start + "…")))
            start.chop(1);
        return start + "…";
    }

    void addDashed(const QRectF& rect, Tone tone, std::optional<Paint> fill, double radius) {
        m_drawing.boxes.push_back({rect.adjusted(0.5, 0.5, -0.5, -0.5), fill, Paint{tone}, true, radius});
    }

    void addChip(QPointF centre, const Meaning& meaning) {
        const QRectF chip(std::round(centre.x() - chipSide / 2), std::round(centre.y() - chipSide / 2), chipSide,
                          chipSide);
        const double inset = meaning.type ? 2 : 0;
        m_drawing.boxes.push_back(
            {.rect = chip.adjusted(inset, inset, -inset, -inset), .fill = Paint{fillOf(meaning)}, .radius = 2});
        if (!meaning.type)
            m_drawing.labels.push_back({chip, signOf(meaning.condition), Lettering::Sign, paintOn(fillOf(meaning))});
    }

    bool isFlagged(const Block& block) const { return block.verdict != Verdict::Pass && isByStatus(); }

    /// The block with its captions.
    QRectF frameOf(const Block& block) const {
        QRectF frame = m_plan.lotOf(block).rect;
        frame.setTop(m_plan.bodyOf(block).top());
        return frame.adjusted(-haloMargin, -haloMargin, haloMargin, captionsHeight + haloMargin - 3);
    }

    void addBlock(size_t index) {
        const Block& block = m_diagram.blocks[index];
        const QRectF body = m_plan.bodyOf(block);
        const std::vector<Band> bands = bandsOf(m_diagram, index, body);
        const std::vector<Stretch> stretches = stretchesOf(block, bands, m_style.colouring());
        QRectF frame = frameOf(block);
        if (std::ranges::any_of(stretches, &Stretch::isMarked))
            frame.setTop(body.top() - headroom);
        m_frames.push_back(frame);
        m_drawing.spots.push_back({frame, {index}});
        if (const Tone tone = block.verdict == Verdict::Fail ? Tone::Danger : Tone::Warning; isFlagged(block))
            m_drawing.boxes.push_back(
                {frame.adjusted(0.5, 0.5, -0.5, -0.5), Paint{tone, 0.1}, Paint{tone, 0.8}, false, 7});
        addCaptions(block);

        if (block.presence == Block::Presence::Tied) {
            m_drawing.boxes.push_back(
                {body.adjusted(0.5, 0.5, -0.5, -0.5), Paint{Tone::Border, 0.2}, Paint{Tone::Border}, false, 3});
        } else if (block.presence == Block::Presence::NotFound) {
            addDashed(body, Tone::Muted, {}, 3);
        } else {
            addBands(block, bands);
            addStretches(stretches);
        }
        // Something is missing, and the audit does not say where.
        if (block.totals.lacksSome() && !totalsOf(block.stripes).lacksSome())
            addDashed(body.adjusted(-3, -3, 3, 3), Tone::Danger, {}, 4);
    }

    void addBands(const Block& block, const std::vector<Band>& bands) {
        for (const Band& band : bands) {
            if (bands.size() > 1 && !block.totals.lacksAll())
                m_drawing.spots.push_back({band.rect, band.part});
            if (!band.totals.lacksAll())
                addSlices(band, bands.size() == 1 ? 3 : 0);
        }
    }

    void addStretches(const std::vector<Stretch>& stretches) {
        double freeFrom = 0;
        for (const Stretch& stretch : stretches) {
            const QRectF& rect = stretch.rect;
            if (stretch.isGap) {
                addDashed(rect, Tone::Danger, dangerWash, rect.width() > 12 ? 3 : 0);
                addToLegend({.condition = stretch.damage});
            }
            if (stretch.isMarked && rect.center().x() >= freeFrom) {
                addChip({rect.center().x(), rect.top() - chipSide / 2 - 2}, {.condition = stretch.damage});
                freeFrom = rect.center().x() + chipSide + 1;
            }
        }
    }

    void addToLegend(const Meaning& meaning) {
        const auto isSame = [&](const Meaning& known) {
            return known.type == meaning.type && signOf(known.condition) == signOf(meaning.condition);
        };
        if (std::ranges::none_of(m_legend, isSame))
            m_legend.push_back(meaning);
    }

    void addSlices(const Band& band, double radius) {
        const std::vector<Slice> slices = slicesOf(band.totals, m_style.colouring());
        double filled = 0;
        for (const auto& [meaning, share] : slices) {
            QRectF rect = band.rect;
            rect.setBottom(std::round(band.rect.bottom() - filled * band.rect.height()));
            filled += share;
            rect.setTop(std::round(band.rect.bottom() - filled * band.rect.height()));
            if (meaning.isMissing())
                addDashed(rect, Tone::Danger, dangerWash, 0);
            else
                m_drawing.boxes.push_back(
                    {.rect = rect, .fill = Paint{fillOf(meaning)}, .radius = slices.size() == 1 ? radius : 0});
            addToLegend(meaning);
        }
    }

    void addCaptions(const Block& block) {
        const QRectF lot = m_plan.lotOf(block).rect;
        QRectF line(lot.left(), lot.bottom() + 4, lot.width(), captionHeight);
        const Paint flag{block.verdict == Verdict::Fail ? Tone::Danger : Tone::Warning};
        const QString title =
            !isFlagged(block) ? block.title : (block.verdict == Verdict::Fail ? "✗ " : "! ") + block.title;
        m_drawing.labels.push_back({line, fitted({title, block.title}, Lettering::Title, lot.width()), Lettering::Title,
                                    isFlagged(block) ? flag : Paint()});

        line.translate(0, captionHeight);
        const bool hasChip = block.presence == Block::Presence::Stored;
        const double chip = hasChip ? chipRoom : 0;
        const QString state = fitted(stateCaptions(block, m_style.colouring()), Lettering::Plain, lot.width() - chip);
        m_drawing.labels.push_back(
            {line.adjusted(chip, 0, 0, 0), state, Lettering::Plain, {hasChip ? Tone::Text : Tone::Muted}});
        if (hasChip) {
            const double left = line.center().x() - (m_style.widthOf(state, Lettering::Plain) + chip) / 2;
            addChip({left + chipSide / 2, line.center().y()},
                    {isByStatus() || block.totals.lacksSome() ? nullptr : mainTypeOf(block.totals), block.condition()});
        }

        line.translate(0, captionHeight);
        if (const QString size = fitted(sizeCaptions(block), Lettering::Small, lot.width()); !size.isEmpty())
            m_drawing.labels.push_back({line, size, Lettering::Small, {Tone::Muted}});
    }

    /// A tower leads to the first block that is no tower, and any other block to the next.
    void addArrows() {
        const std::vector<Block>& blocks = m_diagram.blocks;
        for (size_t from = 0; from < blocks.size(); ++from) {
            size_t to = from + 1;
            if (to < blocks.size() && blocks[to].place == Place::Audio)
                ++to;
            if (to < blocks.size() && blocks[to].place < Place::Module)
                addArrow(from, to);
        }
    }

    /// What an arrow stops short of.
    QRectF outlineOf(size_t index) const {
        const Block& block = m_diagram.blocks[index];
        return isFlagged(block) ? m_frames[index].adjusted(-1, -1, 1, 1) : m_plan.bodyOf(block).adjusted(-3, -3, 3, 3);
    }

    void addArrow(size_t from, size_t to) {
        const Lot& source = m_plan.lotOf(m_diagram.blocks[from]);
        const Lot& target = m_plan.lotOf(m_diagram.blocks[to]);
        const auto levelOf = [](const Lot& lot) { return lot.rect.bottom() - lowestBlock / 2 + 0.5; };
        const QPointF start(outlineOf(from).right(), levelOf(source));
        const double turn = source.rect.right() + haloMargin + 4.5;
        if (target.line != source.line) {
            const double between = m_plan.lineBottoms[target.line - 1] + 5.5;
            const QPointF tip(std::floor(target.rect.center().x()) + 0.5, outlineOf(to).top());
            m_drawing.lines.push_back({start, {turn, start.y()}, {turn, between}, {tip.x(), between}, tip});
            m_drawing.lines.push_back({tip + QPointF(-4, -5), tip, tip + QPointF(4, -5)});
            return;
        }
        const QPointF tip(outlineOf(to).left(), levelOf(target));
        m_drawing.lines.push_back({start, {turn, start.y()}, {turn, tip.y()}, tip});
        m_drawing.lines.push_back({tip + QPointF(-5, -4), tip, tip + QPointF(-5, 4)});
    }

    /// One line, so that the diagrams of a row are equally high. Returns its bottom.
    double addLegend(double top) {
        std::ranges::sort(m_legend, [](const Meaning& a, const Meaning& b) {
            return a.type && b.type ? TypeOrder()(a.type, b.type)
                                    : std::pair(!a.type, a.condition) < std::pair(!b.type, b.condition);
        });
        QRectF rest(0, top, m_width, captionHeight);
        for (const Meaning& meaning : m_legend) {
            const QString word = meaning.type ? displayText(meaning.type->name) : wordOf(meaning.condition).toLower();
            const double width = m_style.widthOf(word, Lettering::Small);
            if (chipRoom + width > rest.width())
                break;
            addChip({rest.left() + chipSide / 2, rest.center().y()}, meaning);
            m_drawing.labels.push_back(
                {{rest.left() + chipRoom, top, width, captionHeight}, word, Lettering::Small, {Tone::Muted}});
            rest.setLeft(rest.left() + chipRoom + width + 12);
        }
        const bool hasLayers =
            std::ranges::any_of(m_diagram.blocks, [](const Block& block) { return block.stripes.size() > 1; });
        const QString remark = msg("Sized by parameters, striped by layer");
        if (const double width = m_style.widthOf(remark, Lettering::Small); hasLayers && width + 12 <= rest.width())
            m_drawing.labels.push_back(
                {{m_width - width - 1, top, width, captionHeight}, remark, Lettering::Small, {Tone::Muted}});
        return rest.bottom();
    }

    const Diagram& m_diagram;
    const Style& m_style;
    FloorPlan m_plan;
    double m_width;
    std::vector<QRectF> m_frames; ///< one for each block
    std::vector<Meaning> m_legend;
    Drawing m_drawing;
};

} // namespace

Font fontOf(Lettering lettering) {
    constexpr std::array<Font, 4> fonts{{{fontSize, true}, {fontSize, false}, {11, false}, {11, true}}};
    return fonts[static_cast<size_t>(lettering)];
}

Drawing draw(std::span<const DiagramPtr> row, size_t index, double width, const Style& style) {
    return Draughtsman(row, index, width, style).run();
}

} // namespace ws::diagram
