#pragma once

#include "tests/driver/window_driver.h"

#include <iostream>

namespace ws::test {

/// The main() of a program that times the window. `measure` gets a word for each of `parameters`, and returns JSON.
inline int runBench(int argc, char** argv, const QStringList& parameters, std::string (*measure)(const QStringList&)) {
    const QApplication application(argc, argv);
    const QStringList words = QApplication::arguments();
    const auto figures = attempt([&] {
        if (words.size() != parameters.size() + 1)
            fail("Usage: %1 %2", fileNameOf(words.front()), parameters.join(' '));
        applyTheme(ThemeChoice::Light);
        return measure(words.mid(1));
    });
    if (figures)
        std::cout << *figures << '\n';
    else
        std::cerr << figures.error().what() << '\n';
    return figures ? 0 : 1;
}

} // namespace ws::test
