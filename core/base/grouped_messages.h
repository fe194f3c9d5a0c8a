#pragma once

#include <QStringList>

#include <vector>

namespace ws {

/// Collects one message for each kind of thing that is said of many tensors, rather than one for each tensor.
class GroupedMessages {
public:
    /// Adds `subject` to the list that ends the message `text`.
    void add(const QString& text, std::string_view subject);

    /// "text: a, b, c and 12 more."
    QStringList messages() const;

private:
    struct Group {
        QString text;
        QStringList subjects;
        qsizetype letters = 0; ///< in the subjects
        uint64_t count = 0;
    };

    std::vector<Group> m_groups;
};

} // namespace ws
