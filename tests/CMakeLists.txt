find_package(Qt6 REQUIRED COMPONENTS Test)

weightsmith_shared_header(tests_pch support/pch.h Qt6::Test)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp support/*.h)
add_library(tests_support STATIC ${support_sources})
set_source_files_properties(support/main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(tests_support PUBLIC core Qt6::Test PRIVATE Qt6::Network)
target_precompile_headers(tests_support REUSE_FROM tests_pch)
# Qt Test's headers depend on QT_NETWORK_LIB, which the other users of the precompiled header lack.
target_compile_options(tests_support PRIVATE -UQT_NETWORK_LIB)

# What CTest runs, without the benchmarks and the helpers of the peer tests.
add_custom_target(tested_programs)

# These need calls or shell scripts that only Linux has.
file(STRINGS linux_only.txt linux_only)
list(TRANSFORM linux_only PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)

# One program for a folder, and one CTest test for each NAME_test.cpp in it.
function(weightsmith_tests folder)
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp ${folder}/*.h)
    if(NOT LINUX)
        list(REMOVE_ITEM sources ${linux_only})
    endif()
    add_executable(${folder}_tests ${sources})
    add_dependencies(tested_programs ${folder}_tests)
    target_link_libraries(${folder}_tests PRIVATE tests_support ${ARGN})
    target_include_directories(${folder}_tests PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${folder}_autogen)
    # Optimising test code would cost more build time than it saves.
    target_compile_options(${folder}_tests PRIVATE -O0)
    list(FILTER sources INCLUDE REGEX "_test\\.cpp$")
    foreach(source IN LISTS sources)
        get_filename_component(name ${source} NAME_WE)
        # Not AUTOMOC, which in CMake 3.25 overlooks a file that is new to an existing build folder.
        set(moc ${CMAKE_CURRENT_BINARY_DIR}/${folder}_autogen/${name}.moc)
        qt_generate_moc(${source} ${moc})
        target_sources(${folder}_tests PRIVATE ${moc})
        add_test(NAME ${folder}/${name} COMMAND ${folder}_tests ${name})
    endforeach()
endfunction()
target_compile_options(tests_pch PRIVATE -O0)
target_compile_options(tests_support PRIVATE -O0)

add_subdirectory(fuzz)

file(GLOB platform_sources CONFIGURE_DEPENDS platform/*.cpp platform/*.h)
add_executable(platform_tests ${platform_sources})
target_link_libraries(platform_tests PRIVATE core_platform)
target_compile_options(platform_tests PRIVATE -O0)
add_dependencies(tested_programs platform_tests)
add_test(NAME platform/all COMMAND platform_tests)

# The two suites of the kernels alone, which is all that a build for another processor needs.
if(CMAKE_CROSSCOMPILING)
    add_executable(codec_tests core/codec_test.cpp core/encoder_test.cpp support/main.cpp support/runner.cpp)
    target_link_libraries(codec_tests PRIVATE core_codec hwy::hwy Qt6::Test)
    set(mocs ${CMAKE_CURRENT_BINARY_DIR}/core_autogen)
    target_sources(codec_tests PRIVATE ${mocs}/codec_test.moc ${mocs}/encoder_test.moc)
    target_include_directories(codec_tests PRIVATE ${mocs})
endif()

weightsmith_tests(core hwy::hwy fuzz_targets)
target_precompile_headers(core_tests REUSE_FROM tests_pch)

weightsmith_tests(cli)
target_precompile_headers(cli_tests REUSE_FROM tests_pch)
add_dependencies(cli_tests weightsmith-cli)
if(LINUX)
    add_library(fault_shim MODULE faults/shim.cpp)
    add_library(llama_drain MODULE peers/llama_drain.cpp)
    set_target_properties(fault_shim llama_drain PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
    add_dependencies(cli_tests fault_shim)
    # It starts first, as it mostly waits for the disk, which other jobs of .ci/run keep busy.
    set_tests_properties(cli/faults_test PROPERTIES COST 100 TIMEOUT 900)
endif()

add_executable(toy_llama toy_llama/main.cpp support/builders.cpp)
target_link_libraries(toy_llama PRIVATE core_formats)
# Tests run it hundreds of times, and it is not what they test.
target_compile_options(toy_llama PRIVATE -O2 -fno-sanitize=all -U_GLIBCXX_ASSERTIONS)
add_dependencies(core_tests toy_llama)
add_dependencies(cli_tests toy_llama)

add_executable(fit_bench bench/fit_bench.cpp)
target_link_libraries(fit_bench PRIVATE core_fit)
target_precompile_headers(fit_bench REUSE_FROM core_pch)

add_executable(window_jobs peers/window_jobs.cpp)
target_link_libraries(window_jobs PRIVATE core_runner)
target_precompile_headers(window_jobs REUSE_FROM core_pch)

add_executable(print_outline peers/print_outline.cpp)
target_link_libraries(print_outline PRIVATE core_formats)

add_library(codec_library MODULE peers/codec_library.cpp)
target_link_libraries(codec_library PRIVATE core_codec hwy::hwy)
set_target_properties(codec_library PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

if(WEIGHTSMITH_GUI)
    add_library(window_driver STATIC driver/window_driver.cpp driver/window_driver.h)
    target_link_libraries(window_driver PUBLIC ui Qt6::Test)
    target_precompile_headers(window_driver PRIVATE ${PROJECT_SOURCE_DIR}/ui/pch.h support/pch.h)

    weightsmith_tests(ui window_driver)
    target_precompile_headers(ui_tests REUSE_FROM window_driver)

    add_dependencies(ui_tests toy_llama)

    add_dependencies(tested_programs weightsmith)
    add_test(NAME app/version_needs_no_display COMMAND weightsmith --version)
    set_tests_properties(app/version_needs_no_display PROPERTIES
        ENVIRONMENT QT_QPA_PLATFORM=none PASS_REGULAR_EXPRESSION "weightsmith ${PROJECT_VERSION}")

    target_compile_options(window_driver PRIVATE -O0)
    add_executable(window_bench bench/window_bench.cpp)
    add_executable(inspector_bench bench/inspector_bench.cpp)
    add_executable(plan_bench bench/plan_bench.cpp)
    add_executable(screenshots screenshots/main.cpp screenshots/scenes.cpp screenshots/studio.cpp)
    foreach(program IN ITEMS window_bench inspector_bench plan_bench screenshots)
        target_link_libraries(${program} PRIVATE window_driver)
        target_compile_options(${program} PRIVATE -O0)
        target_precompile_headers(${program} REUSE_FROM window_driver)
    endforeach()
endif()
