#pragma once

#include "tests/support/sandbox.h"

#include <QLocale>

namespace ws::test {

/// While it lives, the C library and Qt write 1234.5 as "1.234,5". It brings its own locale: few machines have such a
/// one installed, and asking for an absent one silently gives "C".
class DecimalComma {
public:
    DecimalComma();
    ~DecimalComma();
    Q_DISABLE_COPY_MOVE(DecimalComma)

    /// The variables that give another program this locale.
    QStringList environment() const;

private:
    Sandbox m_box;
    QLocale m_qtLocale;
    std::string m_cLocale;
};

} // namespace ws::test
