#include "ui/document/reference.h"

#include "core/formats/adapter/folding.h"
#include "core/formats/open.h"
#include "ui/document/document.h"

namespace ws {

Reference::Reference() {
    connect(&m_files, &FileWatch::changed, this, &Reference::reopenIfChanged);
}

void Reference::letGo() {
    if (m_followed)
        m_followed->disconnect(this);
    m_followed = nullptr;
    m_projector.reset();
    m_reopening.abandon();
    m_files.watch({});
}

void Reference::follow(Document& other) {
    letGo();
    m_followed = &other;
    connect(&other, &Document::changed, this, [this, &other] { setSide(other.side()); });
    connect(&other, &QObject::destroyed, this, [this] {
        const ComparedSide last = side();
        keep(last.onDisk);
        if (last.projectorOnDisk)
            projector().keep(last.projectorOnDisk);
    });
    setSide(other.side());
}

void Reference::keep(const ModelPtr& model) {
    letGo();
    m_files.watchFilesOf({model});
    setSide({model, model});
    reopenIfChanged();
}

Reference& Reference::projector() {
    if (!m_projector) {
        m_projector = std::make_unique<Reference>();
        connect(m_projector.get(), &Reference::changed, this, [this] { setSide(m_side); });
    }
    return *m_projector;
}

bool Reference::follows(const Document& other) const {
    return m_followed.data() == &other;
}

void Reference::setSide(const ComparedSide& side) {
    m_side = side;
    if (const ComparedSide whole = this->side(); std::exchange(m_announced, whole) != whole)
        Q_EMIT changed();
}

void Reference::reopenIfChanged() {
    if (m_followed || !m_side.onDisk)
        return;
    m_reopening.start(
        [old = m_side.onDisk]() -> ModelPtr {
            const bool isCurrent = isInPlace(*old) && attempt([&] { verifyFilesOf(*old); });
            return isCurrent ? old : foldedIfAdapter(std::make_shared<const Model>(openModel(old->openedAs)));
        },
        [this](const Result<ModelPtr>& model) {
            const ModelPtr latest = model.value_or(m_side.onDisk);
            m_files.watchFilesOf({latest});
            setSide({latest, latest, model ? QString() : model.error().message()});
        });
}

} // namespace ws
