#pragma once

#include "ui/cast/cast_errors.h"

#include <QAbstractTableModel>

namespace ws {

/// The rows of a cast plan. An edit changes the options, and the dialog then plans again.
class CastRowsModel : public QAbstractTableModel {
    Q_OBJECT

public:
    enum Column : uint8_t {
        Source,
        Target,
        Moves,
        Survives,
        Matched,
        Steps,
        OutputType,
        AddedError,
        Size,
        ColumnCount
    };

    /// The length of the target's rows, or 0 if that is not known.
    static constexpr int rowLengthRole = Qt::UserRole + 20;

    CastRowsModel(CastOptions& options, const CastInputs& inputs, QObject* parent);

    void setPlan(std::shared_ptr<const CastPlan> plan);

    /// The first row with this source or target.
    QModelIndex indexOf(const std::string& name) const;

    /// Every error figure of a row, or why it has none.
    QString errorTextAt(int row) const;

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;
    Qt::ItemFlags flags(const QModelIndex& index) const override;
    bool setData(const QModelIndex& index, const QVariant& value, int role) override;

Q_SIGNALS:
    void optionsEdited();

private:
    QString textOf(const CastRow& row, int column) const;
    QString editTextOf(const CastRow& row, int column) const;

    CastOptions& m_options;
    ModelPtr m_target;
    Sources m_sources;
    CastErrors m_errors;
    std::shared_ptr<const CastPlan> m_plan;
    std::vector<const CastRow*> m_rows;
    std::unordered_map<uint64_t, size_t> m_ranks; ///< by source id, in order of first appearance
};

} // namespace ws
