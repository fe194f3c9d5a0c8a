#pragma once

#include <QCoroTask>
#include <QPushButton>

namespace ws {

/// The text that llama.cpp reads: our own, or a file.
class TextChoice : public QWidget {
    Q_OBJECT

public:
    TextChoice();

    /// Empty for our own.
    const QString& path() const { return m_path; }

Q_SIGNALS:
    void changed();

private:
    QCoro::Task<> browse();
    void setPath(const QString& path);

    QString m_path;
    QPushButton* m_button;
};

} // namespace ws
