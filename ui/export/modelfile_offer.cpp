#include "ui/export/modelfile_offer.h"

#include "core/io/output_file.h"
#include "ui/document/background.h"
#include "ui/style/plain_text.h"
#include "ui/widgets/file_prompts.h"

namespace ws {

ModelfileOffer::ModelfileOffer(Banner& notice) : QObject(&notice), m_notice(notice) {
    m_button->setObjectName("saveModelfile");
    m_button->hide();
    connect(m_button, &QPushButton::clicked, this, [this] {
        if (m_modelfile)
            save(*m_modelfile);
    });
}

void ModelfileOffer::noteExport(const ExportPlan& plan) {
    m_modelfile = Modelfile::of(plan);
    m_button->setVisible(m_modelfile.has_value());
    if (!m_modelfile)
        return;
    m_button->setEnabled(m_modelfile->whyNot.isEmpty());
    m_button->setToolTip(m_button->isEnabled() ? tr("Saves the file with which “ollama create” takes in the result")
                                               : m_modelfile->whyNot);
}

QCoro::Task<> ModelfileOffer::save(Modelfile modelfile) {
    const QPointer self(this);
    const QFileInfo weights(modelfile.weights);
    const SaveRequest request{tr("Save a Modelfile"),
                              weights.path() + '/' + weights.completeBaseName() + ".Modelfile",
                              {tr("Modelfile (*.Modelfile)"), tr("All files (*)")}};
    auto asking = askSavePath(m_notice.window(), request);
    const QString path = co_await asking;
    if (!self || path.isEmpty())
        co_return;
    const auto writing = inBackground([modelfile, path] {
        if (formatOfPath(path))
            fail("%1 is a name for a model. Choose one that ends in .Modelfile.", fileNameOf(path));
        const Modelfile::Text text = modelfile.text(QFileInfo(path).path());
        writeSmallFile(path, text.lines);
        return text.warnings;
    });
    const Result<QStringList> written = co_await writing;
    if (self && !written)
        showError(m_notice.window(), tr("Cannot save the Modelfile"), written.error().message());
    else if (self && m_modelfile && m_modelfile->weights == modelfile.weights)
        m_notice.addCommand(modelfile.command(path), *written);
}

} // namespace ws
