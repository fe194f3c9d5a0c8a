#pragma once

#include <QObject>

#include <memory>

/// Several Qt Test classes in one program: `core_tests gguf_test [Qt Test's own arguments]`, or all with no name.
namespace ws::test {

using Factory = std::unique_ptr<QObject> (*)();

bool registerTest(const char* sourceFile, Factory factory) noexcept;

/// Points the user's data and settings at a temporary folder. Call it before making the application.
void isolateUserFolders();

int runTests(int argc, char** argv);

} // namespace ws::test

/// Registers the class under the name of its file.
#define WEIGHTSMITH_TEST(Class)                                                                                        \
    [[maybe_unused]] static const bool registered##Class =                                                             \
        ws::test::registerTest(__FILE__, [] { return std::unique_ptr<QObject>(new (Class)); });
