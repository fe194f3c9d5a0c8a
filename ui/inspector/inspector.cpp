#include "ui/inspector/inspector.h"

#include "core/model/arithmetic.h"
#include "ui/charts/save_picture.h"
#include "ui/style/plain_text.h"

#include "core/analysis/pending.h"
#include "ui/widgets/data_table.h"
#include <ranges>

namespace ws {
namespace {

/// A line may break between facts, and not inside one.
QString joined(QStringList facts) {
    return facts.replaceInStrings(" ", QChar(QChar::Nbsp)).join(" · ");
}

/// A packed weight's bits count its scales, whose share depends on the size of a group.
QString describeType(const Tensor& tensor) {
    const Type type = tensor.storedType();
    if (type->kind == TypeKind::Unknown || (tensor.packing && !tensor.whyUnusable().isEmpty()))
        return displayText(type->name);
    Tally tally;
    tally.add(tensor);
    const double bits = tensor.packing ? tally.bitsPerWeight() : type->bitsPerWeight();
    return msg("%1, %2 bits", type->name, QString::number(bits, 'g', 3));
}

SubjectPtr subjectOf(const ModelPtr& model, size_t position, const PairedModelsPtr& paired,
                     const QString& referenceLabel) {
    const Tensor& tensor = *model->tensors[position];
    const auto values = attempt([&] { return tensor.readableValues(); });
    if (!values)
        fail("The values cannot be shown, as %1.", values.error().message());
    // The last value is the last to arrive.
    if (std::array<float, 1> last{}; model->isRemote() && values->elements() > 0)
        unrounded(tensor.data).readValues(values->elements() - 1, last);
    const TensorPair* pair = paired ? paired->byPosition[position] : nullptr;
    return std::make_shared<Subject>(Subject{paired ? paired->sources() : Sources{model}, tensor.storedType(), *values,
                                             errorBasisOf(tensor.storedType(), *values, pair, referenceLabel),
                                             tensorScaleFor(gguf::ScaleRules(*model), tensor.name)});
}

} // namespace

Inspector::Inspector()
    : m_title(wrappingLabel({}, LabelStyle::Heading)),
      m_facts(wrappingLabel({}, LabelStyle::Muted)),
      m_remark(wrappingLabel({}, LabelStyle::Muted)) {
    setAccessibleName(tr("Inspector"));
    // A copy of the title would hold its invisible break marks.
    m_title->setTextInteractionFlags(Qt::NoTextInteraction);
    m_facts->setFont(scaledFont(0.9));
    m_remark->setAlignment(Qt::AlignTop);
    m_remark->setContentsMargins(16, 4, 12, 0);
    m_tabs->setObjectName("inspectorTabs");
    m_tabs->addTab(m_values, tr("Values"));
    m_tabs->addTab(m_map, tr("Map"));
    m_tabs->addTab(m_errors, tr("Error"));

    auto* heading = new QVBoxLayout;
    heading->setContentsMargins(16, 10, 12, 0);
    heading->setSpacing(2);
    heading->addWidget(m_title);
    heading->addWidget(m_facts);
    auto* rows = new QVBoxLayout(this);
    rows->setContentsMargins({});
    rows->setSpacing(0);
    rows->addLayout(heading);
    rows->addWidget(m_remark, 1);
    rows->addWidget(m_download, 1);
    rows->addWidget(m_tabs, 1);

    connect(m_download, &DownloadPrompt::downloaded, this, &Inspector::loadSubject);
    for (ReferencePrompt* prompt : {&m_map->prompt(), &m_errors->prompt()}) {
        connect(prompt, &ReferencePrompt::referencesWanted, this, &Inspector::referencesWanted);
        connect(prompt, &ReferencePrompt::requantizingChosen, this, [this] {
            auto subject = std::make_shared<Subject>(*m_subject);
            subject->basis = requantizing(subject->basis, subject->values);
            setSubject(subject);
        });
    }
    connect(m_map, &MapTab::valuePicked, this, [this](uint64_t index) {
        m_tabs->setCurrentWidget(m_values);
        m_values->numbers().moveTo(index);
        m_values->numbers().setFocus();
    });
    inspect(nullptr, {});
}

void Inspector::setComparison(Comparison* comparison) {
    if (m_comparison)
        m_comparison->disconnect(this);
    m_comparison = comparison;
    if (comparison)
        connect(comparison, &Comparison::restarted, this, &Inspector::loadSubject);
}

void Inspector::inspect(const SnapshotPtr& snapshot, const std::vector<size_t>& tensors) {
    if (tensors.size() == 1 && snapshot == m_snapshot && tensors.front() == m_position)
        return;
    m_snapshot = tensors.size() == 1 ? snapshot : nullptr;
    if (m_snapshot) {
        m_position = tensors.front();
        describeOne(*snapshot, m_position);
    } else if (!tensors.empty()) {
        describeMany(*snapshot, tensors);
    } else {
        m_title->setText(tr("No tensor selected"));
        m_facts->clear();
        showRemark(
            tr("Select a row to see its values and what quantizing does to them. Drag rows onto another model in "
               "the sidebar to cast them."));
    }
    m_facts->setVisible(!tensors.empty());
    loadSubject();
}

void Inspector::noticeDownloads() {
    if (m_download->isOffering())
        loadSubject();
}

void Inspector::showRemark(const QString& text) {
    m_remark->setText(text);
    (text.isEmpty() ? static_cast<QWidget*>(m_remark) : m_tabs)->hide();
    (text.isEmpty() ? static_cast<QWidget*>(m_tabs) : m_remark)->show();
}

void Inspector::describeOne(const Snapshot& snapshot, size_t position) {
    const Tensor& tensor = *snapshot.model->tensors[position];
    const Identity& identity = snapshot.inventory.identities[position];
    m_title->setText(breakable(displayText(tensor.name.substr(0, 200))));
    setPictureTitle(*this, msg("%1 in %2", tensor.name, labelWithChanges(*snapshot.model)));
    QStringList facts{describeType(tensor), formatShape(tensor.data.shape), formatBytes(tensor.storedSize()),
                      familyTitle(identity.family)};
    if (snapshot.model->shards.size() > 1)
        facts << breakable(displayPath(snapshot.model->shards[tensor.shard].name));
    m_facts->setText(joined(facts) +
                     (tensor.change.isEmpty() ? QString() : '\n' + tr("Pending: %1").arg(breakable(tensor.change))));
}

void Inspector::describeMany(const Snapshot& snapshot, const std::vector<size_t>& tensors) {
    Tally total;
    TypeTallies types;
    for (const size_t position : tensors) {
        const Tensor& tensor = *snapshot.model->tensors[position];
        total.add(tensor);
        types[tensor.storedType()].add(tensor);
    }
    m_title->setText(msg("%1 tensors", total.tensors));
    m_facts->setText(joined({msg("%1 parameters", total.parameters), formatBytes(total.bytes),
                             tr("%1 bits per weight").arg(total.bitsPerWeight(), 0, 'f', 2)}));
    QStringList lines;
    for (const auto& [type, tally] : types | std::views::take(20))
        lines << msg("%1 in %2: %3", tally.tensors, type->name, formatBytes(tally.bytes));
    showRemark(lines.join('\n') + "\n\n" + tr("Select one tensor to see its values."));
}

void Inspector::loadSubject() {
    m_loading.abandon();
    if (!m_download->isHidden() && m_snapshot)
        showRemark({});
    m_download->withdraw();
    setSubject(nullptr);
    if (!m_snapshot)
        return;
    // Against the file itself, a tensor that has not changed would seem to have no error.
    PairedModelsPtr paired = m_comparison && m_comparison->chosen() ? m_comparison->paired() : nullptr;
    setIncludesChanges(*this,
                       hasPendingChanges(*m_snapshot->model) || (paired && hasPendingChanges(*paired->reference)));
    m_loading.start(
        [model = m_snapshot->model, position = m_position, paired,
         isOfOther = paired && m_comparison->model() != m_snapshot->model,
         label = paired ? m_comparison->referenceLabel() : QString()] {
            // The inspector is about the tensor as it is shown, also while the comparison is of the file on disk.
            return subjectOf(model, position, isOfOther ? pairUp(model, paired->reference) : paired, label);
        },
        [this](const Result<SubjectPtr>& subject) {
            showRemark(subject ? QString() : subject.error().message());
            setSubject(subject.value_or(nullptr));
            if (!subject && subject.error().kind() == Error::Kind::NotDownloaded) {
                m_remark->hide();
                m_download->offer(m_snapshot->model, m_position);
            }
        });
}

void Inspector::setSubject(const SubjectPtr& subject) {
    m_subject = subject;
    for (InspectorTab* tab : std::initializer_list<InspectorTab*>{m_values, m_map, m_errors})
        tab->setSubject(subject);
}

} // namespace ws
