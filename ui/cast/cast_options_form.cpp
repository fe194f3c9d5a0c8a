#include "ui/cast/cast_options_form.h"

#include "core/edit/cast/cast_swap.h"
#include "core/naming/branches.h"
#include "ui/cast/cast_row_delegate.h"
#include "ui/style/plain_text.h"
#include "ui/widgets/controls.h"

#include <QCheckBox>
#include <QSlider>
#include <QSpinBox>

namespace ws {

CastOptionsForm::CastOptionsForm(const CastInputs& inputs, CastOptions& options)
    : m_options(options), m_whyNoSpeak(wrappingLabel({}, LabelStyle::Muted)), m_voice(inputs.voice) {
    m_form->setContentsMargins({});
    m_form->setHorizontalSpacing(16);
    m_form->setVerticalSpacing(8);
    connect(this, &CastOptionsForm::prefixEdited, this, &CastOptionsForm::optionsEdited);
    addBranch(inputs);
    if (inputs.voice.kind == VoiceKind::WholeModel && options.tensors.empty() && !options.onlyType)
        addWhatToTake();
    if ((inputs.voice.kind != VoiceKind::Lone && !inputs.voice.model->adapter) || options.onlyType)
        addOnlyType(*inputs.target);
    addStrength(inputs.voice);
    addType(inputs.target->format);
    addTiedHead();
    addTokenizer();
    addMisses();
}

/// An empty list whose entries hold prefixes. It shows none while a prefix that it lacks is typed.
QComboBox* CastOptionsForm::prefixChoice(std::string& prefix) {
    auto* box = new QComboBox;
    connect(box, &QComboBox::activated, this, [this, box, &prefix] {
        prefix = box->currentData().toString().toStdString();
        Q_EMIT prefixEdited();
    });
    connect(this, &CastOptionsForm::prefixEdited, box,
            [box, &prefix] { box->setCurrentIndex(box->findData(QString::fromStdString(prefix))); });
    return box;
}

void CastOptionsForm::addBranch(const CastInputs& inputs) {
    const std::vector<Branch> branches = separableBranchesIn(*inputs.voice.model);
    if (branches.empty())
        return;
    QComboBox* branch = prefixChoice(m_options.stripPrefix);
    branch->setObjectName("branch");
    branch->setAccessibleName(tr("Branch"));
    for (const Branch& each : branches)
        branch->addItem(msg("%1 (%2)", each.title(), counted(each.tensors, "%1 tensor", "%1 tensors")),
                        QString::fromStdString(each.prefix));
    branch->addItem(tr("All, under their full names"), QString(""));
    branch->setCurrentIndex(branch->findData(QString::fromStdString(m_options.stripPrefix)));

    auto* columns = new QHBoxLayout;
    columns->setSpacing(10);
    columns->addWidget(branch);
    if (const std::vector<std::string> components = inputs.target->components(); !components.empty()) {
        QComboBox* component = prefixChoice(m_options.addPrefix);
        component->setObjectName("component");
        component->setAccessibleName(tr("Component to cast onto"));
        component->addItem(tr("Whichever component matches"), QString(""));
        for (const std::string& name : components)
            component->addItem(displayText(name), QString::fromStdString(componentPrefix(name)));
        columns->addWidget(plainLabel(tr("onto"), LabelStyle::Muted));
        columns->addWidget(component);
    }
    columns->addStretch();
    m_form->addRow(labelFor(branch, tr("&Branch")), columns);
}

void CastOptionsForm::addOnlyType(const Model& target) {
    const std::vector<Type> types = fp8MatrixTypesIn(target);
    if (types.empty())
        return;
    const Type type = m_options.onlyType ? m_options.onlyType : types.front();
    auto* only = new QCheckBox(msg("&Only the %1 matrices, and their biases", type->name));
    only->setObjectName("onlyType");
    only->setChecked(m_options.onlyType != nullptr);
    connect(only, &QCheckBox::toggled, this, [this, type](bool isOn) {
        m_options.onlyType = isOn ? type : nullptr;
        Q_EMIT optionsEdited();
    });
    m_form->addRow(tr("Replace"), only);
}

void CastOptionsForm::addWhatToTake() {
    auto* choices = new QWidget;
    auto* head = new QRadioButton(tr("The head"));
    auto* everything = new QRadioButton(tr("Everything"));
    auto* some = new QRadioButton(tr("These:"));
    head->setObjectName("takeHead");
    everything->setObjectName("takeEverything");
    head->setChecked(true);
    QLineEdit* field = textField(tr("Tensors to take"), tr("Names or globs, such as *attn*, *norm*"));
    const auto follow = [this, everything, some, field] {
        m_options.takesEverything = everything->isChecked();
        m_options.tensors.clear();
        m_options.excluded.clear();
        for (const QString& pattern : some->isChecked() ? field->text().split(',') : QStringList()) {
            if (!pattern.trimmed().isEmpty())
                m_options.tensors.push_back(pattern.trimmed().toStdString());
        }
        Q_EMIT optionsEdited();
    };
    connect(field, &QLineEdit::textChanged, this, [some, follow] {
        const QSignalBlocker quiet(some);
        some->setChecked(true);
        follow();
    });
    auto* columns = new QHBoxLayout(choices);
    columns->setContentsMargins({});
    columns->setSpacing(14);
    for (QRadioButton* choice : {head, everything, some}) {
        connect(choice, &QRadioButton::toggled, this, [follow](bool isChosen) {
            if (isChosen)
                follow();
        });
        columns->addWidget(choice);
    }
    columns->addWidget(field, 1);
    m_form->addRow(labelFor(head, tr("Ta&ke")), choices);
}

void CastOptionsForm::addTokenizer() {
    m_tokenizer->setObjectName("bringTokenizer");
    m_tokenizer->setChecked(true);
    connect(m_tokenizer, &QCheckBox::toggled, this, [this](bool brings) {
        m_options.keepsTokenizer = !brings;
        Q_EMIT optionsEdited();
    });
    m_form->addRow(tr("Tokenizer"), m_tokenizer);
}

void CastOptionsForm::addStrength(const Voice& voice) {
    const bool isDelta = voice.isDelta;
    auto* slider = new QSlider(Qt::Horizontal);
    slider->setAccessibleName(tr("Strength"));
    slider->setRange(0, isDelta ? 200 : 100);
    slider->setValue(100);
    slider->setFixedWidth(260);
    auto* percent = new QSpinBox;
    percent->setObjectName("strength");
    percent->setAccessibleName(tr("Strength in percent"));
    percent->setRange(-400, 400);
    percent->setValue(100);
    percent->setSuffix("%");
    connect(slider, &QSlider::valueChanged, percent, &QSpinBox::setValue);
    connect(percent, &QSpinBox::valueChanged, this, [this, slider](int value) {
        const QSignalBlocker quiet(slider);
        slider->setValue(value);
        m_options.strength = value / 100.0;
        Q_EMIT optionsEdited();
    });

    auto* columns = new QHBoxLayout;
    columns->setSpacing(10);
    columns->addWidget(slider);
    columns->addWidget(percent);
    columns->addWidget(plainLabel(voice.model->adapter ? tr("of the scale that it was trained with")
                                  : isDelta            ? tr("of the delta is added to the model")
                                                       : tr("voice, and the rest from the model"),
                                  LabelStyle::Muted),
                       1);
    m_form->addRow(labelFor(percent, tr("&Strength")), columns);
}

void CastOptionsForm::addType(Format format) {
    auto* box = new QComboBox;
    box->setObjectName("outputType");
    box->setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Fixed);
    fillTypeChoices(*box, format);
    connect(box, &QComboBox::currentIndexChanged, this, [this, box, format] {
        m_options.keepsVectors = keepsVectorsByDefault(format);
        m_options.type = TypeRequest::parse(box->currentData().toString().toStdString());
        m_options.typeByTarget.clear();
        Q_EMIT optionsEdited();
    });
    m_form->addRow(tr("Output &type"), box);
}

void CastOptionsForm::addTiedHead() {
    m_speak->setObjectName("speak");
    m_share->setObjectName("share");
    auto* rows = new QVBoxLayout(m_tiedHead);
    rows->setContentsMargins(0, 1, 0, 0);
    rows->setSpacing(4);
    rows->addWidget(m_speak);
    rows->addWidget(m_share);
    rows->addWidget(m_whyNoSpeak);
    (m_options.speak ? m_speak : m_share)->setChecked(true);
    connect(m_speak, &QRadioButton::toggled, this, [this](bool speaks) {
        m_options.speak = speaks;
        m_options.keepsTied = !speaks;
        Q_EMIT optionsEdited();
    });
    m_form->addRow(tr("Tied head"), m_tiedHead);
}

void CastOptionsForm::addMisses() {
    auto* policy = new QComboBox;
    policy->setObjectName("misses");
    policy->setAccessibleName(tr("What to do with tensors that match nothing"));
    policy->addItems({tr("Decide for each"), tr("Leave them out"), tr("Add them as new tensors")});
    connect(policy, &QComboBox::currentIndexChanged, this, [this](int index) {
        m_options.unmatched = static_cast<CastOptions::Unmatched>(index);
        Q_EMIT optionsEdited();
    });
    auto* columns = new QHBoxLayout(m_misses);
    columns->setContentsMargins({});
    columns->addWidget(policy);
    using Prefix = std::pair<QString, std::string*>;
    for (const auto& [purpose, prefix] :
         {Prefix{tr("Prefix to strip"), &m_options.stripPrefix}, {tr("Prefix to add"), &m_options.addPrefix}}) {
        QLineEdit* field = textField(purpose, purpose);
        const auto show = [field, prefix] {
            if (field->text().toStdString() != *prefix)
                field->setText(QString::fromStdString(*prefix));
        };
        show();
        connect(this, &CastOptionsForm::prefixEdited, field, show);
        connect(field, &QLineEdit::textChanged, this, [this, prefix](const QString& text) {
            if (std::exchange(*prefix, text.toStdString()) != text.toStdString())
                Q_EMIT prefixEdited();
        });
        columns->addWidget(field, 1);
    }
    m_form->addRow(tr("No match"), m_misses);
    m_form->setRowVisible(m_misses, false);
}

void CastOptionsForm::follow(const CastPlan& plan) {
    // The row stays once it has appeared, since it is what made the misses go.
    const auto lacksTarget = [this](const CastRow& row) {
        return row.status == CastRow::Status::Unmatched ||
               (m_voice.model->adapter && row.status == CastRow::Status::Failed && row.target.empty());
    };
    if (std::ranges::any_of(plan.rows, lacksTarget))
        m_form->setRowVisible(m_misses, true);

    const QString whyNoSpeak = plan.tiedHead ? plan.tiedHead->whyNoSpeak : QString();
    m_form->setRowVisible(m_tiedHead, plan.tiedHead.has_value());
    const bool isOfTune = m_options.reproducesTune(m_voice);
    m_speak->setText(isOfTune ? tr("Part the head from the embeddings, as they were trained")
                              : tr("Speak: add a head of its own, and leave the embeddings as they are"));
    m_share->setText(isOfTune ? tr("Keep them one matrix, so that both sides change")
                              : tr("Change the shared embeddings, and so the input side too"));
    if (isOfTune && plan.tiedHead && plan.tiedHead->speaksUnasked && !m_options.keepsTied) {
        const QSignalBlocker quiet(m_speak);
        m_speak->setChecked(true);
        m_options.speak = true;
    }
    constexpr int widest = 90;
    const QString bring = msg("Bring %1", plan.tokenizerChange).replace('&', "&&");
    m_tokenizer->setText(fontMetrics().elidedText(bring, Qt::ElideMiddle, widest * fontMetrics().averageCharWidth()));
    m_form->setRowVisible(m_tokenizer, !plan.tokenizerChange.isEmpty());
    m_speak->setEnabled(whyNoSpeak.isEmpty());
    m_whyNoSpeak->setText(tr("Speak is not possible, as %1.").arg(whyNoSpeak));
    m_whyNoSpeak->setVisible(!whyNoSpeak.isEmpty());
}

} // namespace ws
