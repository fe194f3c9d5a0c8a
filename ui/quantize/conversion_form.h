#pragma once

#include "core/converter/converter.h"

#include <QComboBox>

namespace ws {

/// What a folder's conversion lets the user choose, besides a recipe.
class ConversionForm : public QWidget {
    Q_OBJECT

public:
    ConversionForm();

    ConverterOptions options() const;

    /// Null keeps the mmproj file as it is.
    const Preset* projectorPreset() const;

    void setHasTower(bool hasTower) { m_towerSection->setVisible(hasTower); }

    /// Shows the name that `converted` got, unless the user chose it.
    void showSplittingOf(const Model& converted);

Q_SIGNALS:
    void edited();

private:
    QWidget* addSection(const QString& title, QComboBox* choice);

    QComboBox* m_tower = new QComboBox;
    QComboBox* m_splitting = new QComboBox;
    QWidget* m_towerSection = nullptr;
};

} // namespace ws
