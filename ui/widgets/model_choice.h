#pragma once

#include "core/model/model.h"

#include <QComboBox>
#include <QCoroTask>

namespace ws {

/// A list of models to choose one from, beside a button that adds a file or a folder to it.
class ModelChoice : public QWidget {
    Q_OBJECT

public:
    /// An open model, or else a path, or neither.
    struct Entry {
        ModelPtr model;
        QString path;

        /// Null for neither. This belongs in the background.
        ModelPtr open() const;
    };

    /// `wording` has "%1" for a model's name.
    ModelChoice(const QString& purpose, QString wording);

    QComboBox* box() const { return m_box; }
    void add(const QString& text, Entry entry);
    void add(const ModelPtr& model);
    Entry current() const;

Q_SIGNALS:
    void changed();

private:
    QCoro::Task<> browse(bool asFolder);

    QString m_wording;
    std::vector<Entry> m_entries;
    QComboBox* m_box = new QComboBox;
};

} // namespace ws
