#include "ui/pages/audit/audit_panels.h"

#include "ui/charts/diagram_view.h"
#include "ui/charts/grid_choice.h"
#include "ui/charts/save_picture.h"
#include "ui/charts/status_grid_view.h"
#include "ui/style/plain_text.h"
#include "ui/widgets/controls.h"
#include "ui/widgets/message_list.h"

#include <QComboBox>
#include <QFormLayout>
#include <QPainter>

#include <ranges>

namespace ws::audit_panels {
namespace {

struct Look {
    Message::Kind kind;
    Ink colour;
};

Look lookOf(Verdict verdict) {
    constexpr std::array<Look, 3> looks{{{Message::Kind::Success, Ink::Success},
                                         {Message::Kind::Warning, Ink::Warning},
                                         {Message::Kind::Error, Ink::Danger}}};
    return looks[static_cast<size_t>(verdict)];
}

/// A card that is washed in a colour.
class TintedCard : public QWidget {
public:
    TintedCard(Ink colour, float strength) : m_colour(colour), m_strength(strength) {}

protected:
    void paintEvent(QPaintEvent* /*event*/) override {
        QPainter painter(this);
        painter.setRenderHint(QPainter::Antialiasing);
        QColor wash = ink(m_colour);
        wash.setAlphaF(m_strength);
        painter.setPen(ink(m_strength > 0 ? m_colour : Ink::Line));
        for (const QColor& fill : {ink(Ink::Surface), wash}) {
            painter.setBrush(fill);
            painter.drawRoundedRect(QRectF(rect()).adjusted(0.5, 0.5, -0.5, -0.5), 8, 8);
        }
    }

private:
    Ink m_colour;
    float m_strength;
};

QLabel* smallLabel(const QString& text) {
    QLabel* label = wrappingLabel(breakable(text), LabelStyle::Muted);
    label->setFont(scaledFont(0.9));
    return label;
}

} // namespace

QIcon verdictIcon(const AuditRun& run) {
    const std::optional<Verdict> verdict = run.settledVerdict();
    return verdict ? iconOf(lookOf(*verdict).kind) : QIcon();
}

QWidget* verdictBanner(const QString& title, const AuditRun& run) {
    const std::optional<Verdict> verdict = run.settledVerdict();
    auto* banner = new TintedCard(verdict ? lookOf(*verdict).colour : Ink::Border, 0.12F);
    const QString waiting = !run.shown()      ? msg("Reading the headers…")
                            : run.isStopped() ? msg("Not finished")
                                              : msg("Checking the values…");
    QLabel* headline = wrappingLabel(verdict                   ? run.shown()->audit.headline()
                                     : run.failure().isEmpty() ? waiting
                                                               : msg("Not finished"),
                                     LabelStyle::Title);
    headline->setObjectName("verdict");
    auto* name = new ElidedLabel(Ink::Text);
    name->setObjectName("auditTitle");
    name->setText(title);

    auto* texts = new QVBoxLayout;
    texts->setSpacing(2);
    texts->addWidget(name);
    texts->addWidget(headline);
    if (!run.failure().isEmpty())
        texts->addWidget(wrappingLabel(breakable(run.failure())));
    if (run.shown()) {
        const Audit& audit = run.shown()->audit;
        texts->addWidget(
            wrappingLabel(breakable(verdict ? audit.reason() : msg("So far: %1.", audit.headline().toLower()))));
        if (audit.checkpoint->quantConfig)
            texts->addWidget(smallLabel(run.shown()->quantConfig.headline));
        texts->addWidget(
            smallLabel(!run.isPartial() ? audit.scope() : msg("The values have not all been checked yet.")));
    }
    texts->addStretch();
    auto* row = new QHBoxLayout(banner);
    row->setContentsMargins(16, 12, 16, 12);
    row->setSpacing(14);
    row->addWidget(new IconView(verdict ? verdictIcon(run) : icon("search", Ink::Muted), 44), 0, Qt::AlignTop);
    row->addLayout(texts, 1);
    return banner;
}

QWidget* familyCard(const FamilyAudit& family) {
    const Look look = lookOf(family.verdict);
    auto* card = new TintedCard(look.colour, family.verdict == Verdict::Pass ? 0 : 0.07F);
    const QString title = msg("%1: %2", familyTitle(family.family), preservationTitle(family.status).toLower());
    card->setAccessibleName(title + ", " + family.summary());
    card->setObjectName(displayText(familyName(family.family)));
    auto* heading = new ElidedLabel(Ink::Text);
    heading->setFont(scaledFont(1, QFont::DemiBold));
    heading->setText(title);

    auto* grid = new QGridLayout(card);
    grid->setContentsMargins(12, 9, 10, 9);
    grid->setHorizontalSpacing(8);
    grid->setVerticalSpacing(1);
    grid->addWidget(new IconView(iconOf(look.kind), 18), 0, 0);
    grid->addWidget(heading, 0, 1);
    grid->addWidget(smallLabel(family.summary() + (family.packed > 0 ? '\n' + family.storage() : QString())), 1, 1,
                    Qt::AlignTop);
    grid->setRowStretch(1, 1);
    grid->setColumnStretch(1, 1);
    return card;
}

QWidget* diagramCard(const ShownAudit& shown, const std::vector<diagram::DiagramPtr>& row, const ShowTensors& show) {
    if (shown.diagram->blocks.empty())
        return nullptr;
    auto* view = new DiagramView(diagram::Colouring::ByStatus);
    view->setDiagrams(row, static_cast<size_t>(std::ranges::find(row, shown.diagram) - row.begin()));
    QObject::connect(view, &DiagramView::picked, view, show);
    auto* card = new Card(msg("Status by part"));
    setPictureTitle(*card, shown.audit.subject());
    card->header->addWidget(savePictureButton(view, "audit-diagram"));
    card->body->setSpacing(0);
    card->body->addWidget(view);
    return card;
}

QWidget* gridCard(const std::shared_ptr<const ShownAudit>& shown, const ShowTensors& show) {
    const std::vector<LayerGrid>& grids = shown->snapshot->inventory.grids;
    if (grids.empty())
        return nullptr;
    auto* view = new StatusGridView(shown);
    auto* choice = new QComboBox;
    choice->setAccessibleName(msg("Which layers to show"));
    auto* card = new Card(msg("Status by layer"));
    card->header->addWidget(choice);
    fillGridChoice(*choice, grids);
    // It starts with the layers that the gravest finding is about.
    const std::vector<Finding>& findings = shown->audit.findings;
    const size_t suspect =
        findings.empty() || findings.front().tensors.empty() ? largestSize : findings.front().tensors.back();
    choice->setCurrentIndex(gridHolding(grids, suspect).value_or(0));
    view->setGrid(shown->snapshot, choice->currentIndex());
    QObject::connect(choice, &QComboBox::activated, view,
                     [view, shown](int index) { view->setGrid(shown->snapshot, index); });
    QObject::connect(view, &LayerGridView::picked, view, show);

    setPictureTitle(*card, shown->audit.subject());
    card->header->addWidget(savePictureButton(view, "audit-grid"));
    card->body->addWidget(view);
    card->body->addStretch();
    return card;
}

QWidget* quantConfigCard(const QuantConfigText& quantConfig) {
    if (quantConfig.isIdle)
        return nullptr;
    auto* card = new Card(msg("Quantization config"));
    card->body->addWidget(wrappingLabel(quantConfig.headline));
    auto* facts = new QFormLayout;
    facts->setHorizontalSpacing(16);
    facts->setVerticalSpacing(4);
    facts->setRowWrapPolicy(QFormLayout::DontWrapRows);
    for (const auto& [label, value] : quantConfig.facts) {
        QLabel* name = plainLabel(label.left(40), LabelStyle::Muted);
        name->setAlignment(Qt::AlignTop);
        QLabel* text = wrappingLabel(breakable(value));
        text->setAlignment(Qt::AlignTop);
        facts->addRow(name, text);
    }
    card->body->addLayout(facts);
    card->body->addStretch();
    return card;
}

} // namespace ws::audit_panels
