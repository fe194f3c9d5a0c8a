#include "ui/pages/compare/pair_details.h"

#include "core/analysis/figures.h"
#include "core/analysis/pending.h"
#include "core/analysis/type_trials.h"
#include "ui/charts/save_picture.h"
#include "ui/style/plain_text.h"

namespace ws {
namespace {

constexpr int tokensTab = 1;
constexpr size_t mostTokens = 200;

QString describe(const TensorPair& pair) {
    if (pair.references.empty())
        return pair.note.isEmpty() ? msg("The reference has no such tensor.") : msg("Added, and %1.", pair.note);
    const Tensor& other = *pair.references.front();
    if (!pair.tensor)
        return pair.note.isEmpty() ? msg("Only the reference has this tensor.") : msg("Not compared: %1.", pair.note);
    QString text = other.name == pair.tensor->name
                       ? msg("%1 against %2", pair.tensor->storedType()->name, other.storedType()->name)
                       : msg("%1 against %2 in %3", pair.tensor->storedType()->name, other.storedType()->name,
                             breakable(displayText(other.name.substr(0, 200))));
    return pair.note.isEmpty() ? text : text + "; " + pair.note;
}

} // namespace

PairDetails::PairDetails() : m_about(wrappingLabel({}, LabelStyle::Muted)), m_figures(wrappingLabel()) {
    setObjectName("panel");
    setAccessibleName(tr("The selected tensor"));
    m_title->setFont(scaledFont(1.08, QFont::DemiBold));
    m_figures->setObjectName("pairFigures");
    m_tabs->setObjectName("pairTabs");
    m_tabs->setTabBarAutoHide(true);
    m_tabs->addTab(makeHistogramTab(), tr("Errors"));
    m_tabs->addTab(makeTokensTab(), tr("Tokens that moved most"));

    auto* heading = new QVBoxLayout;
    heading->setContentsMargins(16, 10, 12, 2);
    heading->setSpacing(2);
    heading->addWidget(m_title);
    for (QLabel* label : {m_about, m_figures}) {
        label->setFont(scaledFont(0.9));
        heading->addWidget(label);
    }
    auto* rows = new QVBoxLayout(this);
    rows->setContentsMargins({});
    rows->setSpacing(0);
    rows->addLayout(heading);
    rows->addWidget(m_tabs, 1);
    clear();
}

QWidget* PairDetails::makeHistogramTab() {
    auto* tools = new QHBoxLayout;
    tools->setContentsMargins(16, 2, 8, 0);
    tools->addWidget(m_line, 1);
    tools->addWidget(m_chart->makeLogButton());
    tools->addWidget(savePictureButton(m_chart, "errors"));
    auto* tab = new QFrame;
    tab->setObjectName("panel");
    auto* rows = new QVBoxLayout(tab);
    rows->setContentsMargins({});
    rows->setSpacing(2);
    rows->addLayout(tools);
    rows->addWidget(m_chart, 1);
    return tab;
}

QWidget* PairDetails::makeTokensTab() {
    m_tokens->setHorizontalHeaderLabels({tr("Token"), tr("Id"), tr("Distance"), tr("Relative")});
    m_tokens->horizontalHeaderItem(2)->setToolTip(tr("The length of the difference between the two rows"));
    m_tokens->horizontalHeaderItem(3)->setToolTip(tr("That, as a share of the length of the reference’s row"));
    for (int column = 1; column < m_tokens->columnCount(); ++column)
        m_tokens->horizontalHeaderItem(column)->setTextAlignment(Qt::AlignRight | Qt::AlignVCenter);
    m_tokenTable->setObjectName("movedTokens");
    m_tokenTable->setModel(m_tokens);
    m_tokenTable->setEditTriggers(QAbstractItemView::NoEditTriggers);
    m_tokenTable->setColumnWidths({0, 6, 8, 7});
    return m_tokenTable;
}

void PairDetails::clear() {
    m_line->cancel();
    m_findingTokens.cancel();
    m_title->setText(tr("No tensor selected"));
    m_about->clear();
    m_figures->clear();
    m_tokens->setRowCount(0);
    m_tabs->setTabVisible(tokensTab, false);
    m_tabs->tabBar()->hide();
    m_chart->showMessage(tr("Select a tensor to see its error."));
}

void PairDetails::present(const PairedModelsPtr& paired, size_t index, bool isRounded) {
    const bool showedTokens = m_tabs->currentIndex() == tokensTab;
    clear();
    const TensorPair& pair = paired->pairs[index];
    m_title->setText(displayText(pair.name()));
    setPictureTitle(*this, msg("%1 in %2 against %3", pair.name(), labelWithChanges(*paired->model),
                               labelWithChanges(*paired->reference)));
    m_about->setText(isRounded ? msg("%1. Equal after rounding to %2.", describe(pair), pair.tensor->storedType()->name)
                               : describe(pair));
    if (!pair.sides || !pair.sides->areDecodable) {
        m_chart->showMessage(tr("There are no values to compare."));
        return;
    }
    m_chart->showMessage({});
    m_line->refine(
        paired->sources(), workOf(pair),
        [sides = *pair.sides](Extent extent, const Job& job) {
            return chartError(sides.values, sides.reference, extent, job);
        },
        [this, paired, index](const Result<ErrorStats>& error) {
            if (error) {
                showError(paired->pairs[index], *error);
            } else {
                m_figures->clear();
                m_chart->showMessage(error.error().message());
            }
        });
    if (pair.isVocabulary && !isRounded) {
        m_tabs->setTabVisible(tokensTab, true);
        m_tabs->tabBar()->show();
        m_tabs->setCurrentIndex(showedTokens ? tokensTab : 0);
        findTokens(paired, index);
    }
}

void PairDetails::showError(const TensorPair& pair, const ErrorStats& error) {
    const bool isSame = error.unequal == 0 && !error.isSample;
    QString figures = isSame ? QString() : (error.isSample ? "≈ " : "") + describeError(error);
    if (error.unequalNonFinite > 0)
        figures = tr("%1. Of the others: %2").arg(nonFiniteText(error.unequalNonFinite), figures);
    m_figures->setText(figures);
    if (isSame)
        m_chart->showMessage(workOf(pair) == 0 ? tr("This tensor has no values.") : tr("Every value is the same."));
    else
        m_chart->setCurves({{{}, pair.tensor->storedType(), error.histogram, error.closeUp, error.isSample}},
                           tr("Every value is NaN or infinite on one side or the other."));
}

void PairDetails::findTokens(const PairedModelsPtr& paired, size_t index) {
    m_tokenTable->setEmptyText(tr("Measuring every row…"));
    m_findingTokens.start(
        paired->sources(), Job::Priority::Background,
        [paired, index](const Job& job) { return movedTokens(*paired, paired->pairs[index], mostTokens, job); },
        [this](const Result<std::vector<MovedToken>>& tokens) {
            m_tokenTable->setEmptyText(tokens ? tr("No row has moved.") : tokens.error().message());
            if (tokens)
                showTokens(*tokens);
        });
}

void PairDetails::showTokens(const std::vector<MovedToken>& tokens) {
    for (const MovedToken& token : tokens) {
        m_tokens->appendRow({new QStandardItem(token.label()), numberItem(QString::number(token.id), {}),
                             numberItem(formatFigure(token.distance), exactFigure(token.distance)),
                             numberItem(formatShare(token.relative), exactFigure(token.relative))});
        m_tokens->item(m_tokens->rowCount() - 1)->setData(displayText(token.text), ExportRole);
    }
}

} // namespace ws
