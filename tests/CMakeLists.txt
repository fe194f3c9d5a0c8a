find_package(Qt6 REQUIRED COMPONENTS Test)

weightsmith_shared_header(tests_pch support/pch.h Qt6::Test)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp support/*.h)
add_library(tests_support STATIC ${support_sources})
target_link_libraries(tests_support PUBLIC core Qt6::Test)
target_precompile_headers(tests_support REUSE_FROM tests_pch)

# One program for a folder, and one CTest test for each NAME_test.cpp in it.
function(weightsmith_tests folder)
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp ${folder}/*.h)
    add_executable(${folder}_tests ${sources})
    target_link_libraries(${folder}_tests PRIVATE tests_support ${ARGN})
    set_target_properties(${folder}_tests PROPERTIES AUTOMOC ON)
    # Optimising test code would cost more build time than it saves.
    target_compile_options(${folder}_tests PRIVATE -O0)
    list(FILTER sources INCLUDE REGEX "_test\\.cpp$")
    foreach(source IN LISTS sources)
        get_filename_component(name ${source} NAME_WE)
        add_test(NAME ${folder}/${name} COMMAND ${folder}_tests ${name})
    endforeach()
endfunction()
target_compile_options(tests_pch PRIVATE -O0)
target_compile_options(tests_support PRIVATE -O0)

weightsmith_tests(core hwy::hwy)
target_precompile_headers(core_tests REUSE_FROM tests_pch)

weightsmith_tests(cli)
target_precompile_headers(cli_tests REUSE_FROM tests_pch)
add_dependencies(cli_tests weightsmith-cli)
