# Declares the library for the folder FOLDER, made of every source in it. A layer links the one declared before it
# and may include only the layers declared so far, so dependencies point one way.
# Further folders are further layers in the same library, since each library costs build time.
function(weightsmith_layer folder)
    file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/${folder})
    string(REPLACE "/" "_" target ${path})
    set(sources "")
    foreach(each IN LISTS ARGV)
        weightsmith_layer_sources(${each} found)
        list(APPEND sources ${found})
    endforeach()
    add_library(${target} STATIC ${sources})

    # CMake 3.25 would not run moc again for a file that is new to the folder.
    file(CONFIGURE OUTPUT ${target}_sources.txt CONTENT "${sources}")
    set_target_properties(${target} PROPERTIES AUTOGEN_TARGET_DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/${target}_sources.txt)

    get_property(below GLOBAL PROPERTY WEIGHTSMITH_LAST_LIBRARY)
    if(below)
        target_link_libraries(${target} PUBLIC ${below})
    endif()
    set_property(GLOBAL PROPERTY WEIGHTSMITH_LAST_LIBRARY ${target})
endfunction()

# Sets RESULT to the sources in FOLDER, and checks what they include.
function(weightsmith_layer_sources folder result)
    file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/${folder})
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp ${folder}/*.h)
    set(${result} ${sources} PARENT_SCOPE)

    get_property(layers GLOBAL PROPERTY WEIGHTSMITH_LAYERS)
    list(APPEND layers ${path})
    set_property(GLOBAL PROPERTY WEIGHTSMITH_LAYERS ${layers})

    list(JOIN layers "|" allowed)
    foreach(source IN LISTS sources)
        file(STRINGS ${source} includes REGEX "^#include \"")
        list(FILTER includes EXCLUDE REGEX "\"(${allowed})/")
        if(includes)
            message(FATAL_ERROR "${source} reaches into a later layer: ${includes}")
        endif()
    endforeach()
endfunction()

# Compiles HEADER once, for every target that calls target_precompile_headers(... REUSE_FROM NAME).
function(weightsmith_shared_header name header)
    file(CONFIGURE OUTPUT ${name}.cpp CONTENT "")
    add_library(${name} OBJECT ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
    target_link_libraries(${name} PRIVATE ${ARGN})
    target_precompile_headers(${name} PRIVATE ${header})
endfunction()
