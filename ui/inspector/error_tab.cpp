#include "ui/inspector/error_tab.h"

#include "core/analysis/figures.h"
#include "ui/charts/save_picture.h"
#include "ui/style/plain_text.h"

#include <QHeaderView>
#include <QScrollBar>

namespace ws {
namespace {

/// The usual choices for a model, and their stand-ins where the rows do not fit them.
std::vector<Type> usualTypes(const Shape& shape) {
    for (const auto& [narrow, wide] : {std::pair{"Q4_K", "Q6_K"}, {"Q4_0", "Q5_0"}}) {
        if (findType(narrow)->fitsRow(rowLength(shape)))
            return {findType(narrow), findType(wide)};
    }
    return {types::bf16, types::f16};
}

QString nameOf(const ErrorSurvey::Finding& finding) {
    return finding.isStored ? msg("As stored") : displayText(finding.type->name);
}

} // namespace

ErrorTab::ErrorTab() : m_remarks(wrappingLabel({}, LabelStyle::Muted)) {
    m_prompt->hide();
    m_content->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    m_content->setWidget(makeContent());
    auto* outer = new QVBoxLayout(this);
    outer->setContentsMargins({});
    outer->addWidget(m_content);
    outer->addWidget(m_prompt);
    connect(&m_survey, &ErrorSurvey::changed, this, &ErrorTab::present);
    connect(m_bits, &BitsChart::picked, this, &ErrorTab::toggle);
    connect(m_requantize, &QPushButton::clicked, m_prompt, &ReferencePrompt::requantizingChosen);
}

QWidget* ErrorTab::makeContent() {
    m_types = menuButton(tr("Types"), [this](QMenu& menu) { fillTypeMenu(menu); });
    m_types->setObjectName("errorTypes");
    m_table->setObjectName("errorFigures");
    m_table->setFont(scaledFont(0.9));
    m_table->setItemDelegate(new CellDelegate(m_table, 4));
    m_table->setModel(m_figures);
    m_table->setEditTriggers(QAbstractItemView::NoEditTriggers);
    m_table->setVerticalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    m_table->setHorizontalScrollMode(QAbstractItemView::ScrollPerPixel);
    m_table->header()->setStretchLastSection(false);
    m_table->header()->setMinimumSectionSize(m_table->fontMetrics().horizontalAdvance("≈0.001234") + 14);
    m_table->header()->setSectionResizeMode(QHeaderView::Stretch);
    m_remarks->setFont(scaledFont(0.9));
    m_remarks->setContentsMargins(16, 4, 12, 0);
    QLabel* hint = plainLabel(tr("Every type that fits. Click one to show it above."), LabelStyle::Muted);
    hint->setFont(scaledFont(0.9));
    hint->setMinimumWidth(1);

    const auto toolRow = [](std::initializer_list<QWidget*> widgets, QWidget* stretching) {
        auto* row = new QHBoxLayout;
        row->setContentsMargins(16, 6, 8, 0);
        row->setSpacing(2);
        for (QWidget* widget : widgets)
            row->addWidget(widget, widget == stretching ? 1 : 0);
        return row;
    };
    QHBoxLayout* tools =
        toolRow({m_types, m_line, m_histograms->makeLogButton(), savePictureButton(m_histograms, "errors")}, m_line);
    tools->insertSpacing(1, 8);
    auto* content = new QFrame;
    content->setObjectName("panel");
    auto* rows = new QVBoxLayout(content);
    rows->setContentsMargins({});
    rows->setSpacing(0);
    rows->addLayout(tools);
    rows->addWidget(m_remarks);
    rows->addWidget(m_requantize, 0, Qt::AlignHCenter);
    rows->addWidget(m_histograms, 1);
    auto* figures = new QHBoxLayout;
    figures->setContentsMargins(8, 0, 8, 0);
    figures->setSpacing(0);
    figures->addWidget(m_table, 1);
    figures->addWidget(m_table->makeSaveButton(), 0, Qt::AlignTop);
    rows->addLayout(figures);
    rows->addLayout(toolRow({hint, savePictureButton(m_bits, "error-by-bits")}, hint));
    rows->addWidget(m_bits, 1);
    return content;
}

std::vector<Type> ErrorTab::shownTypes() const {
    if (!subject() || !subject()->basis.original)
        return {};
    const ws::Shape& shape = subject()->values.shape;
    std::vector<Type> shown = m_chosen.value_or(std::vector<Type>());
    std::erase_if(shown, [&](Type type) { return !type->fitsRow(rowLength(shape)); });
    const bool isNoneWanted = m_chosen && m_chosen->empty();
    // A quantized tensor is its own first choice.
    const bool hasOwnError = subject()->basis.stored && isQuantized(subject()->type);
    return !shown.empty() || isNoneWanted || hasOwnError ? shown : usualTypes(shape);
}

void ErrorTab::toggle(Type type) {
    std::vector<Type> chosen = shownTypes();
    if (std::erase(chosen, type) == 0)
        chosen.push_back(type);
    m_chosen = chosen;
    m_survey.prefer(std::move(chosen));
    present();
}

void ErrorTab::fillTypeMenu(QMenu& menu) {
    const std::vector<Type> shown = shownTypes();
    const uint64_t length = subject() ? rowLength(subject()->values.shape) : 0;
    for (const Type type : typesToTry({0})) {
        const QString text = type->fitsRow(length)
                                 ? msg("%1\t%2 bits", type->name, QString::number(type->bitsPerWeight(), 'f', 2))
                                 : msg("%1\tneeds rows of %2s", type->name, type->blockSize);
        QAction* item = menu.addAction(text, this, [this, type] { toggle(type); });
        item->setEnabled(type->fitsRow(length));
        item->setCheckable(true);
        item->setChecked(std::ranges::count(shown, type) > 0);
    }
}

void ErrorTab::clear() {
    m_survey.clear();
    m_line->cancel();
    m_prompt->hide();
    m_content->show();
    present();
}

void ErrorTab::start() {
    const ErrorBasis& basis = subject()->basis;
    const bool isEmpty = subject()->values.elements() == 0;
    if (isEmpty || (!basis.stored && !basis.original)) {
        m_content->hide();
        m_prompt->present(isEmpty ? tr("This tensor has no values.") : basis.remark, basis.needsReference && !isEmpty);
        return;
    }
    m_types->setEnabled(basis.original.has_value());
    m_line->showReading();
    m_survey.prefer(shownTypes());
    m_survey.start(subject());
}

void ErrorTab::present() {
    const std::vector<Type> types = shownTypes();
    Findings shown;
    std::vector<BitsChart::Dot> dots;
    for (const ErrorSurvey::Finding& finding : m_survey.findings()) {
        const bool isShown = finding.isStored || std::ranges::count(types, finding.type) > 0;
        dots.push_back({nameOf(finding), finding.type, finding.isStored, isShown, finding.error});
        if (isShown)
            shown.push_back(&finding);
    }
    const QString nothing = dots.empty() ? m_survey.failure() : tr("The error of these values cannot be measured.");
    m_bits->setDots(dots, nothing);
    showChosen(shown, shown.empty() && !dots.empty() ? tr("Choose a type.") : nothing);

    if (dots.empty())
        m_line->cancel();
    else if (m_survey.isRunning())
        m_line->showSample([this] { return m_survey.progress(); },
                           std::ranges::all_of(shown, &ErrorSurvey::Finding::isFinal)
                               ? tr("Refining the other types, %1%")
                               : QString());
    else
        m_line->showExact(subject()->values.elements());
}

// Most results are of types that are not chosen, and drawing these again for each would make the window stutter.
void ErrorTab::showChosen(const Findings& shown, const QString& emptyText) {
    decltype(m_drawn) drawn;
    std::vector<HistogramChart::Curve> curves;
    for (const ErrorSurvey::Finding* finding : shown) {
        drawn.emplace_back(finding, finding->isFinal());
        curves.push_back({nameOf(*finding), finding->isStored ? nullptr : finding->type, finding->error.histogram,
                          finding->error.closeUp, finding->error.isSample});
    }
    if (std::exchange(m_drawn, drawn) == drawn && !drawn.empty())
        return;
    m_histograms->setCurves(std::move(curves), emptyText);
    showFigures(shown);
    showRemarks(shown);
}

void ErrorTab::showFigures(const Findings& shown) {
    m_figures->clear();
    m_figures->setHorizontalHeaderItem(0, new QStandardItem(QString()));
    QList<QStandardItem*> titles;
    for (const ErrorFigure& figure : errorFigures()) {
        titles << new QStandardItem(msg(figure.title));
        titles.back()->setToolTip(plainToolTip(msg(figure.help)));
    }
    titles << new QStandardItem(tr("Size"));
    for (int row = 0; row < titles.size(); ++row) {
        m_figures->setItem(row, 0, titles[row]);
    }
    for (const ErrorSurvey::Finding* finding : shown) {
        QList<QStandardItem*> cells;
        for (const ErrorFigure& figure : errorFigures()) {
            const double value = figure.of(finding->error);
            const QString about = finding->isFinal() ? "" : "≈";
            cells << numberItem(about + figure.textOf(finding->error), about + exactFigure(value));
        }
        cells << numberItem(formatBytes(finding->bytes), QString::number(finding->bytes));
        m_figures->appendColumn(cells);
        m_figures->setHorizontalHeaderItem(m_figures->columnCount() - 1, numberItem(nameOf(*finding), {}));
    }
    m_table->setFixedHeight(m_table->header()->sizeHint().height() +
                            m_figures->rowCount() * m_table->sizeHintForRow(0) +
                            (shown.size() > 2 ? m_table->horizontalScrollBar()->sizeHint().height() : 0));
}

void ErrorTab::showRemarks(const Findings& shown) {
    QStringList remarks;
    QStringList unfit;
    if (subject())
        remarks << subject()->basis.remark;
    for (const ErrorSurvey::Finding* finding : shown) {
        if (finding->isStored)
            remarks << finding->whyNoFigures;
        else if (!finding->whyNoFigures.isEmpty())
            unfit << nameOf(*finding);
        if (const uint64_t count = finding->error.unequalNonFinite; count > 0)
            remarks << msg("%1: %2, and the figures leave that out.", nameOf(*finding), nonFiniteText(count));
        if (finding->type->isForActivations())
            remarks << msg("llama.cpp does not run %1 as weights.", finding->type->name);
    }
    if (!unfit.isEmpty())
        remarks << tr("%1 cannot store these values: some are NaN, infinite or too large.").arg(formatList(unfit));
    remarks.removeAll(QString());
    m_remarks->setText(remarks.join(' '));
    m_remarks->setVisible(!remarks.isEmpty());
    m_requantize->setVisible(subject() && !subject()->basis.original);
}

} // namespace ws
