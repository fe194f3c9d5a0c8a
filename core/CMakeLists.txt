weightsmith_shared_header(core_pch pch.h Qt6::Core)

weightsmith_layer(platform)
file(GLOB windows_side CONFIGURE_DEPENDS platform/windows/*)
file(GLOB posix_side CONFIGURE_DEPENDS platform/posix/*)
if(WIN32)
    set_source_files_properties(${posix_side} PROPERTIES HEADER_FILE_ONLY ON)
else()
    set_source_files_properties(${windows_side} PROPERTIES HEADER_FILE_ONLY ON)
endif()

foreach(layer IN ITEMS base io net codec model architectures formats tokenizer naming analysis audit edit converter repair export runner quality fit voices samples)
    weightsmith_layer(${layer})
    if(NOT layer STREQUAL "codec")
        target_precompile_headers(core_${layer} REUSE_FROM core_pch)
    endif()
endforeach()
add_library(core ALIAS core_samples)
weightsmith_families(core_architectures architectures/families)

target_link_libraries(core_base PUBLIC Qt6::Core PRIVATE ${XXHASH_LIBRARY})
target_include_directories(core_base SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIR} ${XXHASH_INCLUDE_DIR})
qt_add_resources(core_runner texts PREFIX / BASE ../resources FILES ../resources/text/calibration.txt ../resources/text/measuring.txt)
target_link_libraries(core_net PRIVATE Qt6::Network)
# Its target got a namespace in 0.8.
target_link_libraries(core_converter PRIVATE $<IF:$<TARGET_EXISTS:yaml-cpp::yaml-cpp>,yaml-cpp::yaml-cpp,yaml-cpp>)
target_include_directories(core_converter SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR})
target_link_libraries(core_codec PRIVATE hwy::hwy)
# Each instruction set costs build time. SSSE3 alone is long gone, and SVE's vectors cannot be put in arrays.
target_compile_definitions(core_codec PUBLIC "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128)")
# Every 64-bit Arm has NEON, so there is nothing to choose at run time. Highway marks its NEON code as needing the
# crypto extension, and GCC will not inline that into a std::array that lacks the mark. No such instruction is used.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
    target_compile_definitions(core_codec PUBLIC HWY_COMPILE_ONLY_STATIC)
    target_compile_options(core_codec PUBLIC -march=armv8-a+crypto)
endif()
target_compile_options(core_codec PRIVATE $<$<CONFIG:Release>:-O3>)
# Unoptimised, the codebook search would take minutes of the sanitizers' run.
if(WEIGHTSMITH_SANITIZE)
    set_source_files_properties(codec/fit_codebook.cpp codec/point_table.cpp PROPERTIES COMPILE_OPTIONS -O1)
endif()
# Highway includes each kernel's file once for every instruction set.
set_target_properties(core_codec PROPERTIES UNITY_BUILD OFF)
