file(GLOB target_sources CONFIGURE_DEPENDS *.cpp)
list(FILTER target_sources EXCLUDE REGEX "/fuzzer\\.cpp$")
add_library(fuzz_targets STATIC ${target_sources})
target_link_libraries(fuzz_targets PUBLIC core_fit)
target_compile_options(fuzz_targets PRIVATE -O0)

if(WEIGHTSMITH_FUZZ)
    # The rest of tests_support would bring Qt Test and the last layers with it.
    target_sources(fuzz_targets PRIVATE ../support/builders.cpp ../support/packed_examples.cpp)
    target_compile_options(fuzz_targets PRIVATE -fno-sanitize=fuzzer-no-link)
    target_compile_options(core_base PRIVATE -fsanitize-ignorelist=${CMAKE_CURRENT_SOURCE_DIR}/ignored.txt)
    add_executable(fuzzer fuzzer.cpp)
    target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
else()
    target_link_libraries(fuzz_targets PRIVATE tests_support)
    # Never linked, but compiled so that it cannot rot, and so that clang-tidy knows it.
    add_library(fuzzer OBJECT fuzzer.cpp)
endif()
target_link_libraries(fuzzer PRIVATE fuzz_targets)
