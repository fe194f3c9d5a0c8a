#include "ui/shell/model_view.h"

namespace ws {

ModelView::ModelView() {
    addTab(m_overview, tr("Overview"));
    addTab(m_tensors, tr("Tensors"));
    addTab(m_metadata, tr("Metadata"));
    connect(m_overview, &OverviewPage::familyPicked, this, [this](Family family, Type type) {
        m_tensors->filterByFamily(family, type);
        setCurrentWidget(m_tensors);
    });
    connect(m_overview, &OverviewPage::tensorsPicked, this, [this](const std::vector<size_t>& tensors) {
        m_tensors->filterByTensors(tensors);
        setCurrentWidget(m_tensors);
    });
}

void ModelView::setDocument(Document* document) {
    if (std::exchange(m_document, document) != document)
        m_tensors->startOver();
    for (Page* page : std::initializer_list<Page*>{m_overview, m_tensors, m_metadata})
        page->setSnapshot(document ? document->snapshot() : nullptr);
}

void ModelView::focusFilter() {
    if (currentWidget() == m_metadata) {
        m_metadata->focusFilter();
        return;
    }
    setCurrentWidget(m_tensors);
    m_tensors->focusFilter();
}

} // namespace ws
