#include "ui/document/settings.h"

#include <QCoreApplication>
#include <QSettings>

#include <array>

namespace ws::settings {
namespace {

constexpr std::array<std::string_view, 3> themeNames{"system", "light", "dark"};

// Writing the file syncs the disk, which can take long beside an export. So the one object lives as long as the
// application, and leaves that to its destructor.
class DeferredSettings : public QSettings {
public:
    DeferredSettings() : QSettings(IniFormat, UserScope, "weightsmith", "settings", QCoreApplication::instance()) {}

protected:
    bool event(QEvent* event) override { return event->type() == QEvent::UpdateRequest || QSettings::event(event); }
};

QSettings& store() {
    static QSettings* const settings = new DeferredSettings;
    return *settings;
}

void put(const QString& key, const QVariant& value) {
    if (!store().contains("version"))
        store().setValue("version", 1);
    store().setValue(key, value);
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
    store().remove("recent");
}

ThemeChoice theme() {
    const auto* name = std::ranges::find(themeNames, store().value("theme").toString().toStdString());
    return name == themeNames.end() ? ThemeChoice::System : static_cast<ThemeChoice>(name - themeNames.begin());
}

void setTheme(ThemeChoice choice) {
    put("theme", QString::fromStdString(std::string(themeNames[static_cast<size_t>(choice)])));
}

QByteArray layout(const QString& name) {
    return store().value("layout/" + name).toByteArray();
}

void setLayout(const QString& name, const QByteArray& state) {
    put("layout/" + name, state);
}

} // namespace ws::settings
