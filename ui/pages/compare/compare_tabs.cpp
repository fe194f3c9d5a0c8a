#include "ui/pages/compare/compare_tabs.h"

namespace ws {

CompareTabs::CompareTabs(QWidget* tensors) {
    setObjectName("compareTabs");
    addTab(tensors, tr("Tensors"));
    // In the order of Differences.
    for (const auto& [name, title, subject] : {std::tuple{"settings", tr("Settings"), tr("Setting")},
                                               {"tokens", tr("Tokens"), tr("What differs")},
                                               {"chat_template", tr("Chat template"), tr("Template")}}) {
        m_topics.emplace_back(title, new DifferencePanel(name, title, subject));
        addTab(m_topics.back().second, title);
    }
}

void CompareTabs::present(const PairedModelsPtr& paired, bool mayDownload) {
    if (paired == m_paired && (m_mayDownload || !mayDownload))
        return;
    m_paired = paired;
    m_mayDownload = mayDownload;
    m_listing.cancel();
    for (const auto& [title, panel] : m_topics) {
        setTabText(indexOf(panel), title);
        panel->clear(paired ? tr("Comparing…") : QString());
    }
    if (!paired)
        return;
    m_listing.start(
        paired->sources(), Job::Priority::Background,
        [paired, mayDownload](Job job) {
            job.mayDownload = mayDownload;
            return listDifferences(*paired->model, *paired->reference, job);
        },
        [this](const Result<Differences>& differences) { showDifferences(differences); });
}

void CompareTabs::showDifferences(const Result<Differences>& differences) {
    for (size_t topic = 0; const auto& [title, panel] : m_topics) {
        const DifferenceList list = differences
                                        ? (*differences)[topic++]
                                        : DifferenceList{.isCompared = false, .notes = {differences.error().message()}};
        setTabText(indexOf(panel), tr("%1: %2").arg(title, list.summary()));
        panel->present(list);
    }
}

} // namespace ws
