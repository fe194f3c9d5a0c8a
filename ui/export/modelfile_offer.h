#pragma once

#include "core/export/modelfile.h"
#include "ui/widgets/banner.h"

#include <QCoroTask>

namespace ws {

/// Offers to save a Modelfile for the last export, beside the command that runs it.
class ModelfileOffer : public QObject {
    Q_OBJECT

public:
    explicit ModelfileOffer(Banner& notice);

    void noteExport(const ExportPlan& plan);

private:
    QCoro::Task<> save(Modelfile modelfile);

    Banner& m_notice;
    QPushButton* m_button = m_notice.addCommandButton(tr("Modelfile for Ollama…"));
    std::optional<Modelfile> m_modelfile;
};

} // namespace ws
