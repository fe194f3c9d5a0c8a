#include "tests/screenshots/studio.h"

#include <QRadioButton>
#include <QSpinBox>
#include <QTabBar>
#include <QTest>

namespace ws::test {
namespace {

void selectKey(QTreeView& table, const QString& key) {
    require(waitUntil([&] {
                const QAbstractItemModel& rows = *table.model();
                table.setCurrentIndex(rows.match(rows.index(0, 0), Qt::DisplayRole, key, 1, Qt::MatchExactly).value(0));
                return table.currentIndex().isValid();
            }),
            "list a key");
}

void casting(Studio& studio) {
    const QAbstractItemModel& local = *studio.find<QTreeView>("localModels").model();
    require(waitUntil([&] { return !local.index(local.rowCount() - 1, 1).data().toString().isEmpty(); }),
            "list models");
    studio.shoot("welcome");
    const Document& model = studio.openModel("synthetic-llama-Q4_K_M.gguf");
    studio.openModel("synthetic-noir.safetensors");
    studio.openModel("synthetic-llama-Q4_K_M.gguf");
    QMimeData voice;
    voice.setUrls({QUrl::fromLocalFile(modelPath("synthetic-noir.safetensors"))});
    require(studio.hover(voice, studio.pagesCentre()), "offer a drop");
    studio.shoot("drop");
    require(studio.drop(voice, studio.centreOf(model)), "take a drop");
    studio.find<QRadioButton>("speak").setChecked(true);
    studio.shoot("cast");
}

void adapting(Studio& studio) {
    const Document& model = studio.openModel("synthetic-llama-Q4_K_M.gguf");
    studio.openModel("synthetic-formal-lora");
    studio.shoot("adapter");
    require(studio.trigger("exportAsGguf"), "offer an adapter for llama.cpp");
    studio.shootDialog("adapter-export");
    studio.find<QDialog>().reject();
    require(studio.dropFiles({modelPath("synthetic-formal-lora")}, studio.centreOf(model)), "take an adapter");
    auto& views = studio.find<QTabBar>("castViews");
    for (const char* name : {"fuse-roles", "fuse-layers", "fuse-tensors"}) {
        studio.shootDialog(name);
        views.setCurrentIndex(views.currentIndex() + 1);
    }
    studio.find<QDialog>().reject();

    const Document& base = studio.openModel("SmolLM2-135M-Q8_0.gguf");
    require(studio.dropFiles({modelPath("SmolLM2-135M-Instruct-Q8_0.gguf")}, studio.centreOf(base)) &&
                studio.click("takeEverything"),
            "take a whole model");
    studio.shootDialog("everything");
}

void inspecting(Studio& studio) {
    Document& source = studio.openModel("gpt2-F16.gguf");
    require(studio.inspect("blk.5.ffn_down.weight", "Values"), "show values");
    studio.shoot("values");
    require(studio.inspect("blk.5.ffn_down.weight", "Map"), "show a map");
    studio.shoot("map");
    require(studio.inspect("blk.5.ffn_down.weight", "Error"), "show errors");
    studio.shoot("inspector");

    Document& quantized = studio.openModel("gpt2-Q4_K_M.gguf");
    studio.window.view().setCurrentIndex(0);
    studio.shoot("overview");
    quantized.reference().follow(source);
    studio.window.view().showComparison();
    studio.shoot("compare");
}

void auditing(Studio& studio) {
    studio.openModel("synthetic-vision-no-tower");
    studio.window.view().showAudit();
    studio.shoot("audit-missing");
    studio.window.workspace().close(studio.current());

    studio.openModel("synthetic-vision-int8");
    studio.openModel("synthetic-vision-int8-damaged");
    studio.window.view().showAudit();
    studio.shoot("audit-alone");
    require(studio.pick("auditBeside", "synthetic-vision-int8"), "audit side by side");
    studio.shoot("audit");
}

void quantizing(Studio& studio) {
    studio.openModel("gpt2-F16.gguf");
    require(studio.trigger("quantize") && studio.click("addRule"), "offer to quantize");
    studio.find<QLineEdit>("rulePattern").setText(R"(blk\.(0|11)\.ffn)");
    studio.shootDialog("quantize");
    require(studio.click("addAndExport") && studio.saveAs(modelPath("gpt2-mixed.gguf")) && studio.awaitExport(),
            "quantize");
}

void converting(Studio& studio) {
    studio.openModel("SmolVLM-256M-Instruct");
    require(studio.trigger("quantize"), "offer to convert");
    studio.shootDialog("convert");
    require(studio.click("addAndExport") && studio.saveAs(modelPath("SmolVLM-256M-Instruct-Q4_K_M.gguf")) &&
                studio.awaitExport(),
            "convert");
    studio.shoot("converted");
}

void packing(Studio& studio) {
    studio.openModel("SmolVLM-256M-Instruct");
    require(studio.trigger("quantize") && studio.click("forOthers"), "offer to quantize for vLLM");
    QComboBox& scheme = studio.find<QComboBox>("scheme");
    scheme.setCurrentText("NVFP4");
    Q_EMIT scheme.activated(scheme.currentIndex());
    require(studio.click("addRule"), "add a rule");
    studio.find<QLineEdit>("rulePattern").setText("down_proj");
    studio.shootDialog("pack");
    require(studio.click("addAndExport") && studio.saveAs(modelPath("SmolVLM-256M-Instruct-NVFP4")) &&
                studio.awaitExport(),
            "quantize for vLLM");
    studio.shoot("packed");
}

void fitting(Studio& studio) {
    // llama.cpp takes longer than one wait allows.
    const auto awaitLlama = [] {
        while (!waitUntil([] { return jobPool().activeThreadCount() == 0; })) {
        }
    };
    studio.openModel("SmolLM2-135M-Instruct");
    require(studio.trigger("quantize"), "offer to convert");
    studio.find<QRadioButton>("bySize").click();
    QLineEdit& size = studio.find<QLineEdit>("fitSize");
    size.selectAll();
    QTest::keyClicks(&size, "90 MB");
    studio.shootDialog("probing");
    require(studio.click("probeQuickly"), "offer to probe");
    awaitLlama();
    studio.shootDialog("fit");
    require(studio.click("addAndExport") && studio.saveAs(modelPath("SmolLM2-135M-Instruct-90MB.gguf")) &&
                studio.awaitExport(),
            "export a fit");
    studio.window.findChild<QComboBox*>("qualityTokens")->setCurrentIndex(0);
    require(studio.click("measureResult"), "offer to measure");
    awaitLlama();
    require(studio.click("measurePresets"), "offer to measure the presets");
    awaitLlama();
    studio.shoot("quality");
}

void editing(Studio& studio) {
    studio.openModel("SmolLM2-135M-Instruct-Q8_0.gguf");
    studio.window.view().setCurrentIndex(2);
    auto& keys = studio.find<QTreeView>("metadata");
    selectKey(keys, "llama.context_length");
    require(studio.trigger("editKey"), "edit a key");
    studio.find<QLineEdit>("value").setText("4096");
    studio.shootDialog("key");
    require(studio.click("applyChange") && waitUntil([&] { return studio.current()->hasUnsavedChanges(); }),
            "change a key");
    selectKey(keys, "tokenizer.chat_template");
    studio.shoot("metadata");
    studio.window.view().setCurrentIndex(3);
    studio.shoot("tokenizer");

    for (const char* command : {"editTemplate", "split", "exportWithOptions", "openAddress"}) {
        require(studio.trigger(command), "open a dialog");
        QDialog& dialog = studio.find<QDialog>();
        const auto* preview = dialog.findChild<QWidget*>("templatePreview");
        require(waitUntil([&] { return !preview || preview->isEnabled(); }), "render the template");
        studio.shootDialog(command);
        dialog.reject();
    }
    studio.openModel("synthetic-vision");
    require(studio.trigger("renameByPattern"), "offer to rename");
    studio.find<QLineEdit>("findName").setText("vision_tower.");
    studio.find<QLineEdit>("newName").setText("visual.");
    studio.shootDialog("rename");
}

void walkthrough(Studio& studio) {
    Document& target = studio.openModel("SmolLM2-135M-Q8_0.gguf");
    for (const char* name : {"hf://HuggingFaceTB/SmolLM2-135M", "hf://HuggingFaceTB/SmolLM2-135M-Instruct"})
        require(studio.open(name) != nullptr, "open a model on the Hub");
    require(studio.trigger("extract"), "offer to extract");
    studio.find<QComboBox>("extractBase").setCurrentIndex(2);
    QLineEdit& name = studio.find<QLineEdit>("voiceName");
    name.selectAll();
    QTest::keyClicks(&name, "instruct-delta");
    studio.shootDialog("extract");
    require(studio.click("addAndExport") && studio.awaitExport(), "extract");

    studio.window.exports().notice()->hide();
    studio.window.workspace().setCurrent(&target);
    studio.shoot("library");
    require(studio.trigger("castVoice"), "offer to fuse");
    studio.find<QSpinBox>("strength").setValue(35);
    studio.find<QRadioButton>("speak").setChecked(true);
    studio.shoot("fuse");
    require(studio.click("addAndExport") && studio.saveAs(modelPath("SmolLM2-135M-Q8_0-instruct-delta.gguf")) &&
                studio.awaitExport(),
            "export");
    studio.shoot("exported");

    require(studio.click("tryIt"), "offer a trial");
    const QPushButton& run = studio.find<QPushButton>("runTrial");
    require(waitUntil([&] { return run.isEnabled(); }), "finish the trial");
    studio.shootDialog("trying");
    studio.find<QDialog>().reject();
    require(studio.trigger("history"), "show the history");
    studio.shootDialog("history");
}

} // namespace

std::span<void (*const)(Studio&)> scenes() {
    static constexpr std::array all{&casting,    &adapting, &inspecting, &auditing, &quantizing,
                                    &converting, packing,   &fitting,    &editing,  &walkthrough};
    return all;
}

} // namespace ws::test
