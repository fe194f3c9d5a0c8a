set(libraries Qt6::Widgets Qt6::Charts Qt6::Svg Qt6::Concurrent QCoro6::Core)
weightsmith_shared_header(ui_pch pch.h ${libraries})

set(CMAKE_AUTOMOC ON)
set(CMAKE_AUTORCC ON)
foreach(layer IN ITEMS style document widgets charts inspector pages dialogs shell)
    weightsmith_layer(${layer})
    target_precompile_headers(ui_${layer} REUSE_FROM ui_pch)
endforeach()
add_library(ui ALIAS ui_shell)

target_link_libraries(ui_style PUBLIC ${libraries})
target_sources(ui_style PRIVATE ${PROJECT_SOURCE_DIR}/resources/resources.qrc)
