#include "ui/cast/cast_headline.h"

#include "core/analysis/figures.h"
#include "ui/style/plain_text.h"

namespace ws {

CastHeadline::CastHeadline(Sources sources) : m_sources(std::move(sources)) {
    m_effect->setObjectName("castEffect");
    m_effect->setFont(scaledFont(1, QFont::DemiBold));
    m_detail->setObjectName("castDetail");
    m_tokens->setObjectName("movedTokens");
    m_tokens->hide();
    auto* line = new QHBoxLayout;
    line->setSpacing(10);
    line->addWidget(m_effect);
    line->addWidget(m_detail, 1);
    auto* rows = new QVBoxLayout(this);
    rows->setContentsMargins({});
    rows->setSpacing(2);
    rows->addLayout(line);
    rows->addWidget(m_tokens);
}

void CastHeadline::setCast(const ShownCastPtr& shown) {
    const CastEffect& effect = shown->effect;
    const bool isRemote = std::ranges::any_of(m_sources, &Model::isRemote);
    const QString unmeasured = effect.tensors == 0 ? tr("Nothing is cast yet.")
                               : isRemote ? tr("How far it moves the weights is not known before the download.")
                                          : counted(effect.tensors, "Changes %1 tensor.", "Changes %1 tensors.");
    m_effect->setText(effect.movement ? effect.headline() : unmeasured);
    m_effect->setMinimumWidth(std::min(m_effect->sizeHint().width(), roomForDialog(*this).width() / 2));
    QString detail = effect.caveat();
    if (detail.isEmpty() && effect.tensors > 1 && effect.movement > 0)
        detail = msg("Furthest: %1, by %2.", effect.furthest->target,
                     formatShare(effect.furthest->movement.value_or(Movement()).share()));
    m_detail->setText(detail);
    if (!isRemote)
        findTokens(shown);
}

// The line stays once it has appeared, so that nothing moves under the pointer.
void CastHeadline::findTokens(const ShownCastPtr& shown) {
    constexpr size_t mostTokens = 10;
    m_job.cancel();
    const CastRow* head = headRowOf(shown->plan);
    m_tokens->setText(head ? tr("Finding the tokens that it moves most…") : QString());
    m_tokens->setToolTip({});
    if (!head)
        return;
    m_tokens->show();
    m_job.start(
        m_sources, Job::Priority::Interactive,
        [shown, head](const Job& job) { return tokensMovedBy(shown->plan, *head, mostTokens, job); },
        [this](const Result<std::vector<MovedToken>>& tokens) {
            QStringList labels;
            QStringList figures;
            for (const MovedToken& token : tokens.value_or(std::vector<MovedToken>())) {
                labels << (token.token.empty() ? msg("row %1", token.id) : token.label());
                figures << msg("%1 moves by %2", labels.back(), formatShare(token.relative));
            }
            m_tokens->setText(!tokens            ? msg("The tokens cannot be compared: %1", tokens.error().message())
                              : labels.isEmpty() ? tr("It moves no token of the head.")
                                                 : msg("Tokens that it moves most: %1", labels.join("  ")));
            m_tokens->setToolTip(plainToolTip(figures.join('\n')));
        });
}

} // namespace ws
