#pragma once

#include "core/fit/probing.h"
#include "ui/widgets/message_list.h"
#include "ui/widgets/stage_line.h"
#include "ui/widgets/text_choice.h"

namespace ws {

/// Gets a model's probes: from the cache, or by offering to make them, with the time that each depth takes.
class ProbingPanel : public QWidget {
    Q_OBJECT

public:
    ProbingPanel();

    /// `model` is a GGUF. This starts again only for the first model, and for another matrix.
    void follow(const ModelPtr& model, const std::shared_ptr<const ImportanceMatrix>& importance);

    /// Null unless they are complete, and were made for this matrix.
    ProbesPtr probesFor(const std::shared_ptr<const ImportanceMatrix>& importance) const;

    const QString& textPath() const { return m_text->path(); }

    /// Sets the probes aside, to offer thorough ones or another text.
    void offerMore();

    /// Stops llama.cpp. The next follow() starts again.
    void stop();

Q_SIGNALS:
    void changed();

private:
    ProbeSetting setting() const { return {m_importance, m_text->path()}; }
    void load();
    void estimate();
    void probe(Depth depth);
    void take(const Result<ProbesPtr>& probes);
    void showOffer(const QString& failure = {});

    ModelPtr m_model;
    std::shared_ptr<const ImportanceMatrix> m_importance;
    ProbesPtr m_probes;
    bool m_isOffering = false;
    std::optional<ProbingTimes> m_times;

    TextChoice* m_text = new TextChoice;
    QPushButton* m_quick = primaryButton({});
    QPushButton* m_thorough = new QPushButton;
    QPushButton* m_chooseLlama = linkButton(tr("Choose llama.cpp…"));
    StageLine* m_stage = new StageLine;
    MessageList* m_messages = new MessageList;
};

} // namespace ws
