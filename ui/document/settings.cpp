#include "ui/document/settings.h"

#include "core/io/settings_file.h"
#include "ui/document/background.h"

#include <QCoreApplication>
#include <QTimer>

#include <array>

namespace ws::settings {
namespace {

constexpr std::array<std::string_view, 3> themeNames{"system", "light", "dark"};

class Store : public SettingsFile {
public:
    using SettingsFile::SettingsFile;

protected:
    // Qt would write on the UI thread, and a write syncs the disk, which can take long beside an export.
    bool event(QEvent* event) override { return event->type() == QEvent::UpdateRequest || QSettings::event(event); }
};

QSettings& store() {
    static QSettings* const settings = new Store(QCoreApplication::instance());
    return *settings;
}

/// All objects for one file share their changes, so one on another thread can write them.
void writeSoon() {
    static QTimer* const timer = [] {
        auto* created = new QTimer(&store());
        created->setSingleShot(true);
        QObject::connect(created, &QTimer::timeout, created, [] { inBackground([] { Store().sync(); }); });
        return created;
    }();
    timer->start(1000);
}

void put(const QString& key, const QVariant& value) {
    if (!store().contains("version"))
        store().setValue("version", 1);
    store().setValue(key, value);
    writeSoon();
}

} // namespace

QStringList recentPaths() {
    return store().value("recent").toStringList();
}

void addRecentPath(const QString& path) {
    constexpr qsizetype most = 8;
    QStringList paths = QStringList{path} + recentPaths();
    paths.removeDuplicates();
    put("recent", paths.mid(0, most));
}

void clearRecentPaths() {
    put("recent", QStringList());
}

ThemeChoice theme() {
    const auto* name = std::ranges::find(themeNames, store().value("theme").toString().toStdString());
    return name == themeNames.end() ? ThemeChoice::System : static_cast<ThemeChoice>(name - themeNames.begin());
}

void setTheme(ThemeChoice choice) {
    put("theme", QString::fromStdString(std::string(themeNames[static_cast<size_t>(choice)])));
}

QString llamaProgram() {
    return store().value("llama_program").toString();
}

void setLlamaProgram(const QString& path) {
    put("llama_program", path);
}

QStringList modelFolders() {
    return store().value(SettingsFile::modelFoldersKey).toStringList();
}

void setModelFolders(const QStringList& folders) {
    put(SettingsFile::modelFoldersKey, folders);
}

bool verifiesExports() {
    return store().value("verify_exports").toBool();
}

void setVerifiesExports(bool verifies) {
    put("verify_exports", verifies);
}

QByteArray layout(const QString& name) {
    return store().value("layout/" + name).toByteArray();
}

void setLayout(const QString& name, const QByteArray& state) {
    put("layout/" + name, state);
}

} // namespace ws::settings
