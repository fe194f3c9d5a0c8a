#include "ui/pages/inspector.h"

#include "ui/style/plain_text.h"

#include <QFontDatabase>
#include <QRegularExpression>

#include <ranges>

namespace ws {
namespace {

/// Lets a name without spaces wrap after its dots and dashes.
QString breakable(QString name) {
    static const QRegularExpression joint("([._/-])");
    return name.replace(joint, QString("\\1") + QChar(0x200B));
}

QString firstValues(const Model& model, const TensorData& data) {
    constexpr uint64_t most = 8;
    model.verifyUnchanged();
    std::vector<float> values(std::min(most, data.elements()));
    data.readValues(0, values);
    QStringList lines;
    for (const float value : values)
        lines << QString::asprintf("% .6g", value);
    return lines.join('\n');
}

} // namespace

Inspector::Inspector()
    : m_title(wrappingLabel({}, LabelStyle::Heading)), m_remark(wrappingLabel({}, LabelStyle::Muted)) {
    setAccessibleName(tr("Inspector"));
    setFrameShape(QFrame::NoFrame);
    setFocusPolicy(Qt::NoFocus);
    setWidgetResizable(true);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setMinimumWidth(200);
    // A copy of the title would hold its invisible break marks.
    m_title->setTextInteractionFlags(Qt::NoTextInteraction);
    m_facts->setHorizontalSpacing(12);
    m_facts->setVerticalSpacing(6);

    auto* content = new QWidget;
    auto* rows = new QVBoxLayout(content);
    rows->setContentsMargins(16, 14, 12, 14);
    rows->setSpacing(10);
    rows->addWidget(m_title);
    rows->addLayout(m_facts);
    rows->addWidget(m_remark);
    rows->addStretch();
    setWidget(content);
}

QLabel* Inspector::addFact(const QString& name, const QString& value) {
    QLabel* label = wrappingLabel(value);
    label->setAlignment(Qt::AlignTop);
    QLabel* title = plainLabel(name, LabelStyle::Muted);
    title->setAlignment(Qt::AlignTop);
    m_facts->addRow(title, label);
    return label;
}

void Inspector::inspect(const SnapshotPtr& snapshot, const std::vector<size_t>& tensors) {
    m_preview.abandon();
    while (m_facts->rowCount() > 0)
        m_facts->removeRow(0);
    if (tensors.size() == 1) {
        describeOne(*snapshot, tensors.front());
        previewValues(snapshot, snapshot->model->tensors[tensors.front()]);
    } else if (!tensors.empty()) {
        describeMany(*snapshot, tensors);
    } else {
        m_title->setText(tr("No tensor selected"));
        m_remark->setText(
            tr("Select a row to see its details. Drag rows onto another model in the sidebar to cast them."));
    }
}

void Inspector::describeOne(const Snapshot& snapshot, size_t position) {
    const Tensor& tensor = *snapshot.model->tensors[position];
    const Identity& identity = snapshot.inventory.identities[position];
    const TensorData& data = tensor.data;
    m_title->setText(breakable(displayText(tensor.name.substr(0, 500))));
    addFact(tr("Type"), data.type->kind == TypeKind::Unknown
                            ? displayText(data.type->name)
                            : msg("%1, %2 bits", data.type->name, QString::number(data.type->bitsPerWeight(), 'g', 3)));
    addFact(tr("Shape"), formatShape(data.shape));
    addFact(tr("Parameters"), formatCount(data.elements()));
    addFact(tr("Size"), formatBytes(data.bytes));
    addFact(tr("Family"), familyTitle(identity.family));
    if (identity.layer >= 0)
        addFact(tr("Layer"), QString::number(identity.layer));
    if (!identity.role.empty())
        addFact(tr("Role"), breakable(displayText(identity.role)));
    if (snapshot.model->shards.size() > 1)
        addFact(tr("Shard"), breakable(displayPath(snapshot.model->shards[tensor.shard].name)));
    if (!tensor.change.isEmpty())
        addFact(tr("Pending"), breakable(tensor.change));
    const QString reason = tensor.whyUnusable();
    m_remark->setText(reason.isEmpty() ? QString() : tr("The values cannot be shown, as %1.").arg(reason));
}

void Inspector::describeMany(const Snapshot& snapshot, const std::vector<size_t>& tensors) {
    Tally total;
    TypeTallies types;
    for (const size_t position : tensors) {
        const TensorData& data = snapshot.model->tensors[position]->data;
        total.add(data);
        types[data.type].add(data);
    }
    m_title->setText(msg("%1 tensors", total.tensors));
    addFact(tr("Parameters"), formatCount(total.parameters));
    addFact(tr("Size"), formatBytes(total.bytes));
    addFact(tr("Bits per weight"), QString::number(total.bitsPerWeight(), 'f', 2));
    for (const auto& [type, tally] : types | std::views::take(20))
        addFact(msg("%1 in %2", tally.tensors, type->name), formatBytes(tally.bytes));
    m_remark->clear();
}

void Inspector::previewValues(const SnapshotPtr& snapshot, const TensorPtr& tensor) {
    if (!tensor->whyUnusable().isEmpty() || tensor->data.bytes == 0)
        return;
    m_preview.start(
        [model = snapshot->model, tensor] { return firstValues(*model, tensor->data); },
        [this](const Result<QString>& text) {
            if (text)
                addFact(tr("First values"), *text)->setFont(QFontDatabase::systemFont(QFontDatabase::FixedFont));
            else
                m_remark->setText(breakable(text.error().message()));
        });
}

} // namespace ws
